from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.domains.parser import NameParser
from dga.words.segmenter import Segmenter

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
    def features(self, names: StringArray) -> NDArray[np.float32]: ...
    def family_fits(self, names: StringArray) -> NDArray[np.float32]: ...
