from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

def parse_seconds(strings: StringArray) -> NDArray[np.float64]: ...
def parse_timestamps(
    strings: StringArray, parse_date: Callable[[bytes, bool], float]
) -> NDArray[np.float64]: ...
