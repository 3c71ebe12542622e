"""Training: what goes in, what is refused, and what the model may claim."""

import hashlib
import json
import random
from collections import defaultdict
from dataclasses import asdict, replace

import numpy as np
import pytest

from dga import Detector, InputError
from dga._util.strings import StringArray
from dga.datasets import FOLDS, VALIDATION, LoadOptions, Role
from dga.detector import UnmeasuredRateWarning
from dga.model import read_model
from dga.model.features import Featurizer
from dga.training import pipeline
from dga.training.config import PrivacyConfig, TrainingConfig
from dga.training.features.lexicon import build_lexicon, read_words
from dga.training.swap_check import check_not_swapped

OWN_WORD = "zxqvorpk"
FEED = "domain,family\n"


@pytest.fixture(scope="module")
def lexicon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lexicon")
    (folder / "words.txt").write_text(f"# brands\n{OWN_WORD.upper()}\n")
    (folder / "established.txt").write_text("wikipedia.org\n")
    return build_lexicon([folder / "words.txt"], [folder / "established.txt"])


@pytest.fixture(scope="module")
def generated(tiny_corpus):
    return [f"{name},{family}" for family, names in tiny_corpus.fresh_dga.items() for name in names]


@pytest.fixture(scope="module")
def load(lexicon, tmp_path_factory):
    def load(dga, benign, calibration=None, header=FEED, **load_options):
        folder, sources = tmp_path_factory.mktemp("inputs"), []
        for role, lines in {Role.DGA: dga, Role.BENIGN: benign, Role.CALIBRATION: calibration}.items():
            if lines is not None:
                sources.append((folder / role, role))
                (folder / role).write_text((header if role is Role.DGA else "") + "\n".join(lines))
        return pipeline.load(sources, lexicon, LoadOptions(**load_options))

    return load


@pytest.fixture(scope="module")
def prepared(load, lexicon, generated, tiny_corpus):
    return pipeline.prepare(load(generated, tiny_corpus.fresh_benign), lexicon)


@pytest.fixture(scope="module")
def small_model(prepared):
    return pipeline.fit(prepared.with_trees(trees=4))


def examples_of(dataset):
    (examples,) = dataset.shards.collect(lambda _, shard: shard)
    return examples


def kept(dataset):
    examples = examples_of(dataset)
    groups = [dataset.groups[number].name for number in examples.groups]
    return sorted(zip(examples.domains, groups, strict=True))


def test_a_model_finds_and_names_unseen_members_of_its_families(tiny_model, tiny_corpus):
    detector = Detector(tiny_model)
    for family, names in tiny_corpus.fresh_dga.items():
        results = detector.score_many(names)
        assert results.is_dga.mean() > 0.95
        # Any number of families draw uniform letters, so one such name tells none.
        assert results.families.count("unknown" if family == "jumble" else family) > 0.7 * len(names)
    assert np.median(detector.score_many(tiny_corpus.fresh_benign).scores) < 0.01


def test_a_model_records_its_inputs_by_name_and_hash_and_not_by_path(tiny_model, tiny_corpus):
    manifest = read_model(tiny_model).manifest
    feed = manifest.inputs[0]
    assert (feed.file, feed.names) == ("dga.csv", 3000)
    assert feed.sha256 == hashlib.sha256(tiny_corpus.dga.read_bytes()).hexdigest()
    assert tiny_corpus.dga.parent.name not in str(manifest)


def test_a_model_records_its_whole_configuration(small_model, tmp_path):
    small_model.save(tmp_path / "model.dga")
    recorded = read_model(tmp_path / "model.dga").manifest.config
    assert recorded == json.loads(json.dumps(asdict(TrainingConfig().with_trees(trees=4))))
    assert (recorded["forest"]["trees"], recorded["synthetic"]["mix"]["hex"]) == (4, 0.08)


def test_the_configuration_is_what_training_follows(load, lexicon, generated, tiny_corpus):
    default = TrainingConfig()
    config = replace(
        default,
        synthetic=replace(default.synthetic, min_names=2000),
        profiles=replace(default.profiles, vocabulary_size=100),
        prefilter=replace(default.prefilter, leaves=2),
    )
    prepared = pipeline.prepare(load(generated, tiny_corpus.fresh_benign), lexicon, config)
    assert 2000 <= prepared.counts.total(Role.SYNTHETIC) < 2300
    assert prepared.tables["word_rows"].max() == 100
    assert len(prepared.prefilter.tree.values) == 3


