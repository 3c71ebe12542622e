import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray

def canonical_hosts(texts: StringArray) -> tuple[StringArray, NDArray[np.uint16]]: ...
