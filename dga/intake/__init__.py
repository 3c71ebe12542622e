"""Read feeds and benign lists into examples, and account for every name that is left out."""

from dga.intake.cleaning import by_label, clean
from dga.intake.examples import FOLDS, VALIDATION, Examples, Group, Role
from dga.intake.reading import Intake, combined, read_source, read_sources
from dga.intake.receipts import Receipt, receipt_for
from dga.intake.selection import Selection

__all__ = [
    "FOLDS",
    "VALIDATION",
    "Examples",
    "Group",
    "Intake",
    "Receipt",
    "Role",
    "Selection",
    "by_label",
    "clean",
    "combined",
    "read_source",
    "read_sources",
    "receipt_for",
]
