"""Look for look-ups among the records that gave no name, so that none is lost in silence."""

import re

from dga._util.strings import StringArray
from dga.readers.context import ReadContext
from dga.readers.detect.logs import lookup_layout, possible_lookups
from dga.readers.detect.records import record_layout, titles_of
from dga.readers.detect.table_layout import detect_table
from dga.readers.formats import all_formats, formats_named
from dga.readers.layout import Layout
from dga.readers.match import capture_groups
from dga.readers.rows import non_empty
from dga.readers.syntax.json_records import parse_objects

# Recognising a record is slow. After the first ones, a sample is enough to find a second file.
FIRST_PROBES, PROBE_INTERVAL = 200, 256
POSSIBLE_LOOKUP = re.compile(
    rb'(?i)"(dns|rcode|q_?name|q_?type|query_?name|question)[\w.]*"\s*:|NOERROR|NXDOMAIN|(?-i: IN(?![\w=]))'
    rb"|\b(query|qname|question).{0,200}\w\.[a-z]{2}"
)
ZEEK_ROW = re.compile(r"\d{10}\.\d{6}\t")
TYPE_TITLE = re.compile(r"(?i)type|kind|categ|class")
NAME_TYPE = re.compile(r"(?i)domain|fqdn|host(name)?|url|query")
HEADER = re.compile(r"\D*[,;|\t]\D*")


def check_unread(records: StringArray, first_line: int, context: ReadContext, is_own: bool = False) -> None:
    """Count the records that may be look-ups. `is_own` says that they are surely in the input's format."""
    format = context.layout.format
    records = possible_lookups(records, all_formats(), None)
    if format.patterns and format.signature:  # the server's other messages
        signature = re.compile(format.signature.encode(), re.MULTILINE)
        records = records.take(~non_empty(capture_groups(signature, records, [0])[0]))
    if not is_own:
        find_other_format(records, first_line, context)
    possible = records.take(non_empty(capture_groups(POSSIBLE_LOOKUP, records, [0])[0]))
    context.skipped.add_possible_lookups(possible, first_line)


def find_other_format(
    records: StringArray, first_line: int, context: ReadContext, have_names: bool = False
) -> None:
    """Note the first record that is a look-up or a header in another format than the input's."""
    skipped, records = context.skipped, possible_lookups(records, all_formats(), None)
    find = format_with_client if have_names else other_format
    for row in range(0 if skipped.other_format else len(records)):
        skipped.probes += 1
        if (skipped.probes <= FIRST_PROBES or not skipped.probes % PROBE_INTERVAL) and (
            name := find(records[row], context.layout)
        ):
            skipped.add_other_format(records.take(slice(row, None)), first_line, name)
            return


def other_format(text: str, own: Layout) -> str | None:
    """Return the format that a record shows, though the input's own layout gave no name for it."""
    formats = all_formats()
    if layout := lookup_layout(text, formats):
        # A shipper keeps the lines that it could not parse. They count as possible look-ups.
        is_unparsed = own.format.syntax == "json" and {*layout.header} & {*own.header} - {layout.message_key}
        return None if layout.message_key and is_unparsed else layout.format.name
    for record in parse_objects([text]):
        queries = {key: value for key, value in record.items() if "domain" not in key.lower()}
        return "json" if record_layout(queries, "json", (), None, formats_named("json")) else None
    if own.format.syntax != "zeek" and ZEEK_ROW.match(text):
        return "zeek"
    table = detect_table(text, formats, None, False, True)
    if not isinstance(table, Layout):
        return None
    if not table.header:
        return table.format.name if table.format.kind == "log" and table.format != own.format else None
    # A feed's row may have "domain" as its type.
    cells = zip(own.header if own.delimiter else (), table.header, strict=False)
    is_row = any(TYPE_TITLE.search(title) and NAME_TYPE.fullmatch(cell) for title, cell in cells)
    return table.format.name if HEADER.fullmatch(text) and not is_row else None


def format_with_client(text: str, own: Layout) -> str | None:
    """Return the other format in which a record has a client, though the input's own gave only a name."""
    layout = lookup_layout(text, all_formats())
    if not layout or layout.message_key or layout.format.name == own.format.name:
        return None
    return layout.format.name if titles_of(dict.fromkeys(layout.header), layout.format, "client") else None
