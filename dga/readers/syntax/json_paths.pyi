from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

_PathTree: TypeAlias = tuple[tuple[str, _PathTree], ...]

def extract_columns(
    records: StringArray, parse: Callable[[bytes], Any], trees: list[_PathTree], joined: list[bool]
) -> tuple[list[StringArray], NDArray[np.intp], list[int]]: ...
