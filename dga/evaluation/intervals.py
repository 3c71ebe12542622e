"""Rates with 95% confidence intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z = 1.96  # the normal quantile for a two-sided 95% interval


@dataclass(frozen=True)
class Estimate:
    """A rate and the bounds of its confidence interval."""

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
    """Return one rate, or the mean of several independent ones, whose margins add in quadrature."""
    rates = np.atleast_1d(np.divide(hits, sizes))
    down, up = (float(np.linalg.norm(rates - bound)) / len(rates) for bound in wilson(hits, sizes))
    mean = float(rates.mean())
    return Estimate(mean, max(mean - down, 0.0), min(mean + up, 1.0))
