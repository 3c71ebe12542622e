"""Say what made a set of names: a known family if one fits them all, and in any case a description."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.model import UNKNOWN_FAMILY, Model
from dga.model.features import FEATURES
from dga.model.tokens import ALPHABET, ROWS, SCALE, SuffixIndex, profile_tokens
from dga.words.segmenter import Segmenter

SAMPLE_SIZE = 60
MOST = 0.8  # the share of the names that a description must hold for
# In nats for each name, by how much a family's profile may predict their lengths and suffixes worse than they
# predict each other. A look-alike family's are wider, or lie elsewhere.
MAX_SHORTFALL = 0.7
# One sample of a family often keeps to a single length and suffix. That passes if no other family fits
# within MIN_LEAD nats for each name, and each of the two is about one in twenty of the family's.
MIN_LEAD, MAX_DISTINCT_SHORTFALL = 5.0, 6.0
MIN_SYNTHETIC_LEAD = 3.0  # over a synthetic kind, some of which are made much as a known family is
MIN_FIT = 3.0  # in nats for each name, against benign names
# A profile's byte is clipped here, so it understates a suffix that hardly anyone but the family uses.
MAX_PROFILE_ENTRY = 255
NUMBERS = ("no", "one", "two", "three", "four", "five", "six")
LANGUAGES = {
    "en": "English",
    "de": "German",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "pt": "Portuguese",
}


class Generator(NamedTuple):
    family: str
    description: str


def identify(domains: StringArray, model: Model) -> Generator:
    domains = domains.take(slice(None, None, -(-len(domains) // SAMPLE_SIZE)))
    return Generator(family_of(domains, model), describe(list(domains), model.scorer.featurizer.segmenter))


def family_of(domains: StringArray, model: Model) -> str:
    """Return the family that fits best, unless the names vary less than its own or fit it poorly."""
    featurizer = model.scorer.featurizer
    fits = featurizer.profile_fits(domains).combined[:, : len(model.families)].mean(0)
    best = int(fits.argmax())
    suffixes = SuffixIndex(model.arrays["suffix_keys"])
    tokens, _ = profile_tokens(featurizer.parser, featurizer.segmenter, suffixes, domains)
    suffix_use = featurizer.features(domains)[:, FEATURES.index("suffix_use")]
    shortfall = 0.0
    for kind, baseline in ("lengths", -np.log(len(ALPHABET))), ("suffixes", suffix_use):
        own = tokens[(ROWS[kind].start <= tokens) & (tokens < ROWS[kind].stop)]
        entries = model.arrays["profiles"][own, best]
        gaps = left_out_log_shares(own) - ((entries.astype(float) - 128) / SCALE + baseline)
        gaps[entries == MAX_PROFILE_ENTRY] = 0
        shortfall += max(float(gaps.mean()), 0)
    leads = np.where(np.array(model.families) == UNKNOWN_FAMILY, MIN_SYNTHETIC_LEAD, MIN_LEAD)
    is_distinct = np.count_nonzero(fits > fits[best] - leads) == 1
    limit = MAX_DISTINCT_SHORTFALL if is_distinct else MAX_SHORTFALL
    return model.families[best] if fits[best] >= MIN_FIT and shortfall <= limit else UNKNOWN_FAMILY


def left_out_log_shares(values: NDArray[np.int32]) -> NDArray[np.float64]:
    """Return the log-probability of each value, as the others predict it."""
    others = (values[:, None] == values).sum(1) - 1
    return np.asarray(np.log((others + 0.1) / len(values)))


def describe(domains: Sequence[str], segmenter: Segmenter) -> str:
    """Return what most of the names have in common, such as "two English words, .net"."""
    labels = list(dict.fromkeys(domain.partition(".")[0] for domain in domains))
    suffixes = [
        f".{suffix}" for suffix, _ in Counter(name.partition(".")[2] for name in domains).most_common()
    ]
    if len(suffixes) > 4:
        suffixes[3:] = [f"and {len(suffixes) - 3} more suffixes"]
    return f"{describe_labels(labels, segmenter)}, {' '.join(suffixes)}"


def describe_labels(labels: list[str], segmenter: Segmenter) -> str:
    """Describe fixed text at either end, then runs of letters and of digits, and then the characters."""
    if len(set(labels)) == 1:
        return f'"{labels[0]}"'
    start = os.path.commonprefix(labels)  # noqa: RUF071
    end = os.path.commonprefix([label[len(start) :][::-1] for label in labels])[::-1]  # noqa: RUF071
    start, end = (part if len(part) >= 2 or len(labels) >= 8 else "" for part in (start, end))
    if start or end:
        middles = [label[len(start) : len(label) - len(end)] for label in labels]
        parts = [start and f'"{start}"', describe_labels(middles, segmenter), end and f'"{end}"']
        return " + ".join(filter(None, parts))
    runs = [re.findall(r"[0-9]+|[^0-9]+", label) for label in labels]
    shape, count = Counter(tuple(run.isdigit() for run in label) for label in runs).most_common(1)[0]
    if 1 < len(shape) <= 3 and count >= MOST * len(labels):
        alike = (label for label in runs if tuple(run.isdigit() for run in label) == shape)
        return " + ".join(describe_labels(list(column), segmenter) for column in zip(*alike, strict=True))
    return describe_words(labels, segmenter) or describe_characters(labels)


def describe_words(labels: list[str], segmenter: Segmenter) -> str | None:
    from dga.dictionary import languages

    split = (segmenter.segment(label) for label in labels if label.strip("-"))
    phrases = [words for words in split if all(word.matched and len(word.text) > 2 for word in words)]
    if len(phrases) < 0.6 * len(labels):
        return None
    counts = sorted(map(len, phrases))
    low, high = (
        min(counts[round(share * (len(counts) - 1))], len(NUMBERS) - 1) for share in (1 - MOST, MOST)
    )
    words = [word.text for phrase in phrases for word in phrase]
    codes = Counter(code for word in words for code in languages(word)[:1] if code in LANGUAGES)
    language = "".join(f"{LANGUAGES[code]} " for code, count in codes.items() if count > len(words) / 2)
    number = NUMBERS[low] if low == high else f"{NUMBERS[low]} to {NUMBERS[high]}"
    hyphens = " with hyphens" * (sum("-" in label for label in labels) >= MOST * len(labels))
    return f"{number} {language}word{'s' * (high > 1)}{hyphens}"


def describe_characters(labels: list[str]) -> str:
    kinds = {"[0-9]*": "digit", "[0-9a-f]*": "hex digit", "[a-z]*": "letter", "[a-z0-9]*": "letter or digit"}
    fitting = (
        kind
        for form, kind in kinds.items()
        if sum(bool(re.fullmatch(form, label)) for label in labels) >= MOST * len(labels)
    )
    kind, low, high = next(fitting, "character"), min(map(len, labels)), max(map(len, labels))
    size = str(low) if low == high else f"{low} to {high}"
    return f"{size} {kind}" if high == 1 else f"{size} {kind.replace(' or ', 's and ')}s"
