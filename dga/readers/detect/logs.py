"""Recognise a log by one look-up: a record or a line of text, perhaps inside a wrapper."""

import re

from dga._util.strings import StringArray, to_bytes
from dga.readers.detect.records import Record, record_layout
from dga.readers.formats import LIST, Format, Formats, format_table
from dga.readers.layout import Layout
from dga.readers.match import contains_any
from dga.readers.syntax.json_records import parse_objects
from dga.readers.syntax.pairs import parse_pairs
from dga.readers.syntax.wrappers import JSON_START, MESSAGE_KEYS, plain_text
from dga.readers.titles import flattened, index_of

MAX_LINE_LENGTH = 1 << 16


def possible_lookups(records: StringArray, formats: Formats, field: str | None) -> StringArray:
    """Return the records that are worth a closer look. Our keywords say nothing of what a user chooses."""
    is_chosen = field or LIST not in formats
    return records if is_chosen else records.take(contains_any(records, format_table()["keywords"]))


def signed_formats(text: bytes, formats: Formats, *syntaxes: str) -> list[Format]:
    """Return the formats of these syntaxes whose signature is in the text, or that need none."""
    candidates = (format for format in formats if format.syntax in syntaxes)
    return [format for format in candidates if re.search(format.signature.encode(), text, re.MULTILINE)]


def lookup_layout(text: str | bytes, formats: Formats, field: str | None = None) -> Layout | None:
    """Return the layout of the log that a JSON record or a line comes from, if that is a look-up."""
    for record in map(flattened, parse_objects([text])):
        return record_layout(record, "json", formats, field) or wrapped_layout(record, formats, field)
    data = plain_text(to_bytes(text[:MAX_LINE_LENGTH]))
    generic = signed_formats(data, formats, "json")
    for record in map(flattened, parse_objects(JSON_START.findall(data))):
        if layout := record_layout(record, "json in text", formats, field, generic):
            return layout
    for format in signed_formats(data, formats, "pattern"):
        if any(re.search(pattern.encode(), data, re.MULTILINE) for pattern in format.patterns):
            return Layout(format)
    pairs, generic = parse_pairs(data), signed_formats(data, formats, "pairs")
    return record_layout(pairs, "pairs", formats, field, generic) if len(pairs) > 1 else None


def wrapped_layout(record: Record, formats: Formats, field: str | None) -> Layout | None:
    """Return the layout of the log whose line is this record's message, if that is a look-up."""
    for title in () if field else index_of(tuple(record)).find(MESSAGE_KEYS):
        if isinstance(record[title], str) and (layout := lookup_layout(f": {record[title]}", formats)):
            return layout._replace(message_key=title, message_keys=layout.header, header=tuple(record))
    return None
