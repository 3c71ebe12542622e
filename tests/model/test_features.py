"""The six core features against their definitions."""

import math
import string
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dga
from dga.dictionary import frequencies

PIECES = ["garden", "window", "the", "haus", "zhongguo", "-", "_", *string.ascii_lowercase, *string.digits]
labels = st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map(lambda parts: "".join(parts)[:63])


@pytest.fixture(scope="module")
def detector(tiny_model):
    return dga.Detector(tiny_model)


@pytest.fixture(scope="module")
def entropy_of():
    words = frequencies()
    shares = {size: count / 37**size for size, count in Counter(map(len, words)).items()}

    def entropy(piece):
        share = shares[len(piece)] if piece in words else 1 / math.e
        return -share * math.log2(share)

    return entropy


def features_of(detector, name):
    return dict(zip(dga.FEATURES, detector.features([name])[0].tolist(), strict=True))


@given(labels.filter(lambda label: label.strip("-")))
def test_the_label_features_follow_their_definitions(detector, entropy_of, label):
    cut = detector.segment(label)
    letters = len(label.replace("-", ""))
    entropy = sum(entropy_of(word.text) for word in cut)
    expected = {
        "length": len(label),
        "digits": sum(map(str.isdigit, label)),
        "word_entropy": entropy,
        "metric_entropy": entropy / (letters / len(cut)),
        "matched_share": sum(len(word.text) for word in cut if word.matched) / letters,
    }
    found = features_of(detector, f"www.{label}.bit")
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_words_cost_less_than_junk_of_the_same_length(detector):
    words, junk = features_of(detector, "gardenwindow.com"), features_of(detector, "xqzjkvwqpfzx.com")
    assert (words["matched_share"], junk["matched_share"]) == (1, 0)
    assert words["word_entropy"] < 0.01 < 6 < junk["word_entropy"]


def test_the_suffix_feature_depends_on_the_whole_suffix_alone(detector):
    def suffix(name):
        return features_of(detector, name)["suffix"]

    assert suffix("garden.co.uk") == suffix("www.xqzjkv.co.uk")
    assert suffix("garden.ru") == suffix("xqzjkv.ru") != suffix("garden.ac.ru")
    assert suffix("garden.ru") > suffix("garden.de")  # no made-up family uses .de


def test_every_scored_name_has_finite_features_and_no_other_has_any(detector):
    scored = ["a.com", "-.com", "_.com", "-" * 63 + ".com", "9" * 63 + ".bit", "a" * 63 + ".com", "bücher.de"]
    matrix = detector.features([*scored, "printer.local", "a..b", None])
    assert matrix.dtype == np.float32
    assert np.isfinite(matrix[:-3]).all()
    assert np.isnan(matrix[-3:]).all()
    assert detector.features([]).shape == (0, len(dga.FEATURES))


@given(st.lists(labels, min_size=2, max_size=8))
def test_a_row_does_not_depend_on_its_neighbours(detector, batch):
    names = [f"{label}.com" for label in batch]
    np.testing.assert_array_equal(detector.features(names), [detector.features([name])[0] for name in names])


def test_every_suffix_that_training_saw_has_a_row_of_its_own():
    """Their hashes are the same in the first twelve bits, by which format 1 tells suffixes apart."""
    shipped = dga.Detector()
    for one, other in ("com", "info"), ("de", "webflow.io"):
        assert (
            features_of(shipped, f"garden.{one}")["suffix_use"]
            > features_of(shipped, f"garden.{other}")["suffix_use"]
        )


def test_no_unknown_suffix_is_taken_for_a_known_one(detector):
    uses = detector.features(f"garden.zone{number}x" for number in range(50_000))[
        :, dga.FEATURES.index("suffix_use")
    ]
    assert len(set(uses.tolist())) == 1


@pytest.mark.parametrize(
    ("label", "expected"),
    [("banana", ("n", 0, 1 / 2, 1, 3)), ("a1-b22c", ("c", 3, 1 / 3, 0, 6)), ("7", ("7", 0, 0, 0, 1))],
)
def test_shape_features(label, expected):
    highest, *shares, distinct = expected
    row = dict(zip(dga.FEATURES, dga.Detector().features([f"{label}.com"])[0], strict=True))
    names = "highest_character", "digit_switches", "vowel_share", "alternation", "variety"
    variety = distinct / (37 * (1 - (36 / 37) ** len(label)))
    assert [row[name] for name in names] == pytest.approx([ord(highest), *shares, variety])
