from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.domains.parser import NameParser
from dga.model.schema import FeatureArrays
from dga.words.segmenter import Segmenter

FEATURES: tuple[str, ...]
CHEAP_FEATURE_COUNT: int
PROFILE_LIMIT: int
PROFILE_LANES: int

class ProfileFits(NamedTuple):
    letters: NDArray[np.float32]
    words: NDArray[np.float32]
    combined: NDArray[np.float32]

class Featurizer:
    parser: NameParser
    segmenter: Segmenter
    known_end: int
    synthetic_end: int
    width: int
    def __init__(self, arrays: FeatureArrays) -> None: ...
    def features(self, names: StringArray) -> NDArray[np.float32]: ...
    def profile_fits(self, names: StringArray) -> ProfileFits: ...
