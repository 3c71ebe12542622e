"""Recognise the JSON formats."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from dga._util.strings import StringArray
from dga.errors import Argument, InputError
from dga.readers.detect.table_layout import with_name_field
from dga.readers.detect.text_log import detect_text_log
from dga.readers.formats import JSON, NAME_FIELDS, Format
from dga.readers.layout import Layout, Undecided
from dga.readers.split import JsonScanner
from dga.readers.syntax.json_records import check_nesting, parse_objects
from dga.readers.syntax.tables import find_column, format_titles

MESSAGE_KEYS = ("message", "log", "MESSAGE")
SAMPLE_LINES = 20
MIN_CERTAIN_JSON_SIZE = 1024  # bytes; less may be a list's invalid lines


def detect_json(
    head: bytes, lines: Sequence[str], final: bool, formats: Sequence[Format], field: str | None
) -> Layout | None:
    """Return the layout of JSON input. None means that more is needed or, if `final`, that it is not JSON."""
    sample = lines[:SAMPLE_LINES]
    json_lines = sample[0].strip() != "[" and 2 * len(list(parse_objects(sample))) >= len(sample)
    scanner = JsonScanner()
    scanned = StringArray(head, scanner.feed(head))
    if not json_lines:
        check_nesting(scanner)
    records = list(parse_objects(lines if json_lines else scanned))
    if not (records or final):  # the layout is unknown until one record is complete
        return None
    text = head.decode("utf-8", "replace")
    syntaxes = ("json",) if field else ("json", "document")
    candidates = [format for format in formats if format.syntax in syntaxes]
    for format in candidates:
        if format.signature and (len(candidates) == 1 or re.search(format.signature, text)):
            return Layout(format, json_lines=json_lines and format.syntax == "json")
    if not field and (wrapped := find_wrapped_log(records, formats, final)):
        return None if isinstance(wrapped, Undecided) else wrapped._replace(json_lines=json_lines)
    keys = list(dict.fromkeys(key for record in records for key in record))
    if JSON in formats:
        if field:  # a record without the field may be of another type, and not show the format
            is_shown = field.replace("[]", "").rpartition(".")[2].lower() in text.lower()
            generic = JSON if final or is_shown else None
        else:
            generic = JSON if re.fullmatch(rb"\s*\[\s*\]\s*", head) else generic_format(records, keys, final)
        if generic:
            return Layout(generic, loose_keys=True, json_lines=json_lines)
    if final and keys:
        raise InputError(
            f"no domain field in this JSON, whose keys are {format_titles(keys)}: give its path with ",
            Argument("field"),
        )
    if final and (len(head) > MIN_CERTAIN_JSON_SIZE or re.match(rb'\s*\[\s*"', head)):
        raise InputError(
            "this JSON holds no known records: give a path with ",
            Argument("field"),
            ", or list the names with jq -r",
        )
    return None


def generic_format(records: Sequence[dict[str, Any]], keys: Sequence[str], final: bool) -> Format | None:
    """Return the generic format with the key that holds these records' names, or None if none does yet."""
    format = with_name_field(JSON, keys, records, final or len(records) >= SAMPLE_LINES)
    index = find_column(keys, format.fields["name"].split(",")) if format else None
    if index is None or not holds_names(records, key := keys[index]):
        return None
    # Log shippers put the sender in "host". A later record may show which log this is.
    is_event = any(
        k in MESSAGE_KEYS or isinstance(value, dict) for each in records for k, value in each.items()
    )
    if is_event and key.lower().startswith("host") and not final:
        return None
    # A better key may first show in a later record. A worse one is never used in place of a missing value.
    better = takewhile(lambda alias: find_column([key], [alias]) is None, NAME_FIELDS.split(","))
    return JSON._replace(fields={**JSON.fields, "name": ",".join([*better, key])})


def holds_names(records: Sequence[dict[str, Any]], key: str) -> bool:
    """Return whether any value under `key` has a dot. A key such as "host" or "name" alone proves little."""
    values = (record.get(key) for record in records)
    return any("." in str(value) for value in values if isinstance(value, str | list))


def find_wrapped_log(
    records: Sequence[dict[str, Any]], formats: Sequence[Format], final: bool
) -> Layout | Undecided | None:
    """Return the layout of a text log whose lines are wrapped in these records, if there is one."""
    for message_key in MESSAGE_KEYS:
        text = "\n".join(line for record in records if isinstance(line := record.get(message_key), str))
        if log := detect_text_log(text, formats, final):
            return log if isinstance(log, Undecided) else Layout(log, message_key=message_key)
    return None
