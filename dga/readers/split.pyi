import numpy as np
from numpy.typing import NDArray

from dga.texts import Texts

def count_lines(block: bytes) -> int: ...
def split_lines(block: bytes, keep_comments: bool = False) -> Texts: ...
def split_cells(
    lines: Texts, delimiter: int, columns: list[int], quoted: bool = False
) -> tuple[list[Texts], NDArray[np.int64]]: ...

class JsonScanner:
    start: int
    open_arrays: int
    deepest: int
    def feed(self, chunk: bytes) -> NDArray[np.int64]: ...
