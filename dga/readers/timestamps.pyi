import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers.dates import DateParser

def parse_seconds(strings: StringArray) -> NDArray[np.float64]: ...
def parse_timestamps(
    strings: StringArray, date_parser: DateParser, in_lines: bool
) -> NDArray[np.float64]: ...
