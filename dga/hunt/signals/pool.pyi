from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga.hunt.signals.traits import NameTraits

TERMS: tuple[str, ...]

class PoolModel:
    prior_attribute: int
    def __init__(
        self,
        terms: Mapping[str, Mapping[str, float]],
        prior_attribute: str,
        prior_llrs: Sequence[float],
        max_llr: float,
    ) -> None: ...
    def compare(
        self, names: NameTraits, members: NDArray[Any] | slice, candidates: NDArray[Any] | slice
    ) -> tuple[NDArray[np.float32], NDArray[np.float64]]: ...
    def best_runs(
        self, names: NameTraits, times: NDArray[np.float64], starts: NDArray[np.intp], window: float
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
