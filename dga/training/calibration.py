"""What a model keeps of its held-out names: scores, lengths and suffixes, but no labels."""

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.datasets import Examples
from dga.model.schema import CalibrationArrays
from dga.model.scorer import Scorer

MAX_SUFFIXES = 1 << 16
QUANTILES = (np.arange(2000) + 0.5) / 2000


def calibration_arrays(scorer: Scorer, domains: StringArray) -> CalibrationArrays:
    """Return the scores that thresholds come from, and the shapes that surrogate negatives are drawn in."""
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


def family_scores(scorer: Scorer, dga: Examples, min_family_names: int) -> NDArray[np.int32]:
    """Return quantiles of the DGA names' scores. Families weigh the same, except for very small ones."""
    scores, _ = scorer.score_many(dga.domains)
    order = np.argsort(scores, kind="stable")
    weights = np.cumsum(1 / np.maximum(np.bincount(dga.groups), min_family_names)[dga.groups[order]])
    return np.asarray(scores[order[np.searchsorted(weights, QUANTILES * weights[-1])]])
