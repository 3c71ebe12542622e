"""Rebuild words.marisa from wordfreq. Run it as README.md in this folder says."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import marisa_trie
import pykakasi
import pypinyin
import wordfreq
from anyascii import anyascii

# How many of each language's commonest words to take, roughly by its share of the web.
SIZES = {
    "en": 70_000,
    **dict.fromkeys(["de", "es", "fr", "pt", "ru", "zh"], 16_000),
    **dict.fromkeys(["id", "it", "ja", "nl", "pl", "tr"], 10_000),
    **dict.fromkeys(["ca", "cs", "da", "fi", "hu", "nb", "ro", "sv", "uk", "vi"], 5_000),
    **dict.fromkeys(["bg", "el", "fil", "is", "ko", "lt", "lv", "ms", "sh", "sk", "sl"], 3_000),
}
# Nearly every short string is a word somewhere, so a short one must be common to count.
MIN_ZIPF_BY_LENGTH = {2: 5.4, 3: 4.0, 4: 3.0}
FOREIGN_DISCOUNT = 0.6
SHAPE = re.compile(r"(?=.*[aeiouy])(?!.*(.)\1\1)[a-z]{2,24}")

UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
INFORMAL_CYRILLIC = str.maketrans(dict(zip("хцйёщ", ["h", "c", "j", "yo", "sch"], strict=True)))
KANA = pykakasi.kakasi()

OWN_SPELLING: dict[str, Callable[[str], str]] = {
    "zh": lambda word: "".join(pypinyin.lazy_pinyin(word)),
    "ja": lambda word: "".join(part["hepburn"] for part in KANA.convert(word)),
}
SECOND_SPELLING = {
    **dict.fromkeys(["de", "da", "nb"], UMLAUTS),
    **dict.fromkeys(["ru", "uk", "bg"], INFORMAL_CYRILLIC),
}


def spellings(word: str, language: str) -> set[str]:
    """Return the ways that people write `word` in a domain name."""
    word = OWN_SPELLING.get(language, str)(word)
    variants = word, word.translate(SECOND_SPELLING.get(language, {}))
    return {anyascii(variant).lower().replace("'", "") for variant in variants}


def words_of(language: str) -> Iterator[tuple[str, float]]:
    """Yield a language's words with their Zipf frequency, the log10 of uses per billion words."""
    bands = wordfreq.get_frequency_list(language, "best" if language == "en" else "small")
    ranked = [(word, 9 - band / 100) for band, words in enumerate(bands) for word in words]
    for word, zipf in ranked[: SIZES[language]]:
        if word.isascii() and language in ("zh", "ja", "ru", "uk", "bg", "el", "ko"):
            continue
        for spelling in spellings(word, language):
            if SHAPE.fullmatch(spelling) and zipf >= MIN_ZIPF_BY_LENGTH.get(len(spelling), 0):
                yield spelling, zipf if language == "en" else zipf - FOREIGN_DISCOUNT


def main() -> None:
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for language in SIZES:
        for word, zipf in words_of(language):
            found[word].setdefault(language, zipf)
    entries = [
        f"{word} {max(zipfs.values()):.1f} {' '.join(sorted(zipfs, key=lambda code: -zipfs[code]))}"
        for word, zipfs in sorted(found.items())
    ]
    marisa_trie.Trie(entries).save(str(Path(__file__).with_name("words.marisa")))
    print(f"{len(entries):,} words in {len(SIZES)} languages")


if __name__ == "__main__":
    main()
