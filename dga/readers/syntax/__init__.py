"""One parser for each syntax. A parser takes chunks of UTF-8 and a `ReadContext`, and yields `Rows`."""

from collections.abc import Callable, Iterator
from importlib import import_module

from dga.readers.context import ReadContext
from dga.readers.rows import Rows
from dga.readers.stream import Chunks

Parser = Callable[[Chunks, ReadContext], Iterator[Rows]]

# `Format.syntax` -> module and function. Plain lists ("lines") need no parser.
PARSERS = {
    "table": ("tables", "read_table"),
    "zeek": ("zeek", "read_zeek"),
    "json": ("json_records", "read_json"),
    "pattern": ("text_logs", "read_text_log"),
    "pairs": ("text_logs", "read_text_log"),
    "json in text": ("text_logs", "read_text_log"),
    "rules": ("blocklists", "read_blocklist"),
    "document": ("threat_feeds", "read_documents"),
}


def text_parser(syntax: str) -> Parser:
    """Import and return the parser of a syntax. The others stay unloaded, to keep start-up quick."""
    module, function = PARSERS[syntax]
    parser: Parser = getattr(import_module(f"{__name__}.{module}"), function)
    return parser
