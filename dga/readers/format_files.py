"""Read and check a user's description of a format."""

import re
import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import msgspec

from dga.errors import InputError
from dga.readers.converters import CONVERTERS
from dga.readers.formats import ATTRIBUTES, KINDS, REPLY_RULES, Format, all_formats, from_entry

KEY_TYPES = {"extends": str} | {
    key: key_type for key, key_type in Format.__annotations__.items() if key not in ("syntax", "advice")
}


def read_format_file(path: str) -> list[Format]:
    """Return the file's formats: one for each `[[format]]` table, or else one for the whole file."""
    try:
        document = tomllib.loads(Path(path).read_text("utf-8-sig"))
        entries = msgspec.convert(document.get("format") or [document], list[dict[str, Any]])
        return [checked_format({"name": Path(path).stem} | entry) for entry in entries]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except re.error as error:
        raise InputError(f"{path}: {error.pattern!r} is no regular expression: {error}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def checked_format(entry: dict[str, Any]) -> Format:
    check_choices("key", entry, KEY_TYPES)
    for key, value in entry.items():
        try:
            msgspec.convert(value, KEY_TYPES[key])
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from error
    bases = [format for format in all_formats() if format.fields or format.patterns]
    check_choices("format to extend", [entry.get("extends", "csv")], {base.name: None for base in bases})
    format = from_entry(entry)
    if format.syntax in ("table", "json") and not format.fields["name"].isdecimal():
        format = format._replace(syntax="records")

    groups: list[Collection[str]] = [re.compile(pattern.encode()).groupindex for pattern in format.patterns]
    if not all("name" in attributes for attributes in groups or [format.fields]):
        raise ValueError("give fields.name, or patterns that each have a group (?P<name>...)")
    tables = [*groups, format.fields, format.keep, format.drop]
    tables += format.extract, format.search, format.values, format.convert
    check_choices("attribute", (attribute for table in tables for attribute in table), ATTRIBUTES)
    check_choices("kind", [format.kind], KINDS)
    check_choices("rule for replies", [format.replies], REPLY_RULES)
    check_choices("converter", format.convert.values(), CONVERTERS)
    for pattern in format.signature, format.damage_pattern, format.last_line, *format.search.values():
        re.compile(pattern.encode())
    expressions = *format.extract.values(), *format.search.values()
    if not all(re.compile(pattern).groups for pattern in expressions):
        raise ValueError("each expression under extract or search needs a group")
    return format


def check_choices(what: str, given: Iterable[str], choices: Collection[str]) -> None:
    for each in given:
        if each not in choices:
            raise ValueError(f"unknown {what} {each!r}: choose from {', '.join(choices)}")
