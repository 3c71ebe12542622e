from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dga.texts import Texts

def join_rows(columns: list[Texts], joints: Texts, outcomes: NDArray[np.int16]) -> bytes: ...
def score_texts(millionths: NDArray[np.int32]) -> Texts: ...
def escaped(names: Texts, escape: Callable[[str], str]) -> Texts: ...
