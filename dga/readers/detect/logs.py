"""Recognise a log by one look-up: a JSON record or a line of text, perhaps inside a wrapper."""

import re
from collections.abc import Sequence

from dga._util.strings import StringArray, to_bytes
from dga.readers.detect.records import DOTTED_NAME, Record, marked_formats, name_titles
from dga.readers.formats import LIST, Format, format_table
from dga.readers.layout import Layout
from dga.readers.match import contains_any
from dga.readers.syntax.json_records import parse_objects
from dga.readers.syntax.pairs import parse_pairs
from dga.readers.syntax.wrappers import JSON_START, MESSAGE_KEYS, plain_text
from dga.readers.titles import Titles, flattened

MAX_LINE_LENGTH = 1 << 16


def possible_lookups(records: StringArray, formats: Sequence[Format], field: str | None) -> StringArray:
    """Return the records that are worth a closer look. Our keywords say nothing of what a user chooses."""
    return (
        records.take(contains_any(records, format_table()["keywords"]))
        if LIST in formats and not field
        else records
    )


def lookup_layout(text: str, formats: Sequence[Format], field: str | None = None) -> Layout | None:
    """Return the layout of the log that a record comes from, if the record is a look-up."""
    for record in map(flattened, parse_objects([text])):
        if format := record_format(record, formats, field):
            return Layout(format._replace(syntax="json"), header=tuple(record))
        return None if field else wrapped_layout(record, formats)
    return line_layout(text, formats, field)


def wrapped_layout(record: Record, formats: Sequence[Format]) -> Layout | None:
    """Return the layout of the log whose line is this record's message, if that is a look-up."""
    for title in Titles(record).find(MESSAGE_KEYS):
        if isinstance(record[title], str) and (layout := line_layout(f": {record[title]}", formats, None)):
            return layout._replace(message_key=title, message_keys=layout.header, header=tuple(record))
    return None


def line_layout(line: str, formats: Sequence[Format], field: str | None) -> Layout | None:
    data = plain_text(to_bytes(line[:MAX_LINE_LENGTH]))
    for record in map(flattened, parse_objects(JSON_START.findall(data))):
        if format := record_format(record, formats, field) or generic_format(record, formats, "json", field):
            return Layout(format._replace(syntax="json in text"), header=tuple(record))
    signed = [each for each in formats if each.syntax in ("pattern", "pairs") and is_signed(data, each)]
    for format in signed:
        if any(re.search(pattern.encode(), data, re.MULTILINE) for pattern in format.patterns):
            return Layout(format)
    if len(pairs := parse_pairs(data)) > 1 and (
        format := record_format(pairs, formats, field) or generic_format(pairs, signed, "pairs", field)
    ):
        return Layout(format._replace(syntax="pairs"), header=tuple(pairs))
    return None


def is_signed(text: bytes, format: Format) -> bool:
    return bool(re.search(format.signature.encode(), text, re.MULTILINE))


def record_format(record: Record, formats: Sequence[Format], field: str | None) -> Format | None:
    """Return the first format whose marks the record has, and in which it has a name."""
    marked = marked_formats(record, formats)
    return next((each for each in marked if field or any(map(record.get, name_titles(each, record)))), None)


def generic_format(
    record: Record, formats: Sequence[Format], syntax: str, field: str | None
) -> Format | None:
    """Return the first format of a syntax whose best title for a name holds one in this record."""
    for format in formats:
        if format.syntax == syntax:
            fields = [field] if field else format.fields["name"].split(",")
            if any(DOTTED_NAME.fullmatch(str(record[title])) for title in Titles(record).find(fields)[:1]):
                return format
    return None
