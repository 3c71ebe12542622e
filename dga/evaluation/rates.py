"""Detection at a fixed false-positive rate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def threshold_at(benign_scores: NDArray[Any], fpr: float) -> float:
    """Return the score that at most the share `fpr` of benign names exceed."""
    rank = len(benign_scores) - 1 - int(len(benign_scores) * fpr)
    return float(np.partition(benign_scores, rank)[rank])


def mean_over_families(found: NDArray[np.bool_], families: NDArray[Any], least: int = 1) -> float:
    """Return the mean detection rate of the families with at least `least` names, or of all if none has."""
    sizes = np.bincount(families)
    counted = sizes >= (least if sizes.max() >= least else 1)
    return float((np.bincount(families, found)[counted] / sizes[counted]).mean())
