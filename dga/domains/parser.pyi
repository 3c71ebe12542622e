import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

REASONS: tuple[str | None, ...]
VERDICTS: tuple[str, ...]
RULE_FLAGS: dict[str, int]

class NameParser:
    rules: NDArray[np.uint64]
    def __init__(self, rules: NDArray[np.uint64]) -> None: ...
    def split(self, names: StringArray) -> tuple[StringArray, StringArray, NDArray[np.uint8]]: ...

def host_of(text: str | bytes) -> str | None: ...
