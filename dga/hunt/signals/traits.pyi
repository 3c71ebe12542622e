import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.model.features import Featurizer

ATTRIBUTES: tuple[str, ...]
VALUE_COUNT: int

class NameTraits:
    def __init__(
        self,
        featurizer: Featurizer,
        names: StringArray,
        score_bands: NDArray[np.uint8],
        shares: NDArray[np.float32],
        word_shares: NDArray[np.float32],
    ) -> None: ...
    def __len__(self) -> int: ...
    def take(self, rows: NDArray[np.intp]) -> NameTraits: ...
    def values(self) -> NDArray[np.int64]: ...
    def words(self) -> list[tuple[int, float]]: ...
