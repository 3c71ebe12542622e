import numpy as np
from numpy.typing import NDArray

from dga.texts import Texts

REASONS: tuple[str | None, ...]
VERDICTS: tuple[str, ...]
RULE_FLAGS: dict[str, int]

class NameParser:
    rules: NDArray[np.uint64]
    def __init__(self, rules: NDArray[np.uint64]) -> None: ...
    def split(self, names: Texts) -> tuple[Texts, Texts, NDArray[np.uint8]]: ...

def host_of(text: str | bytes) -> str | None: ...
