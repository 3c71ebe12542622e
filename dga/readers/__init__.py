"""One reader for lists, DNS logs and threat feeds."""

from dga.readers.batch import Batch, Outcome, Records
from dga.readers.formats import FORMATS, Format
from dga.readers.reader import Reader

__all__ = ["FORMATS", "Batch", "Format", "Outcome", "Reader", "Records"]
