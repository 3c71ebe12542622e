import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.domains.parser import NameParser
from dga.words.segmenter import Segmenter

ALPHABET: tuple[str, ...]
SCALE: int
FOURGRAM_COUNT: int
SIXGRAM_COUNT: int
LENGTH_BIGRAM_COUNT: int
ROWS: dict[str, slice]

class SuffixIndex:
    def __init__(self, keys: NDArray[np.uint64]) -> None: ...

def ngram_tokens(parser: NameParser, names: StringArray) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
def profile_tokens(
    parser: NameParser, segmenter: Segmenter, suffixes: SuffixIndex, names: StringArray
) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
