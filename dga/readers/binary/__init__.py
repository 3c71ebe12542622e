"""Binary inputs, each recognised by its first bytes. A parser takes chunks, and yields batches."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module

from dga.readers.batch import Batch
from dga.readers.context import ReadContext
from dga.readers.stream import Chunks

Parser = Callable[[Chunks, ReadContext], Iterator[Batch]]

# A format's name -> regular expressions for its magic bytes, and the module and function that read it.
# They may span `stream.MAX_MAGIC_SIZE` bytes.
BINARY_FORMATS = {
    "pcap": (
        (
            rb"(\xd4\xc3|\x4d\x3c)\xb2\xa1\x02\0",
            rb"\xa1\xb2(\xc3\xd4|\x3c\x4d)\0\x02",
            rb"\n\r\r\n.{4}(M<\+\x1a|\x1a\+<M)",
        ),
        "captures.read_capture",
    ),
    "dnstap": ((rb"\0{7}\x22\0{3}\x02\0{3}\x01\0{3}\x16protobuf:dnstap\.Dnstap",), "dnstap.read_dnstap"),
    "parquet": ((b"PAR1\x15",), "parquet.read_parquet"),
    "sqlite": ((b"SQLite format 3\0",), "sqlite.read_sqlite"),
}


def binary_format(head: bytes) -> str | None:
    """Return the name of the binary format that starts with these bytes, if any does."""
    for name, (magic, _) in BINARY_FORMATS.items():
        if re.match(b"|".join(magic), head, re.DOTALL):
            return name
    return None


def load_parser(name: str) -> Parser:
    module, function = BINARY_FORMATS[name][1].split(".")
    parser: Parser = getattr(import_module(f"{__name__}.{module}"), function)
    return parser
