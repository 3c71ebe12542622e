"""Read feeds and benign lists into examples, and count every name that is dropped."""

from dga.datasets.cleaning import clean, shard_by_label
from dga.datasets.examples import FOLDS, VALIDATION, Examples, Group, Role
from dga.datasets.options import LoadOptions
from dga.datasets.provenance import provenance_of
from dga.datasets.reading import RawDataset, combined, read_source, read_sources
from dga.model.schema import InputProvenance

__all__ = [
    "FOLDS",
    "VALIDATION",
    "Examples",
    "Group",
    "InputProvenance",
    "LoadOptions",
    "RawDataset",
    "Role",
    "clean",
    "combined",
    "provenance_of",
    "read_source",
    "read_sources",
    "shard_by_label",
]
