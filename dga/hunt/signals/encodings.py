"""Tell machine-made subdomains from real host names, given a sample of those under one domain.

Real host names are words, or are built from a few abbreviations and counters. Each test here finds one way in
which a sample is neither. `benchmarks/subdomains.py` measures their limits, on training names and on made-up
host names and encodings.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import mean, median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.detector import Detector

# A name's surprisal is -log of the share of real sites that score as high. Theirs is 1 nat on average.
MAX_SURPRISAL = 6.0
HOST_SURPRISAL = 1.5  # of names that people choose with no thought for readers, such as user names
MIN_SURPRISAL = 2.6
MIN_UNIFORM_SURPRISAL = 1.4  # three or four random letters score little higher than acronyms
MIN_NOVEL_CHARACTERS = 4.0
MAX_COMPARED = 32  # names, for their novel text; among many more, even random syllables recur
MIN_WEAK_TEST_NAMES = 30  # fewer may show neither a vocabulary of abbreviations nor uneven letters
MIN_UNIFORM_CHARACTERS, MIN_ALPHABET = 110, 16  # in a sample, for the test of their frequencies
MIN_DATA_LENGTH, MIN_DATA_SHARE = 30, 0.2  # a tunnel's other names may be short polls
MIN_POLL_LENGTH, MIN_POLL_SYMBOLS, MIN_POLL_SHARE = 7, 12, 0.6
MOST = 0.8
MIN_RANDOM_DIGITS = 7  # in a number that is no counter
MIN_TYPICAL_RANDOM_NUMBER = 20
MIN_SHARED_LABEL_SHARE = 0.1

ESCAPE = re.compile(r"\\x([\da-fA-F]{2})|\\([0-2]\d\d)|\\(.)")
IPV4_ADDRESS = re.compile(r"(?<![\da-z])\d{1,3}([-.]\d{1,3}){2,3}(?![\da-z])|\d{1,3}([-.x]\d{1,3}){3}")
COUNTER = re.compile(rf"(?<!\d)\d{{1,{MIN_RANDOM_DIGITS - 1}}}(?=[a-z]?(?:[-.]|$))")
SMALL_COUNTER = re.compile(r"[a-z-]\d{1,3}$")
LONG_NUMBER = re.compile(r"\d{6,}")
HOST_NAME_MARKS = re.compile(r"-|\d\d$")
WORDS_AND_COUNTERS = re.compile(r"(?:[a-z]*+\d*+[a-z]?(?:[-.]|$))++")
PACKET_HEADER = re.compile(r"(?=[a-z]*\d+[a-z]+\d)[\da-z]{16}")  # a long run of mixed letters and digits
NUMBERED_WORD = re.compile(r"([a-z]{3,})(\d{2,})")
NOT_IN_HOST_NAMES = re.compile(r"[^\w.-]", re.ASCII)
MIXED_CASE = re.compile(r"[a-z][A-Z].*[a-z][A-Z]|[A-Z]{2}[a-z].*[A-Z]{2}")

Surprisals = NDArray[np.float64]


class Encoding(NamedTuple):
    """What a sample of machine-made subdomains carries."""

    evidence: float  # for each name, in nats
    length: float  # the mean number of characters that vary
    alphabet: int  # how many different ones there are
    is_binary: bool  # it uses bytes or letter case as no host name does
    is_random: bool  # or else it only scores high, as a tunnel's polls do, and is otherwise a counter

    @property
    def bytes_per_name(self) -> float:
        return self.length * math.log2(max(self.alphabet, 2)) / 8


def find_encoding(subdomains: Sequence[str], detector: Detector) -> Encoding | None:
    """Return what distinct subdomains carry, or None if they look like real host names."""
    payloads = varying_labels([ESCAPE.sub(unescaped, each) for each in subdomains])
    characters = "".join(payloads).replace(".", "")
    is_binary = (
        share(payloads, NOT_IN_HOST_NAMES.search) >= MIN_DATA_SHARE
        or share(payloads, MIXED_CASE.search) > 0.5
    )
    texts = [IPV4_ADDRESS.sub("", payload.lower()).strip(".") for payload in payloads]
    # Some generators put a random label before a word that changes too.
    views = [texts, [text.partition(".")[0] for text in texts]][: 1 + any("." in text for text in texts)]
    scored = [(view, surprisals(view, detector)) for view in views]
    is_random = is_binary or any(test(*each) for each in scored for test in (has_data, is_novel, is_uniform))
    is_random = is_random or any(
        test(view) for view in views for test in (is_polling, is_random_number, is_numbered_words)
    )
    surprisal = max(float(scores.mean()) for _, scores in scored)
    if not is_random and surprisal < MIN_SURPRISAL:
        return None
    evidence = max(surprisal, MIN_SURPRISAL) - HOST_SURPRISAL
    return Encoding(evidence, len(characters) / len(payloads), len(set(characters)), is_binary, is_random)


def has_data(texts: Sequence[str], scores: Surprisals) -> bool:
    """Return whether some names are long and score high. Encoded text repeats itself, so it is not novel."""
    is_long = [len(text) >= MIN_DATA_LENGTH or bool(PACKET_HEADER.search(text)) for text in texts]
    return bool((np.array(is_long) & (scores >= MIN_SURPRISAL)).mean() >= MIN_DATA_SHARE)


def is_novel(texts: Sequence[str], scores: Surprisals) -> bool:
    """Return whether the names score high, and each has text that no other has, besides a counter."""
    if len(texts) < MIN_WEAK_TEST_NAMES and share(texts, SMALL_COUNTER.search) >= MOST:
        return False
    texts = without_counters(texts[:MAX_COMPARED])
    return bool(scores.mean() >= MIN_SURPRISAL and mean(novel_characters(texts)) >= MIN_NOVEL_CHARACTERS)


def is_uniform(texts: Sequence[str], scores: Surprisals) -> bool:
    """Return whether all characters are about equally common, by a G-test, as in no language's acronyms."""
    counts = np.array(list(Counter("".join(without_counters(texts))).values()))
    if (
        len(texts) < MIN_WEAK_TEST_NAMES
        or counts.sum() < MIN_UNIFORM_CHARACTERS
        or len(counts) < MIN_ALPHABET
        or scores.mean() < MIN_UNIFORM_SURPRISAL
    ):
        return False
    statistic, freedom = 2 * (counts * np.log(counts / counts.mean())).sum(), len(counts) - 1
    return bool(statistic <= freedom + 3 * math.sqrt(2 * freedom))


