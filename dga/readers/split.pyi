import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

MAX_NESTING: int

def count_lines(block: bytes) -> int: ...
def split_lines(block: bytes, keep_comments: bool = False) -> StringArray: ...
def bare_names(lines: StringArray) -> StringArray: ...
def split_cells(
    lines: StringArray, delimiter: int, columns: list[int], quoted: bool = False
) -> tuple[list[StringArray], NDArray[np.int64]]: ...

class JsonScanner:
    start: int
    open_arrays: int
    max_depth: int
    def feed(self, chunk: bytes) -> NDArray[np.int64]: ...
