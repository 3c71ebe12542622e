"""Someone who holds a model file, and guesses a name, cannot confirm that its owner asked for it."""

import lzma
import random
import string
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from dga import FEATURES
from dga._util.hashset import fingerprints, keys_of
from dga._util.strings import StringArray
from dga.model import read_model
from dga.model.tokens import ngram_tokens
from dga.training.calibration import binned
from dga.training.config import PrivacyConfig
from dga.training.spliced import unpack_spliced_names

PRIVATE_SUFFIX, RARE_SUFFIX = "acmesecret", "museum"


def odd_names(seed, count):
    """Names like no others, as a private project's are. They are the easiest to recognise."""
    draw = random.Random(seed)

    def syllable():
        return draw.choice(string.ascii_lowercase) + draw.choice("aeiou") + draw.choice("lnrst")

    return [f"{syllable()}{syllable()}{syllable()}.com" for _ in range(count)]


VISITED, UNVISITED = odd_names(0, 600), odd_names(1, 600)


@pytest.fixture(scope="module")
def traffic(tiny_corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("privacy") / "traffic.txt"
    internal = [f"{name.partition('.')[0]}.{PRIVATE_SUFFIX}" for name in tiny_corpus.fresh_benign[:300]]
    names = [*tiny_corpus.benign.read_text().split()[:45_000], *VISITED, *internal, f"heritage.{RARE_SUFFIX}"]
    path.write_text("\n".join(names))
    return path


@pytest.fixture(scope="module")
def make(cli, tiny_corpus, tiny_model, traffic):
    ordinary = traffic.with_name("ordinary.txt")
    ordinary.write_text("\n".join(tiny_corpus.benign.read_text().split()[-5000:]))
    commands = {
        "train --benign": ["train", "--dga", tiny_corpus.dga, "--benign", traffic],
        "train --calibrate": [
            "train",
            "--dga",
            tiny_corpus.dga,
            "--benign",
            ordinary,
            "--calibrate",
            traffic,
        ],
        "update --calibrate": ["update", "--model", tiny_model, "--calibrate", traffic],
        "train --public": ["train", "--dga", tiny_corpus.dga, "--benign", traffic, "--public"],
    }

    def make(how):
        path = traffic.with_name(f"{how}.dga")
        if not path.exists():
            done = cli(*commands[how], "-o", path)
            assert done.returncode == 0, done.stderr
        return path

    return make


def clues(model, names):
    """Return what the file says about each name, by each way of asking."""
    names = StringArray.of(names)
    scores = model.scorer.score_many(names)[0]
    tokens, offsets = ngram_tokens(model.scorer.featurizer.parser, names)
    has_weight = model.arrays["sixgrams"][tokens[:, 1]] != 0
    above = model.benign_scores[np.searchsorted(model.benign_scores[:-1], scores)]
    return {
        "score": scores,
        "score is stored": np.isin(scores, model.benign_scores),
        "distance to a stored score": abs(above - scores),
        "fingerprint is stored": np.isin(fingerprints(names), keys_of(model.arrays["established"])),
        "6-grams with a weight": np.add.reduceat(has_weight.astype(int), offsets[:-1]),
        **dict(zip(FEATURES, model.scorer.featurizer.features(names).T, strict=True)),
    }


def advantages(path):
    """Return each clue's AUC for telling visited names from others. 0.5 is guessing, and 1 is certainty."""
    was_visited = [True] * len(VISITED) + [False] * len(UNVISITED)
    aucs = {
        name: roc_auc_score(was_visited, clue)
        for name, clue in clues(read_model(path), VISITED + UNVISITED).items()
    }
    return {name: max(auc, 1 - auc) for name, auc in aucs.items()}


PRIVATE = ["train --benign", "train --calibrate", "update --calibrate"]


@pytest.mark.parametrize("how", PRIVATE)
def test_no_clue_tells_a_visited_name_from_another(make, how):
    assert {name: auc for name, auc in advantages(make(how)).items() if auc > 0.6} == {}


def test_the_clues_do_work_on_a_model_that_was_declared_public(make):
    assert max(advantages(make("train --public")).values()) > 0.75


@pytest.mark.parametrize("how", PRIVATE)
def test_no_part_of_a_name_and_no_private_or_rare_suffix_is_stored(make, how):
    model, content = read_model(make(how)), make(how).read_bytes()
    spliced = " ".join(unpack_spliced_names(model.arrays["spliced_names"]))
    assert [name for name in VISITED if name[:9].encode() in content or name[:9] in spliced] == []
    assert PRIVATE_SUFFIX.encode() not in content and RARE_SUFFIX.encode() not in content
    assert fingerprints(StringArray.of([PRIVATE_SUFFIX]))[0] not in model.arrays["suffix_keys"]
    if how.startswith("train"):
        assert spliced == ""
        assert fingerprints(StringArray.of([RARE_SUFFIX]))[0] not in model.arrays["suffix_keys"]


def test_an_update_drops_what_a_format_1_model_kept_of_single_names(cli, tmp_path):
    old, new = tmp_path / "old.dga", tmp_path / "new.dga"
    old.write_bytes(lzma.decompress((Path(__file__).parents[1] / "samples/format-1.dga.xz").read_bytes()))
    assert (
        cli("update", "--model", old, "--benign", "-", "-o", new, input="xjkqwzrtplmvbn.com").returncode == 0
    )
    before, after = read_model(old), read_model(new)
    assert len(unpack_spliced_names(before.arrays["spliced_names"])) > 0
    assert len(unpack_spliced_names(after.arrays["spliced_names"])) == 0
    np.testing.assert_array_equal(after.benign_scores, binned(before.benign_scores, PrivacyConfig()))
    assert not np.array_equal(after.benign_scores, before.benign_scores)


@given(st.integers(0, 2**32), st.integers(1, 30_000))
def test_binned_scores_give_nearly_the_same_rates_and_ignore_small_changes(seed, count):
    draw = np.random.default_rng(seed)
    scores = np.sort(1e6 / (1 + np.exp(-draw.normal(-5, 2.5, count)))).astype(np.int32)
    spread = binned(scores, PrivacyConfig())
    assert len(spread) == count and (np.diff(spread) >= 0).all() and spread[-1] >= scores[-1]
    for above in {count // 10, count // 100, count // 1000}:
        assert abs((scores > spread[count - 1 - above]).sum() - above) <= 15 + above / 20
    # Nudging one score inside its bin changes nothing, so the result cannot hold it.
    nudged = (
        np.sort(scores + (np.arange(count) == count * row // 20)).astype(np.int32) for row in range(15, 20)
    )
    assert sum(np.array_equal(binned(each, PrivacyConfig()), spread) for each in nudged) >= 3