def test_the_same_command_gives_the_same_bytes(cli, generated, tiny_corpus, tmp_path):
    (tmp_path / "dga.csv").write_text(FEED + "\n".join(generated))
    (tmp_path / "benign.txt").write_text("\n".join(tiny_corpus.fresh_benign))
    for run in "12":
        arguments = "train", "--dga", "dga.csv", "--benign", "benign.txt", "-o", run
        done = cli(*arguments, cwd=tmp_path, env={"PYTHONHASHSEED": run})
        assert (done.returncode, done.stderr) == (0, "")
        assert "too few to measure a false-positive rate of 0.001" in done.stdout
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_neither_the_order_of_lines_nor_the_threads_matter(
    load, lexicon, generated, tiny_corpus, small_model, monkeypatch
):
    monkeypatch.setattr(pipeline, "usable_threads", lambda: 3)
    shuffled = [random.Random(1).sample(lines, len(lines)) for lines in (generated, tiny_corpus.fresh_benign)]
    again = pipeline.fit(pipeline.prepare(load(*shuffled), lexicon).with_trees(trees=4))
    np.testing.assert_equal(dict(again.arrays), dict(small_model.arrays))


def test_the_seed_matters(prepared, small_model):
    other = pipeline.fit(replace(prepared, config=TrainingConfig(seed=1)).with_trees(trees=4))
    assert not np.array_equal(other.arrays["nodes"], small_model.arrays["nodes"])


@pytest.mark.parametrize("learner", ["boosted", "memorizing", "stack"])
def test_every_learner_gives_a_working_model(prepared, learner):
    model = pipeline.fit(prepared.with_trees(learner, trees=10, leaves=15))
    assert Detector(model, 0.1).score_many(["xjkqwzrtplmvbn.com", "gardenwindow.org"]).verdicts == [
        "dga",
        "benign",
    ]


@pytest.mark.parametrize(
    ("dga_count", "benign_count", "message"),
    [
        (0, 2000, "too few DGA"),
        (5, 2000, "too few DGA"),
        (600, 0, "too few benign"),
        (600, 5, "too few benign"),
    ],
)
def test_an_empty_or_tiny_class_is_refused(
    load, lexicon, generated, tiny_corpus, dga_count, benign_count, message
):
    with pytest.raises(InputError, match=message):
        pipeline.prepare(load(generated[:dga_count], tiny_corpus.fresh_benign[:benign_count]), lexicon)


def test_one_label_under_many_suffixes_is_not_a_class(load, lexicon, tiny_corpus):
    same = [f"xjkqwzrtplmvbn.zone{number}x,jumble" for number in range(200)]
    with pytest.raises(InputError, match="too few distinct labels"):
        pipeline.prepare(load(same, tiny_corpus.fresh_benign), lexicon)


def test_the_smallest_inputs_allowed_give_a_model(load, lexicon, generated, tiny_corpus):
    dataset = load([*generated[:99], "qzvkxwjhbfdgpt.com,loner"], tiny_corpus.fresh_benign[:100])
    model = pipeline.fit(pipeline.prepare(dataset, lexicon).with_trees(trees=4))
    with pytest.warns(UnmeasuredRateWarning):
        assert Detector(model).score(generated[150].partition(",")[0]).is_dga


def test_too_few_benign_names_bring_a_caveat_and_no_figure(small_model):
    assert small_model.caveat(0.1) is None
    assert "too few" in small_model.caveat(0.001)
    assert [row.fpr for row in small_model.manifest.detection] == [0.1]


def test_own_words_travel_in_the_model(small_model, tiny_model):
    words = Detector(small_model, 0.1).explain(f"{OWN_WORD}garden.com").words
    assert [(word.text, word.languages[0]) for word in words] == [(OWN_WORD, "own"), ("garden", "en")]
    assert len(Detector(tiny_model).segment(OWN_WORD)) > 1


