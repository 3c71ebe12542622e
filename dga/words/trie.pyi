from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

MAX_RARITY: int

def build_trie(rarities: Mapping[str, int]) -> NDArray[np.uint32]: ...
