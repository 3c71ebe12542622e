from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PEAK_ENTROPY: float

class Word(NamedTuple):
    text: str
    entropy: float
    matched: bool

def word_entropies(words_by_size: Sequence[int]) -> list[float]: ...

class Segmenter:
    trie: NDArray[np.uint32]
    def __init__(self, trie: NDArray[np.uint32], entropies: NDArray[np.float64]) -> None: ...
    def segment(self, label: str) -> list[Word]: ...
