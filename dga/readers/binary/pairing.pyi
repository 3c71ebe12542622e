import numpy as np
from numpy.typing import NDArray

from dga.readers.binary.messages import Questions

class Pairing:
    def follows_its_pair(self, questions: Questions, metadata: NDArray[np.void]) -> NDArray[np.bool_]: ...
