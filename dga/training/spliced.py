"""Make surrogate negatives by splicing the halves of held-out benign names.

They have the real names' languages and topics, and are on no list. An update estimates its false positives
on them. Real names could be pieced together from them, so only a model of public names has any.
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

MAX_UNPACKED_SIZE = 50 << 20


def halves(label: str, segmenter: Segmenter) -> tuple[str, str]:
    """Split between the words nearest the middle, or in the middle of a single word."""
    ends = list(accumulate(len(word.text) for word in segmenter.segment(label.replace("-", "_"))))[:-1]
    middle = min(ends or [len(label) // 2], key=lambda end: abs(2 * end - len(label)))
    return label[:middle], label[middle:]


def pack_spliced_names(scorer: Scorer, domains: StringArray, shards: Shards[Examples]) -> NDArray[np.uint8]:
    """Join each label's first half to the second half of the next by suffix, length and score."""
    parts = (domain.partition(".") for domain in domains)
    scores = scorer.score_many(domains)[0].tolist()
    rows = sorted(
        (suffix, len(label), score, label) for (label, _, suffix), score in zip(parts, scores, strict=True)
    )
    split = [halves(label, scorer.featurizer.segmenter) for *_, label in rows]
    pairs = zip(split, split[1:], rows, strict=False)
    names = StringArray.of(sorted(f"{head}{tail}.{row[0]}" for (head, _), (_, tail), row in pairs))
    keys = fingerprints(names)
    is_real = shards.sum(lambda examples: np.isin(keys, fingerprints(examples.domains)))
    return np.frombuffer(zlib.compress(" ".join(names.take(~is_real)).encode()), np.uint8)


def unpack_spliced_names(packed: NDArray[np.uint8]) -> StringArray:
    return StringArray.of(zlib.decompressobj().decompress(packed.tobytes(), MAX_UNPACKED_SIZE).split())
