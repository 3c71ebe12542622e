from collections.abc import Callable, Iterable
from re import Pattern
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

_Routes: TypeAlias = tuple[tuple[str, _Routes], ...]

def among(texts: StringArray, words: Iterable[str], as_prefix: bool = False) -> NDArray[np.bool_]: ...
def capture(pattern: Pattern[bytes], lines: StringArray, groups: list[int]) -> list[StringArray]: ...
def pluck(
    records: StringArray, parse: Callable[[bytes], Any], fields: list[_Routes]
) -> tuple[list[StringArray], NDArray[np.intp], list[int]]: ...
def read_times(texts: StringArray, midnight: Callable[[bytes, bool], float]) -> NDArray[np.float64]: ...
