"""One reader for lists, DNS logs and threat feeds.

Every format is an entry in `formats.toml`, which is where a new one goes. `Reader` takes an input through
these steps:

    stream      decompress and decode it
    detect/     recognise its format and `Layout` from the first lines
    syntax/     parse its records into `Rows`
    assemble    filter the rows, add `details` such as client and time, and yield each `Batch`
"""

from dga.readers.batch import Batch, Outcome, Records
from dga.readers.formats import Format, format_names
from dga.readers.reader import Reader

__all__ = ["Batch", "Format", "Outcome", "Reader", "Records", "format_names"]
