"""Thresholds for a false-positive rate, and the detection that they give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga.errors import InputError

RATES = (0.01, 0.001, 0.0001)
FALLBACK_RATE = 0.1  # for when the benign names are too few to measure any of those
MIN_RATE = 1e-9
# A rate is measured when at least this many held-out benign names lie above its threshold.
MIN_FALSE_POSITIVES = 10


def check_rate(fpr: float) -> None:
    if not MIN_RATE <= fpr < 1:
        raise InputError(f"the false-positive rate must lie between 0 and 1, such as 0.001, not {fpr}")


def too_few_for(fpr: float, benign_names: int) -> str | None:
    """Return a warning if this many benign names cannot measure `fpr`."""
    needed = round(MIN_FALSE_POSITIVES / fpr)
    if benign_names >= needed:
        return None
    return (
        f"{benign_names:,} benign names are too few to measure a false-positive rate of {fpr:g}: "
        f"that takes {needed:,}"
    )


def measurable_rates(benign_names: int) -> list[float]:
    return [fpr for fpr in RATES if not too_few_for(fpr, benign_names)] or [FALLBACK_RATE]


def rank_at(fpr: float, benign_names: int) -> int:
    """Return the index of a rate's threshold among sorted benign scores."""
    return benign_names - 1 - int(benign_names * fpr)


def threshold_at(benign_scores: NDArray[Any], fpr: float) -> float:
    """Return the score that at most the share `fpr` of benign names exceed."""
    rank = rank_at(fpr, len(benign_scores))
    return float(np.partition(benign_scores, rank)[rank])


def mean_over_families(found: NDArray[np.bool_], families: NDArray[Any], min_names: int = 1) -> float:
    """Return the mean detection rate of the families with `min_names` or more, or of all if none has."""
    sizes = np.bincount(families)
    counted = sizes >= (min_names if sizes.max() >= min_names else 1)
    return float((np.bincount(families, found)[counted] / sizes[counted]).mean())


def roc(
    dga_scores: NDArray[Any], families: NDArray[Any], benign_scores: NDArray[Any], min_names: int = 1
) -> dict[float, float]:
    """Return the mean detection over families at false-positive rates from one benign name's share to 50%."""
    rates = np.geomspace(min(1 / len(benign_scores), 0.1), 0.5, 80).tolist()
    return {
        fpr: mean_over_families(dga_scores > threshold_at(benign_scores, fpr), families, min_names)
        for fpr in rates
    }


def shape_counts(values: NDArray[Any], size: int) -> NDArray[np.int32]:
    """Count each value among all calibration names, given by ascending score, and among the top tenth."""
    parts = values, values[len(values) * 9 // 10 :]
    return np.array([np.bincount(part, minlength=size) for part in parts], np.int32)
