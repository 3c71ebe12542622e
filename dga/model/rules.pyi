import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.model.features import Featurizer

ANY_FIT: float
RULE_FIELDS: tuple[str, ...]

def rule_row(**fields: float) -> NDArray[np.float32]: ...

class RuleSet:
    count: int
    def __init__(self, featurizer: Featurizer, rows: NDArray[np.float32]) -> None: ...
    @property
    def family_profiles(self) -> list[int]: ...
    def competing_fits(self, names: StringArray) -> NDArray[np.float64]: ...
