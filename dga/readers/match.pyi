from collections.abc import Iterable
from re import Pattern

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

def is_in(strings: StringArray, values: Iterable[str], as_prefix: bool = False) -> NDArray[np.bool_]: ...
def blank_where(strings: StringArray, mask: NDArray[np.bool_]) -> StringArray: ...
def capture_groups(pattern: Pattern[bytes], lines: StringArray, groups: list[int]) -> list[StringArray]: ...
