from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAF_FEATURE: int

class Ensemble:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None: ...
    def outputs(self, matrix: NDArray[np.float32], as_log_odds: bool = False) -> NDArray[np.float64]: ...
