"""The trained model: its file, its schema, and the kernels that score names with it."""

from dga.model.model import (
    SHIPPED,
    UNKNOWN_FAMILY,
    Model,
    build_scorer,
    load_model,
    model_path,
    read_model,
    shipped_model,
)

__all__ = [
    "SHIPPED",
    "UNKNOWN_FAMILY",
    "Model",
    "build_scorer",
    "load_model",
    "model_path",
    "read_model",
    "shipped_model",
]