def is_polling(texts: Sequence[str]) -> bool:
    """Return whether most names are a counter in letters, as a stager or an idle tunnel sends."""
    size, count = Counter(map(len, texts)).most_common(1)[0]
    polls = [text for text in texts if len(text) == size]
    if size < 3 or count < MIN_POLL_SHARE * len(texts) or share(polls, HOST_NAME_MARKS.search) > 0.5:
        return False
    symbols = [len(set(column)) for column in zip(*polls, strict=True)]
    # Each letter of a short code varies, as in an airport's, but a counter's highest does not.
    return max(symbols) >= MIN_POLL_SYMBOLS and (size >= MIN_POLL_LENGTH or (size <= 4 and symbols[-1] <= 2))


def is_random_number(texts: Sequence[str]) -> bool:
    """Return whether the names have long numbers that start with any digit. Issued ones lie in a range."""
    numbers = [match[0] for text in texts if (match := LONG_NUMBER.search(text))]
    firsts = Counter(number[0] for number in numbers)
    return (
        len(set(numbers)) >= MOST * len(texts)
        and len(firsts) >= 8
        and max(firsts.values()) <= 0.3 * len(numbers)
    )


def unescaped(escape: re.Match[str]) -> str:
    """Return the character for Zeek's \\xNN or BIND's \\DDD. An escaped dot must not end a label."""
    character = escape[3] or chr(int(escape[1], 16) if escape[1] else int(escape[2]))
    return "\0" if character == "." else character


def share(texts: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(map(bool, map(test, texts))) / len(texts)


def varying_labels(subdomains: Sequence[str]) -> list[str]:
    """Return each name without the labels that many others have too, or that name a service."""
    counts = Counter(label for name in subdomains for label in set(name.lower().split(".")))
    limit = max(MIN_SHARED_LABEL_SHARE * len(subdomains), 2)
    return [
        "" if "._" in name else ".".join(label for label in name.split(".") if counts[label.lower()] <= limit)
        for name in subdomains
    ]


def without_counters(texts: Sequence[str]) -> Sequence[str]:
    """Return the texts without the numbers that end their words, if they are made of such words."""
    has_counters = share(texts, WORDS_AND_COUNTERS.fullmatch) >= MOST
    return [COUNTER.sub("", text) for text in texts] if has_counters else texts


def novel_characters(texts: Sequence[str]) -> list[int]:
    """Return how many of each text's characters are in no trigram that recurs more than by chance."""
    trigrams = [[text[at : at + 3] for at in range(len(text) - 2)] for text in texts]
    counts = Counter(trigram for own in trigrams for trigram in set(own))
    expected = counts.total() / max(len(set("".join(texts))), 1) ** 3
    novel = []
    for text, own in zip(texts, trigrams, strict=True):
        repeated = {
            at + step for at, each in enumerate(own) if counts[each] > 1 + 4 * expected for step in range(3)
        }
        novel.append(
            sum(character.isalnum() for at, character in enumerate(text) if at not in repeated) if own else 0
        )
    return novel


def surprisals(texts: Sequence[str], detector: Detector) -> Surprisals:
    """Score each text's longest label as a site's, without the start and the end that all of them have."""
    labels = [NOT_IN_HOST_NAMES.sub("q", max(text.split("."), key=len)) for text in texts]
    start = len(os.path.commonprefix(labels))  # noqa: RUF071
    end = len(os.path.commonprefix([label[start:][::-1] for label in labels]))  # noqa: RUF071
    domains = StringArray.of(f"{label[start : len(label) - end][:63]}.com" for label in labels)
    p_values = detector.model.false_positive_rates(np.nan_to_num(detector.score_block(domains).scores))
    return -np.log(np.maximum(p_values, math.exp(-MAX_SURPRISAL)))


def is_numbered_words(texts: Sequence[str]) -> bool:
    """Return whether nearly each text is another word with a random number. Hosts are numbered from 1."""
    matches = [match for text in texts if (match := NUMBERED_WORD.fullmatch(text))]
    words, numbers = [match[1] for match in matches], [int(match[2][:9]) for match in matches]
    return (
        len(set(words)) >= MOST * len(texts)
        and median(numbers) >= MIN_TYPICAL_RANDOM_NUMBER
        and len(set(numbers)) >= len(texts) / 3
        and mean(novel_characters(words[:MAX_COMPARED])) >= MIN_NOVEL_CHARACTERS / 2
    )