def test_a_word_file_is_read_as_people_write_it(tmp_path):
    path = tmp_path / "words.txt"
    for encoding, ending in ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r"):
        path.write_text("Zürich, Acme-Corp # not these\nx b2b\n", encoding=encoding, newline=ending)
        assert read_words(path) == {"zurich", "acme", "corp", "b2b"}
    for content, message in (b"# nothing\n", "no words"), (b"caf\xe9", "not UTF-8"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_words(path)


def test_contradictions_and_repeats_are_dropped_and_counted(load):
    feed = ["one.com,a", "WWW.ONE.com,A", "one.com,b", "both.com,a", "wikipedia.org,a", "192.0.2.1,a"]
    dataset = load(feed, ["www.both.com", "wikipedia.org", "both.org", "both.org"])
    assert kept(dataset) == [
        ("both.org", "benign"),
        ("one.com", "a"),
        ("one.com", "b"),
        ("wikipedia.org", "benign"),
    ]
    assert dataset.dropped == {
        "repeat": 2,
        "established name in a DGA feed": 1,
        "listed as both DGA and benign": 2,
    }
    assert dataset.inputs[0].dropped == {"not a registrable name": 1}


@pytest.mark.parametrize(
    ("load_options", "families"),
    [
        ({}, ["a", "b", "unknown"]),
        ({"only_family": ("A",)}, ["a"]),
        ({"exclude_family": ("a",), "family": "C"}, ["b", "c"]),
    ],
)
def test_families_can_be_picked_left_out_and_named(load, load_options, families):
    dataset = load(["a.com,a", "b.com,B", "c.com,"], [], **load_options)
    assert [family for _, family in kept(dataset)] == families


@pytest.mark.parametrize("line", ["0.0.0.0 ads{}.com", "||ads{}.com^", "{0},site{0}.com"])
def test_a_blocklist_or_top_list_is_no_dga_feed_unless_vouched_for(load, line):
    lines = [line.format(number) for number in range(1, 6)]
    with pytest.raises(InputError, match="`all_dga`"):
        load(lines, [], header="")
    assert len(kept(load(lines, [], header="", all_dga=True))) == 5


def test_a_label_lies_in_one_fold_whatever_its_suffix_or_class(load, tiny_corpus):
    labels = [name.partition(".")[0] for name in tiny_corpus.fresh_benign]
    benign = [f"www.{label}.{suffix}" for label in labels for suffix in ("org", "co.uk")]
    dataset = load([f"{label}.ru,a" for label in labels], benign, [f"{label}.de" for label in labels[:300]])
    examples, folds = examples_of(dataset), defaultdict(set)
    for domain, fold in zip(examples.domains, examples.folds.tolist(), strict=True):
        folds[domain.partition(".")[0]].add(fold)
    assert set(map(frozenset, folds.values())) == {frozenset([fold]) for fold in range(FOLDS + 1)}
    assert all(folds[label] == {VALIDATION} for label in labels[:300])


def test_thresholds_are_set_on_labels_that_were_not_learned(prepared, lexicon):
    learned = set(lexicon.parser.split(prepared.training_sample.domains)[1])
    for names in prepared.calibration, prepared.held_out.domains:
        assert len(names) > 100
        assert learned.isdisjoint(lexicon.parser.split(names)[1])


def test_trees_see_no_feature_that_has_memorised_its_name(load, lexicon):
    """Both classes come from one generator, so a feature can tell them apart only through a leak."""
    draw = random.Random(0)
    names = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=12)) + ".com" for _ in range(3000)]
    config = TrainingConfig(privacy=PrivacyConfig(public=True))  # which lets the tables memorise most
    prepared = pipeline.prepare(load([f"{name},a" for name in names[:1500]], names[1500:]), lexicon, config)
    (rows,) = prepared.rows.collect(lambda _, matrix: matrix)
    seen = Featurizer(prepared.tables).features(StringArray.of(names))

    def widest_gap(dga, benign):
        return (abs(dga.mean(0) - benign.mean(0)) / (dga.std(0) + benign.std(0) + 1e-3)).max()

    sides = (rows.features[prepared.counts.has_role(role)[rows.groups]] for role in (Role.DGA, Role.BENIGN))
    assert widest_gap(*sides) < 0.2 < 1 < widest_gap(seen[:1500], seen[1500:])


def test_a_failed_run_is_one_line_and_keeps_the_old_model(cli, tiny_corpus, tmp_path):
    old = tmp_path / "model.dga"
    old.write_bytes(b"old")
    (tmp_path / "few.txt").write_text("example.com\n")
    for output, cause in (old, "too few benign"), (tmp_path / "nowhere/model.dga", "cannot write"):
        done = cli("train", "--dga", tiny_corpus.dga, "--benign", tmp_path / "few.txt", "-o", output)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert cause in done.stderr
    assert old.read_bytes() == b"old"


def test_thresholds_are_not_set_on_established_names(load, lexicon, generated, tiny_corpus):
    benign, calibration = tiny_corpus.fresh_benign[:1500], tiny_corpus.fresh_benign[1500:]
    prepared = pipeline.prepare(load(generated, benign, ["wikipedia.org", *calibration]), lexicon)
    assert sorted(prepared.calibration) == sorted(calibration)


def test_swapped_inputs_are_refused(load, tiny_corpus):
    with pytest.raises(InputError, match="swapped"):
        check_not_swapped(load(tiny_corpus.fresh_benign, tiny_corpus.fresh_dga["jumble"], header=""))
