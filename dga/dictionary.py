"""The multilingual word lists that labels are segmented with."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import marisa_trie
import numpy as np
from numpy.typing import NDArray

from dga.words.segmenter import word_entropies
from dga.words.trie import MAX_RARITY, build_trie

MAX_ZIPF = 7.6
ZIPF_STEP = 0.4  # of one unit of rarity in the trie
COMMON_WORDS = 20_000


@cache
def entries() -> marisa_trie.Trie:
    """Return the shipped lists. A key is a word, its Zipf frequency and its languages, between spaces."""
    return marisa_trie.Trie().frombytes(files("dga.dictionaries").joinpath("words.marisa").read_bytes())


def frequencies() -> dict[str, float]:
    """Return each word's Zipf frequency: the log10 of its uses per billion words."""
    return {word: float(zipf) for word, zipf, *_ in map(str.split, entries())}


@cache
def common_words() -> list[str]:
    """Return English words of three letters or more, commonest first."""
    rows = (entry.split() for entry in entries())
    ranked = sorted((-float(zipf), word) for word, zipf, first, *_ in rows if first == "en" and len(word) > 2)
    return [word for _, word in ranked[:COMMON_WORDS]]


def languages(word: str) -> list[str]:
    """Return the codes of the languages that have `word`, commonest use first."""
    return [code for entry in entries().keys(f"{word} ") for code in entry.split()[2:]]


def compile_words(zipfs: Mapping[str, float]) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
    """Return the trie and the entropies that a `Segmenter` takes."""
    rarities = {
        word: min(max(round((MAX_ZIPF - zipf) / ZIPF_STEP), 1), MAX_RARITY) for word, zipf in zipfs.items()
    }
    sizes = Counter(map(len, zipfs))
    return build_trie(rarities), np.array(word_entropies([sizes[size] for size in range(64)]))
