"""Detect algorithmically generated domain names.

>>> import dga
>>> dga.score("xjkqwzrtplmvbn.com").verdict
'dga'
"""

from importlib import import_module
from typing import TYPE_CHECKING

from dga.errors import DgaError, InputError, ModelError

if TYPE_CHECKING:
    from dga.detector import Detector, score, segment
    from dga.features import FEATURES
    from dga.results import Result, Results

__version__ = "0.1.0"
DEFAULT_FPR = 0.001
__all__ = [
    "FEATURES",
    "Detector",
    "DgaError",
    "InputError",
    "ModelError",
    "Result",
    "Results",
    "score",
    "segment",
]

# Imported on first use, so that `import dga` and `dga --help` do not wait for NumPy.
_HOMES = {
    "Detector": "detector",
    "score": "detector",
    "segment": "detector",
    "FEATURES": "features",
    "Result": "results",
    "Results": "results",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'dga' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"dga.{_HOMES[name]}"), name)
        return value
