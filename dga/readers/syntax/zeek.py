"""Read Zeek's tab-separated logs, whose header lines may start again at any point."""

from collections.abc import Iterator

import numpy as np

from dga._util.strings import StringArray, to_bytes
from dga.errors import InputError
from dga.readers.batch import Records
from dga.readers.context import ReadContext
from dga.readers.match import blank_where, is_in
from dga.readers.rows import Rows
from dga.readers.split import split_cells, split_lines
from dga.readers.stream import Chunks, line_blocks
from dga.readers.syntax.tables import find_columns

DIRECTIVES = (
    "#separator",
    "#set_separator",
    "#empty_field",
    "#unset_field",
    "#path",
    "#open",
    "#fields",
    "#types",
)
# Zeek's default columns, for input with no header, as from `tail -f`.
# Newer releases and scripts add columns after these.
STOCK_FIELDS = (
    "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto trans_id rtt query qclass qclass_name qtype "
    "qtype_name rcode rcode_name AA TC RD RA Z answers TTLs rejected"
)


class Header:
    """What the latest header lines declare."""

    def __init__(self) -> None:
        self.lines: dict[str, str] = {}
        self.separator = "\t"

    def read(self, line: str) -> None:
        for directive in filter(line.startswith, DIRECTIVES):
            self.lines[directive] = line
        if line.startswith("#separator "):
            declared = line.removeprefix("#separator ").strip()
            separators = {f"\\x{code:02x}": chr(code) for code in range(128)}
            self.separator = separators.get(declared.lower(), declared or "\t")
            if len(to_bytes(self.separator)) != 1:
                raise InputError(f"Zeek's separator must be one byte, not {declared[:20]!r}")

    def values(self, directive: str, *default: str) -> tuple[str, ...]:
        return tuple(self.lines.get(directive, "").rstrip(" ").split(self.separator)[1:]) or default


def read_zeek(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    header = Header()
    for line, block in line_blocks(chunks):
        lines = split_lines(block, keep_comments=True)
        start = 0
        for end in [*np.flatnonzero(is_in(lines, ["#"], as_prefix=True)).tolist(), len(lines)]:
            if start < end:
                yield read_rows(lines.take(slice(start, end)), line, header, context)
            if end < len(lines):
                header.read(lines[end])
            start = end + 1


def read_rows(lines: StringArray, line: int, header: Header, context: ReadContext) -> Rows:
    titles = header.values("#fields", *STOCK_FIELDS.split())
    indices = find_columns(titles, context)
    cells, widths = split_cells(lines, ord(header.separator), [found[0] for found in indices.values()])
    is_complete = widths == len(titles) if "#fields" in header.lines else widths >= len(titles)
    context.skipped.add_damaged_records(
        lines.take(~is_complete), line, f"the row does not have {len(titles)} fields"
    )
    context.find_other_format(lines.take(~is_complete), line)
    null_values = (*header.values("#unset_field", "-"), *header.values("#empty_field", "(empty)"))
    columns = {
        attribute: blank_where(column, is_in(column, null_values))
        for attribute, column in zip(indices, cells, strict=True)
    }
    if not is_complete.all():
        lines, columns = lines.take(is_complete), Rows(columns).take(is_complete).columns
    if not context.records:
        return Rows(columns, None, lines, line)
    preamble = tuple(map(to_bytes, header.lines.values()))
    records = Records("zeek", lines, np.arange(len(lines)), header.separator, titles, None, preamble)
    return Rows(columns, records, lines, line)
