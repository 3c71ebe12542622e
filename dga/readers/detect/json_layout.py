"""Recognise the JSON formats."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from dga._util.strings import StringArray, to_bytes
from dga.errors import Argument, InputError
from dga.readers.detect.table_layout import with_name_field
from dga.readers.formats import JSON, Format
from dga.readers.layout import Layout
from dga.readers.split import JsonScanner
from dga.readers.syntax.json_records import PARSE_ERRORS, check_nesting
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
    if not field and (wrapped := find_wrapped_log(records, formats)):
        return wrapped._replace(json_lines=json_lines)
    keys = list(dict.fromkeys(key for record in records for key in record))
    if JSON in formats:
        # Top-level keys are matched as loosely as column titles, but a nested path must be exact.
        generic_fields = JSON.fields if field else with_name_field(JSON, keys, records).fields
        fields = {attribute: match_keys(aliases, keys) for attribute, aliases in generic_fields.items()}
        for attribute in "name", "family":  # one key for all records
            if (index := find_column(keys, generic_fields[attribute].split(","))) is not None:
                fields[attribute] = keys[index]
            elif attribute == "family":
                del fields[attribute]
        if field or re.fullmatch(rb"\s*\[\s*\]\s*", head) or holds_names(records, fields["name"]):
            return Layout(JSON._replace(fields=fields), json_lines=json_lines)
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


def match_keys(aliases: str, keys: Sequence[str]) -> str:
    """Replace each comma-separated alias with the key that it loosely matches, if there is one."""
    matches = ((alias, find_column(keys, [alias])) for alias in aliases.split(","))
    return ",".join(alias if index is None else keys[index] for alias, index in matches)


def parse_objects(texts: Iterable[str]) -> Iterator[dict[str, Any]]:
    for text in texts:
        with suppress(*PARSE_ERRORS):
            if isinstance(value := msgspec.json.decode(to_bytes(text)), dict):
                yield value


def holds_names(records: Sequence[dict[str, Any]], key: str) -> bool:
    """Return whether any value under `key` has a dot. A key such as "host" or "name" alone proves little."""
    values = (record.get(key) for record in records)
    return any("." in str(value) for value in values if isinstance(value, str | list))


def find_wrapped_log(records: Sequence[dict[str, Any]], formats: Sequence[Format]) -> Layout | None:
    """Return the layout of a text log whose lines are wrapped in these records, if there is one."""
    for message_key in MESSAGE_KEYS:
        text = "\n".join(line for record in records if isinstance(line := record.get(message_key), str))
        for format in formats:
            if format.syntax == "pattern" and re.search(format.signature, text, re.MULTILINE):
                return Layout(format, message_key=message_key)
    return None
