"""Binary inputs, each recognised by its first bytes. A parser takes chunks, and yields batches."""

from collections.abc import Callable, Iterator
from importlib import import_module

from dga.readers.batch import Batch
from dga.readers.context import ReadContext
from dga.readers.stream import Chunks

Parser = Callable[[Chunks, ReadContext], Iterator[Batch]]

# A format's name -> its magic bytes, and the module and function that read it.
BINARY_FORMATS = {
    "pcap": (
        (b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\xa1\xb2\x3c\x4d", b"\n\r\r\n"),
        "captures.read_capture",
    ),
    "dnstap": ((b"\0\0\0\0\0\0\0",), "dnstap.read_dnstap"),
    "parquet": ((b"PAR1\x15",), "parquet.read_parquet"),
    "sqlite": ((b"SQLite format 3\0",), "sqlite.read_sqlite"),
}


def binary_format(head: bytes) -> str | None:
    """Return the name of the binary format that starts with these bytes, if any does."""
    return next((name for name, (magic, _) in BINARY_FORMATS.items() if head.startswith(magic)), None)


def load_parser(name: str) -> Parser:
    module, function = BINARY_FORMATS[name][1].split(".")
    parser: Parser = getattr(import_module(f"{__name__}.{module}"), function)
    return parser
