from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

def join_rows(
    columns: list[StringArray], separators: StringArray, decision_ids: NDArray[np.int16]
) -> bytes: ...
def format_scores(millionths: NDArray[np.int32]) -> StringArray: ...
def escape_names(names: StringArray, escape: Callable[[str], str]) -> StringArray: ...
