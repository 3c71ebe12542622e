"""Detect algorithmically generated domain names.

>>> import dga
>>> dga.score("xjkqwzrtplmvbn.com").verdict
'dga'
"""

import os
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dga.detector import Detector, score, segment
    from dga.errors import DgaError, InputError, ModelError
    from dga.model.features import FEATURES
    from dga.results import Result, Results

__version__ = "0.2.0.dev0"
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
_MODULE_OF = {
    "Detector": "detector",
    "score": "detector",
    "segment": "detector",
    "DgaError": "errors",
    "InputError": "errors",
    "ModelError": "errors",
    "FEATURES": "model.features",
    "Result": "results",
    "Results": "results",
}

_COMPILED_MODULE = f"domains/parser{EXTENSION_SUFFIXES[0]}"
if not os.path.exists(f"{__path__[0]}/{_COMPILED_MODULE}"):  # noqa: PTH110
    from dga._clone import installed_copy

    __path__ = [installed_copy(__path__[0], _COMPILED_MODULE)]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'dga' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"dga.{_MODULE_OF[name]}"), name)
        return value
