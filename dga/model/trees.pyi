from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dga.model.schema import TreeArrays

LEAF_FEATURE: int

class Ensemble:
    def __init__(self, arrays: TreeArrays, features: Sequence[str] = ...) -> None: ...
    def outputs(self, matrix: NDArray[np.float32], as_log_odds: bool = False) -> NDArray[np.float64]: ...
