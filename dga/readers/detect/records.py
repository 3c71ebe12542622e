"""Recognise a format by the fields of its records, whichever syntax they come in."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dga.errors import Argument, InputError
from dga.readers.formats import LIST, Format, formats_named
from dga.readers.titles import AMBIGUOUS_NAME_FIELDS, Titles, format_titles

Record = Mapping[str, Any]  # values by title

ENOUGH_RECORDS = 20
# Loose on purpose: these only tell lists from other text. The name parser validates each name.
NAME = re.compile(r"\s*[\w*.][\w*.:/@%?=&+~#()\[\]-]*+\s*(#.*)?")
DOTTED_NAME = re.compile(r"(?=\s*+\S*?\.\]?[^\W\d])" + NAME.pattern)


def marked_formats(record: Record, formats: Sequence[Format]) -> list[Format]:
    """Return the record formats whose marks the record has. A format that the user chose needs none."""
    titles, candidates = Titles(record), [format for format in formats if format.syntax == "records"]
    marked = [each for each in candidates if all(has_mark(mark, record, titles) for mark in each.marks)]
    return marked if LIST in formats else marked or candidates


def has_mark(mark: str, record: Record, titles: Titles) -> bool:
    """A mark is comma-separated alternatives, each `field` or `field=start of its value`. `!` negates it."""
    return mark.startswith("!") != any(
        str(record[title]).removeprefix("['").startswith(start)
        for field, _, start in (each.partition("=") for each in mark.removeprefix("!").split(","))
        for title in titles.find([field])
    )


def name_titles(format: Format, record: Record) -> list[str]:
    return Titles(record).find(format.fields["name"].split(","))


def table_format(
    rows: Sequence[Record], formats: Sequence[Format], field: str | None, final: bool
) -> Format | None:
    """Return the format of a table's rows, or None if that takes more of them. Each has all the titles."""
    generic = next((each for each in formats if each.syntax == "table" and not each.signature), None)
    for format in marked_formats(rows[0], formats):
        if field or not generic or name_titles(format, rows[0]):
            # An export may have renamed some columns.
            titles, usual = Titles(rows[0]), formats_named("csv")[0].fields if format.kind == "log" else {}
            lacking = {
                attribute: usual[attribute]
                for attribute in usual.keys() & {"client", "time", "rcode", "qtype"}
                if not titles.find(format.fields.get(attribute, "").split(","))
            }
            return format._replace(syntax="table", fields={**format.fields, **lacking})
    generic = generic or formats_named("csv")[0]
    return generic if field else with_name_field(generic, rows, final or len(rows) >= ENOUGH_RECORDS)


def columns_format(
    titles: Sequence[str], rows: Sequence[Sequence[str]], input_format: str | None, field: str | None
) -> Format:
    """Return the format of a table with no text, such as Parquet, from its titles and some rows as text."""
    samples = [dict(zip(titles, row, strict=True)) for row in rows or [[""] * len(titles)]]
    format = table_format(samples, formats_named(input_format), field, final=True)
    assert format
    if not (field or name_titles(format, samples[0])):
        raise InputError(f"no domain column among {format_titles(titles)}: name one with ", Argument("field"))
    return with_field(format, field) if field else format


def with_name_field(format: Format, records: Sequence[Record], final: bool) -> Format | None:
    """Return a generic format with the field that holds these records' names, or None if that takes more."""
    columns: dict[str, list[str]] = {}
    for record in records:
        for title, value in record.items():
            columns.setdefault(title, []).extend([str(value)] * bool(value))
    dotted = [
        title for title, values in columns.items() if fraction_matching(values, DOTTED_NAME.fullmatch) >= 0.5
    ]
    fields = format.fields["name"].split(",")
    if titles := Titles(columns).find(fields):
        # "Domain" is often the Windows domain.
        if not (dotted and columns[titles[0]]) or "." in "".join(columns[titles[0]]):
            return format
        candidates, is_settled = [titles[0], *dotted], final
    else:
        titles = Titles(title for title in columns if "." not in title).find(AMBIGUOUS_NAME_FIELDS)
        # A whole URL holds the requested host, whatever the other columns are.
        urls = [title for title in Titles(titles).find(["url"]) if "://" in "".join(columns[title][:1])]
        candidates = urls or [title for title in titles if title in dotted] or titles[:1]
        is_settled = final or len(titles) < 2 or bool(urls)
    if is_settled and len(candidates) > 1:
        problem = f"any of {format_titles(candidates)} may hold the names: choose one with "
        raise InputError(problem, Argument("field"))
    name = ",".join([*fields, *candidates])
    return format._replace(fields={**format.fields, "name": name}) if is_settled else None


def with_field(format: Format, field: str) -> Format:
    """Return the format with its names taken from the user's `field`."""
    if format is LIST and field == "1":
        return format
    if not format.fields:
        raise InputError(
            Argument("field"), f" {field} needs a table or JSON records, and this is {format.name} input"
        )
    if field not in format.fields["name"].split(","):  # filters and converters suit only the format's own
        format = format._replace(keep={}, drop={}, queries=(), convert={}, extract={})
    return format._replace(fields={**format.fields, "name": field})


def fraction_matching(texts: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(text)) for text in texts) / max(len(texts), 1)
