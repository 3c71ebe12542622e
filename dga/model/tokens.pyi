import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.domains.parser import NameParser
from dga.words.segmenter import Segmenter

ALPHABET: tuple[str, ...]
SCALE: int
QUAD_COUNT: int
LONG_GRAM_COUNT: int
SIZED_PAIR_COUNT: int
ROWS: dict[str, slice]

def gram_tokens(parser: NameParser, names: StringArray) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
def profile_tokens(
    parser: NameParser, segmenter: Segmenter, names: StringArray
) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
