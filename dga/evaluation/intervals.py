"""Rates with 95% confidence intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z = 1.96  # the normal quantile for a two-sided 95% interval


@dataclass(frozen=True)
class Estimate:
    """A rate, or a change in one, and the bounds of its confidence interval."""

    rate: float
    low: float
    high: float

    def widened(self, low: float, high: float) -> "Estimate":
        """Return the estimate with an independent error added, whose own interval is `low` to `high`."""
        down = float(np.hypot(self.rate - self.low, self.rate - low))
        up = float(np.hypot(self.high - self.rate, high - self.rate))
        return Estimate(self.rate, max(self.rate - down, 0.0), min(self.rate + up, 1.0))


def wilson(hits: ArrayLike, sizes: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the bounds of Wilson's score interval, which stays wide at 0% and 100%."""
    hits, sizes = np.asarray(hits, float), np.asarray(sizes, float)
    middle = (hits + Z**2 / 2) / (sizes + Z**2)
    margin = Z * np.sqrt(hits * (sizes - hits) / sizes + Z**2 / 4) / (sizes + Z**2)
    return middle - margin, middle + margin


def mean_rate(hits: ArrayLike, sizes: ArrayLike) -> Estimate:
    """Return one rate, or the mean of several independent ones."""
    return _mean(np.atleast_1d(np.divide(hits, sizes)), *wilson(hits, sizes), floor=0.0)


def mean_change(gained: ArrayLike, lost: ArrayLike, sizes: ArrayLike) -> Estimate:
    """Return the change of a rate between two tests of the same items, or the mean of several such changes.

    Each has Bonett and Price's interval for paired proportions, to which only the items that changed add.
    """
    gained, lost, sizes = (np.atleast_1d(np.asarray(each, float)) for each in (gained, lost, sizes))
    changes, middle = (gained - lost) / sizes, (gained - lost) / (sizes + 2)
    margin = Z * np.sqrt(((gained + lost + 2) / (sizes + 2) - middle**2) / (sizes + 2))
    return _mean(changes, np.maximum(middle - margin, -1), np.minimum(middle + margin, 1), floor=-1.0)


def _mean(values: NDArray[Any], lows: NDArray[Any], highs: NDArray[Any], floor: float) -> Estimate:
    """Return the mean of independent estimates, whose margins add in quadrature."""
    down, up = (float(np.linalg.norm(values - bound)) / len(values) for bound in (lows, highs))
    mean = float(values.mean())
    return Estimate(mean, max(mean - down, floor), min(mean + up, 1.0))
