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

def ngram_tokens(parser: NameParser, names: StringArray) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
def profile_tokens(
    parser: NameParser, segmenter: Segmenter, names: StringArray
) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
