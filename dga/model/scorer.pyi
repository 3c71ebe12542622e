from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.model.features import Featurizer
from dga.model.trees import Ensemble

SCORE_UNITS: int
FIRST_FLAGGED: int
LESSON_WIDTH: int

class Scorer:
    featurizer: Featurizer
    ensemble: Ensemble
    def __init__(
        self,
        arrays: Mapping[str, NDArray[Any]],
        threshold: int,
        known: NDArray[np.uint64],
        allowed: NDArray[np.uint64] | None = None,
    ) -> None: ...
    def score(self, text: str) -> tuple[str | None, int, int]: ...
    def score_many(self, names: StringArray) -> tuple[NDArray[np.int32], NDArray[np.int16]]: ...
    def logits(self, matrix: NDArray[np.float32]) -> NDArray[np.float64]: ...

def to_logit(millionths: int) -> float: ...
