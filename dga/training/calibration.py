"""What a model remembers of the names that it held out: scores, lengths and suffixes, but no labels."""

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.datasets import Examples
from dga.model.file import Arrays
from dga.model.scorer import Scorer

MAX_SUFFIXES = 1 << 16
QUANTILES = (np.arange(2000) + 0.5) / 2000


def calibration_arrays(scorer: Scorer, domains: StringArray) -> Arrays:
    """Thresholds are quantiles of the scores. The rest lets an update invent stand-ins for the names."""
    scores, _ = scorer.score_many(domains)
    parts = [domain.partition(".") for domain in domains]
    lengths = np.array([len(label) for label, _, _ in parts], np.uint8)
    suffixes, numbers = np.unique([suffix for _, _, suffix in parts], return_inverse=True)
    order = np.lexsort((numbers, lengths, scores))
    return {
        "benign_scores": scores[order],
        "benign_lengths": lengths[order],
        "benign_suffixes": (numbers[order] % MAX_SUFFIXES).astype(np.uint16),
        "suffix_names": np.frombuffer(" ".join(suffixes[:MAX_SUFFIXES]).encode(), np.uint8),
    }


def family_scores(scorer: Scorer, dga: Examples) -> NDArray[np.int32]:
    """Return quantiles of the DGA names' scores, with families weighing about the same."""
    scores, _ = scorer.score_many(dga.domains)
    order = np.argsort(scores, kind="stable")
    weights = np.cumsum(1 / np.maximum(np.bincount(dga.groups), 10)[dga.groups[order]])
    return np.asarray(scores[order[np.searchsorted(weights, QUANTILES * weights[-1])]])
