import numpy as np
from numpy.typing import NDArray

from dga.names import NameParser
from dga.segmenter import Segmenter
from dga.texts import Texts

ALPHABET: tuple[str, ...]
SCALE: int
QUAD_COUNT: int
LONG_GRAM_COUNT: int
SIZED_PAIR_COUNT: int
ROWS: dict[str, slice]

def gram_tokens(parser: NameParser, names: Texts) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
def profile_tokens(
    parser: NameParser, segmenter: Segmenter, names: Texts
) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
