"""Detection at a fixed false-positive rate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

RATES = (0.01, 0.001, 0.0001)


def threshold_at(benign_scores: NDArray[Any], fpr: float) -> float:
    """Return the score that at most the share `fpr` of benign names exceed."""
    rank = len(benign_scores) - 1 - int(len(benign_scores) * fpr)
    return float(np.partition(benign_scores, rank)[rank])


def mean_over_families(found: NDArray[np.bool_], families: NDArray[Any], least: int = 1) -> float:
    """Return the mean detection rate of the families with at least `least` names, or of all if none has."""
    sizes = np.bincount(families)
    counted = sizes >= (least if sizes.max() >= least else 1)
    return float((np.bincount(families, found)[counted] / sizes[counted]).mean())


def roc(
    dga_scores: NDArray[Any], families: NDArray[Any], benign_scores: NDArray[Any], least: int = 1
) -> dict[float, float]:
    """Return the mean detection over families at false-positive rates from one benign name's share to 50%."""
    rates = np.geomspace(min(1 / len(benign_scores), 0.1), 0.5, 80).tolist()
    return {
        fpr: mean_over_families(dga_scores > threshold_at(benign_scores, fpr), families, least)
        for fpr in rates
    }
