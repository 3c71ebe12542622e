"""Tell the JSON formats apart."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from dga._util.strings import StringArray, to_bytes
from dga.errors import Argument, InputError
from dga.readers.detect.table_layout import with_name_field
from dga.readers.formats import JSON, Format
from dga.readers.rows import Layout
from dga.readers.split import JsonScanner
from dga.readers.syntax.json_records import PARSE_ERRORS, check_nesting
from dga.readers.syntax.tables import find_column, listed

ENVELOPES = ("message", "log", "MESSAGE")
SAMPLE_LINES = 20
PLAINLY_JSON = 1024  # bytes; less may be a few bad lines of a list


def find_json(
    head: bytes, lines: Sequence[str], final: bool, formats: Sequence[Format], field: str | None
) -> Layout | None:
    """Return None while in doubt, and at the end if this is not JSON after all."""
    sample = lines[:SAMPLE_LINES]
    json_lines = sample[0].strip() != "[" and 2 * len(list(objects(sample))) >= len(sample)
    scanner = JsonScanner()
    scanned = StringArray(head, scanner.feed(head))
    if not json_lines:
        check_nesting(scanner)
    records = list(objects(lines if json_lines else scanned))
    if not (records or final):  # how records are laid out is not known until one is whole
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
        known = JSON.fields if field else with_name_field(JSON, keys, records).fields
        fields = {role: as_spelled(aliases, keys) for role, aliases in known.items()}
        for role in "name", "family":  # one key for all records
            if (place := find_column(keys, known[role].split(","))) is not None:
                fields[role] = keys[place]
            elif role == "family":
                del fields[role]
        if field or re.fullmatch(rb"\s*\[\s*\]\s*", head) or holds_names(records, fields["name"]):
            return Layout(JSON._replace(fields=fields), json_lines=json_lines)
    if final and keys:
        raise InputError(
            f"no domain field in this JSON, whose keys are {listed(keys)}: give its path with ",
            Argument("field"),
        )
    if final and (len(head) > PLAINLY_JSON or re.match(rb'\s*\[\s*"', head)):
        raise InputError(
            "this JSON holds no known records: give a path with ",
            Argument("field"),
            ", or list the names with jq -r",
        )
    return None


def as_spelled(aliases: str, keys: Sequence[str]) -> str:
    places = ((alias, find_column(keys, [alias])) for alias in aliases.split(","))
    return ",".join(alias if place is None else keys[place] for alias, place in places)


def objects(texts: Iterable[str]) -> Iterator[dict[str, Any]]:
    for text in texts:
        with suppress(*PARSE_ERRORS):
            if isinstance(value := msgspec.json.decode(to_bytes(text)), dict):
                yield value


def holds_names(records: Sequence[dict[str, Any]], key: str) -> bool:
    """A key such as "host" or "name" is not enough: some value must be dotted."""
    values = (record.get(key) for record in records)
    return any("." in str(value) for value in values if isinstance(value, str | list))


def find_wrapped_log(records: Sequence[dict[str, Any]], formats: Sequence[Format]) -> Layout | None:
    for envelope in ENVELOPES:
        text = "\n".join(line for record in records if isinstance(line := record.get(envelope), str))
        for format in formats:
            if format.syntax == "pattern" and re.search(format.signature, text, re.MULTILINE):
                return Layout(format, envelope=envelope)
    return None
