import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers.skipped import SkipCounts

METADATA: np.dtype[np.void]

class Collector:
    skipped: SkipCounts
    unit: str
    def __init__(self, skipped: SkipCounts, unit: str) -> None: ...
    def add_damage(self, number: int, cause: str, count: int = 1) -> None: ...
    def take(self) -> tuple[StringArray, NDArray[np.void]]: ...

def format_addresses(addresses: NDArray[np.void]) -> StringArray: ...
