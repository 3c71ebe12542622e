"""Splice held-out benign names into decoys: names on no list, with the real ones' languages and themes.

A model carries them so that an update can count the false positives that it would add.
"""

import zlib
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets import Examples
from dga.model.scorer import Scorer
from dga.training.shards import Shards
from dga.words.segmenter import Segmenter

MAX_DECOYS = 200_000
LARGEST_TEXT = 256 * MAX_DECOYS


def halves(label: str, segmenter: Segmenter) -> tuple[str, str]:
    """Cut between the words nearest the middle, or in the middle of a single word."""
    ends = list(accumulate(len(word.text) for word in segmenter.segment(label.replace("-", "_"))))[:-1]
    cut = min(ends or [len(label) // 2], key=lambda end: abs(2 * end - len(label)))
    return label[:cut], label[cut:]


def make_decoys(scorer: Scorer, domains: StringArray, shards: Shards[Examples]) -> NDArray[np.uint8]:
    """Join each label's first half to the second half of the next in suffix, length and score."""
    domains = domains.take(slice(MAX_DECOYS))
    parts = (domain.partition(".") for domain in domains)
    scores = scorer.score_many(domains)[0].tolist()
    rows = sorted(
        (suffix, len(label), score, label) for (label, _, suffix), score in zip(parts, scores, strict=True)
    )
    cuts = [halves(label, scorer.featurizer.segmenter) for *_, label in rows]
    spliced = zip(cuts, cuts[1:], rows, strict=False)
    decoys = StringArray.of(sorted(f"{head}{tail}.{row[0]}" for (head, _), (_, tail), row in spliced))
    keys = fingerprints(decoys)
    listed = shards.sum(lambda examples: np.isin(keys, fingerprints(examples.domains)))
    return np.frombuffer(zlib.compress(" ".join(decoys.take(~listed)).encode()), np.uint8)


def read_decoys(packed: NDArray[np.uint8]) -> StringArray:
    return StringArray.of(zlib.decompressobj().decompress(packed.tobytes(), LARGEST_TEXT).split())
