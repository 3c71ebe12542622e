from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.model.features import Featurizer
from dga.model.rules import RuleSet
from dga.model.trees import Ensemble

SCORE_UNITS: int
FIRST_FLAGGED: int

class Scorer:
    featurizer: Featurizer
    ensemble: Ensemble
    rules: RuleSet
    family_lead: float
    synthetic_lead: float
    def __init__(
        self,
        featurizer: Featurizer,
        ensemble: Ensemble,
        rules: NDArray[np.float32],
        prefilter_threshold: float,
        hint_leads: Sequence[float],
        threshold: int = ...,
        established: NDArray[np.uint64] | None = None,
        allowed: NDArray[np.uint64] | None = None,
    ) -> None: ...
    def flagging(
        self,
        threshold: int,
        established: NDArray[np.uint64] | None = None,
        allowed: NDArray[np.uint64] | None = None,
    ) -> Scorer: ...
    def score(self, text: str) -> tuple[str | None, int, int]: ...
    def score_many(self, names: StringArray) -> tuple[NDArray[np.int32], NDArray[np.int16]]: ...
    def reasons(self, names: StringArray) -> NDArray[np.uint8]: ...
    def logits(self, matrix: NDArray[np.float32]) -> NDArray[np.float64]: ...

def to_logit(millionths: int) -> float: ...
