"""The terms in which an input format is described. `formats.toml` describes ours, and docs/formats.md how."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from dga.errors import InputError

KINDS = ("log", "table", "dga feed", "threat feed", "blocklist", "top list", "list of scores")
# What a field may hold. The last four are only ever compared with values that the format gives.
ATTRIBUTES = (
    *("name", "family", "client", "port", "peer", "peer_port", "server", "time", "date", "serial"),
    *("rcode", "qtype", "possible_qtype", "possible_type", "answers", "addresses", "aaaa", "ttl", "summary"),
    *("type", "blocked", "reply_blocked", "event"),
)
LINE_SYNTAXES = ("pattern", "pairs", "json in text")  # a record is a line, and may start with its time
REPLY_RULES = ("paired", "inferred", "marked", "repeat", "no client", "reversed")
EPOCH_FIELDS = "epoch,epoch_time,time_epoch,unix_time,unixtime,unix_timestamp"
MISP_INDEX_ENTRIES = "events with no attributes"


class Format(NamedTuple):
    """How to recognise a format, and where its records keep each of `ATTRIBUTES`.

    A field is a place in a record: a column's title or number, a JSON path, or the key of a key=value pair.
    In a list of values, letter case is ignored, and a final `*` stands for any further text.
    """

    name: str
    kind: str = "log"
    # A key of `syntax.PARSERS`, or "lines" for a plain list. "records" are read from any syntax that names
    # its fields, and recognition puts the one that it finds here.
    syntax: str = "records"
    marks: Sequence[str] = ()  # fields that a record must all have: see `detect.records.has_mark`
    signature: str = ""  # a regular expression for a line, a document, or a table's first row joined by tabs
    fields: Mapping[str, str] = {}  # attribute -> comma-separated fields; the first with a value counts
    patterns: Sequence[str] = ()  # each matches a kind of line, with a named group for each attribute
    last_line: str = ""  # if records have several lines, a regular expression for the start of their last
    damage_pattern: str = "(?!)"  # a line that matches this but none of `patterns` is damaged
    keep: Mapping[str, Sequence[str]] = {}  # attribute -> values; records with other values are passed over
    drop: Mapping[str, Sequence[str]] = {}  # the reverse
    extract: Mapping[str, str] = {}  # attribute -> a regular expression whose first group is the value
    search: Mapping[str, str] = {}  # the same in a line of pairs, for an attribute that no key gives
    values: Mapping[str, Mapping[str, Sequence[str]]] = {}  # attribute -> our value -> the format's
    convert: Mapping[str, str] = {}  # attribute -> a key of `converters.CONVERTERS`
    blocked: Sequence[str] = ("block*", "true", "den*", "drop*", "sinkhole*", "reject*", "prevent*")
    queries: Sequence[str] = ()  # the values of "type" in a query; the other records are replies
    replies: str = "paired"  # when a reply repeats a query: see `replies.py`
    lists_answers: bool = False  # if so, NOERROR with no answer does not count as resolved
    has_quoting: bool = True  # whether a table's cells may be quoted
    no_name_reason: str = "records with no name"  # their key in `Reader.passed_over`
    # A key of `Reader.passed_over` -> what to tell the user if such records are all that an input has.
    advice: Mapping[str, str] = {}


Formats = Sequence[Format]
LIST = Format("list", "list", "lines")


def from_entry(entry: dict[str, Any]) -> Format:
    """Return the format of a TOML table. It starts from our first format of the name that it `extends`."""
    entry, format = dict(entry), Format("")
    if base := entry.pop("extends", None):
        first = next(each for each in format_table()["format"] if each["name"] == base)
        format = from_entry(first)._replace(signature="", marks=())
    elif "patterns" in entry:
        format = format._replace(syntax="pattern", blocked=("*",), no_name_reason="other log lines")
    if entry.get("fields", {}).get("name", "").isdecimal():
        format = format._replace(syntax="table")
    tables = {key: getattr(format, key) | value for key, value in entry.items() if isinstance(value, dict)}
    return format._replace(**entry | tables)


@cache
def format_table() -> dict[str, Any]:
    import tomllib  # a plain list is read without it

    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@cache
def all_formats() -> tuple[Format, ...]:
    """Return our formats. Of those that fit an input, the first counts."""
    return LIST, *map(from_entry, format_table()["format"])


def format_names() -> list[str]:
    return list(dict.fromkeys(format.name for format in all_formats()))


def generic_fields(attribute: str) -> list[str]:
    """Return the titles under which any table may hold an attribute."""
    return formats_named("csv")[0].fields[attribute].split(",")


def formats_named(name: str | None) -> list[Format]:
    """Return all formats, or those with this name, or those that a TOML file of this name describes."""
    if name == LIST.name:  # spares reading the table of formats
        return [LIST]
    if name and name.lower().endswith(".toml"):
        from dga.readers.format_files import read_format_file

        return read_format_file(name)
    if formats := [format for format in all_formats() if name in (None, format.name)]:
        return formats
    raise InputError(
        f"unknown input format {name!r}: choose from {', '.join(format_names())}, or a .toml file"
    )
