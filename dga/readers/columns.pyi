from collections.abc import Callable, Iterable
from re import Pattern
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dga.texts import Texts

_Routes: TypeAlias = tuple[tuple[str, _Routes], ...]

def among(texts: Texts, words: Iterable[str], as_prefix: bool = False) -> NDArray[np.bool_]: ...
def capture(pattern: Pattern[bytes], lines: Texts, groups: list[int]) -> list[Texts]: ...
def pluck(
    records: Texts, parse: Callable[[bytes], Any], fields: list[_Routes]
) -> tuple[list[Texts], NDArray[np.intp], list[int]]: ...
def read_times(texts: Texts, midnight: Callable[[bytes, bool], float]) -> NDArray[np.float64]: ...
