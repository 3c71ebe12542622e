from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga.names import NameParser
from dga.segmenter import Segmenter
from dga.texts import Texts

FEATURES: tuple[str, ...]
QUICK_FEATURE_COUNT: int
PROFILE_LIMIT: int
PROFILE_LANES: int
WORDS_WEIGHT: float

class Featurizer:
    parser: NameParser
    segmenter: Segmenter
    width: int
    known: int
    trained: int
    def __init__(self, tables: Mapping[str, NDArray[Any]]) -> None: ...
    def features(self, names: Texts) -> NDArray[np.float32]: ...
    def family_fits(self, names: Texts) -> NDArray[np.float32]: ...
