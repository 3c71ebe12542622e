"""Detect algorithmically generated domain names.

>>> import dga
>>> dga.score("xjkqwzrtplmvbn.com").verdict
'dga'
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dga.detector import Detector, score, segment
    from dga.errors import DgaError, InputError, ModelError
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
    "DgaError": "errors",
    "InputError": "errors",
    "ModelError": "errors",
    "FEATURES": "features",
    "Result": "results",
    "Results": "results",
}


def _compiled_copy() -> list[str]:
    """In a clone, Python meets the uncompiled source before the copy that `pip install .` made."""
    for folder in sys.path:
        package = PathFinder.find_spec("dga", [folder])
        path = list(package.submodule_search_locations or ()) if package else []
        if PathFinder.find_spec("dga.names", path):
            return path
    raise ImportError(f"{__path__[0]} is not compiled for this Python: run pip install . in the clone")


if not PathFinder.find_spec("dga.names", __path__):
    __path__ = _compiled_copy()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'dga' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"dga.{_HOMES[name]}"), name)
        return value
