import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

TYPE_NUMBERS: dict[str, int]

def parse_query_types(strings: StringArray) -> NDArray[np.uint16]: ...
