"""The segmenter against a search that tries every cut."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dga import Detector, InputError
from dga.dictionary import compile_words, entries, languages
from dga.words.segmenter import PEAK_ENTROPY, Segmenter, word_entropies


def segmenter_of(words):
    return Segmenter(*compile_words(dict.fromkeys(words, 5.0)))


def texts(cut):
    return [word.text for word in cut]


def every_cut(label, words):
    if not label:
        yield []
    elif label[0] == "-":
        yield from every_cut(label[1:], words)
    else:
        for size in range(1, len(label) + 1):
            if size == 1 or label[:size] in words:
                yield from ([label[:size], *rest] for rest in every_cut(label[size:], words))


def entropy_of(piece, words):
    if piece not in words:
        return math.log2(math.e) / math.e
    share = Counter(map(len, words))[len(piece)] / 37 ** len(piece)
    return -share * math.log2(share)


@given(st.data(), st.sets(st.text("ab1", min_size=1, max_size=5), min_size=1, max_size=25))
def test_the_cut_is_the_best_of_all(data, words):
    pieces = st.sampled_from([*sorted(words), *"ab1z-_"])
    label = "".join(data.draw(st.lists(pieces, min_size=1, max_size=6)))[:11]

    def rank(cut):  # exact sums, so that a tie is a tie
        return sum(Fraction(entropy_of(piece, words)) for piece in cut), [-len(piece) for piece in cut]

    best = min(every_cut(label, words), key=rank)
    expected = [(piece, pytest.approx(entropy_of(piece, words)), piece in words) for piece in best]
    assert segmenter_of(words).segment(label) == expected


def test_the_longest_first_word_is_not_always_best():
    assert texts(segmenter_of(["them", "the", "mentor"]).segment("thementor")) == ["the", "mentor"]


def test_a_tie_goes_to_the_longer_first_word():
    assert texts(segmenter_of(["ab", "abc", "cde", "de"]).segment("abcde")) == ["abc", "de"]
    assert texts(segmenter_of(["ab", "bc"]).segment("abc")) == ["ab", "c"]


def test_a_hyphen_parts_words_and_costs_nothing():
    segmenter = segmenter_of(["note", "book", "notebook"])
    assert texts(segmenter.segment("NoteBook")) == ["notebook"]
    assert segmenter.segment("-note--book-") == segmenter.segment("note") + segmenter.segment("book")
    assert segmenter.segment("---") == []


def test_a_run_with_countless_cuts_is_searched_at_once():
    """Without the memo, this would take some 2**62 steps."""
    trie, _ = compile_words({"a" * size: 5.0 for size in range(1, 64)})
    assert texts(Segmenter(trie, np.full(64, 0.5)).segment("a" * 63)) == ["a" * 63]
    assert texts(segmenter_of(["a", "aa", "aaa", "aaaa"]).segment("a" * 63)) == ["aaaa"] * 15 + ["aaa"]


def test_single_letters_never_come_free():
    every_letter_is_a_word = word_entropies([0, 36, 100])
    assert every_letter_is_a_word[:2] == [PEAK_ENTROPY, PEAK_ENTROPY]
    assert 0 < every_letter_is_a_word[2] < PEAK_ENTROPY


@pytest.mark.parametrize("label", ["", "a" * 64, "example.com", "two words", "café", "line\n"])
def test_only_a_label_can_be_cut(label):
    with pytest.raises(InputError, match="is not a label"):
        segmenter_of(["word"]).segment(label)


@pytest.mark.parametrize(
    ("words", "language"),
    [("garden window", "en"), ("zhongguo yinhang", "zh"), ("pogoda segodnya", "ru"), ("watashi sekai", "ja")],
)
def test_the_shipped_lists_know_transliterated_languages(tiny_model, words, language):
    assert texts(Detector(tiny_model).segment(words.replace(" ", ""))) == words.split()
    assert all(language in languages(word) for word in words.split())


def test_the_shipped_lists_hold_many_languages_and_no_single_letters():
    rows = [entry.split() for entry in entries()]
    assert len({code for row in rows for code in row[2:]}) >= 25
    assert min(len(row[0]) for row in rows) == 2
