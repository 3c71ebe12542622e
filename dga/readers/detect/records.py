"""Recognise a format by the fields of its records, whichever syntax they come in."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dga.errors import Argument, InputError
from dga.readers.formats import LIST, Format, Formats, formats_named
from dga.readers.layout import Layout
from dga.readers.titles import AMBIGUOUS_NAME_FIELDS, Titles, find_titles, format_titles

Record = Mapping[str, Any]  # values by title

ENOUGH_RECORDS = 20
# Loose on purpose: these only tell lists from other text. The name parser validates each name.
NAME = re.compile(r"\s*[\w*.][\w*.:/@%?=&+~#()\[\]-]*+\s*(#.*)?")
DOTTED_NAME = re.compile(r"(?=\s*+\S*?\.\]?[^\W\d])" + NAME.pattern)
QUERY_TITLE = re.compile(r"(?i)(query|qname|question|(query|question|qry).?name|rrname)$")


def marked_formats(record: Record, formats: Formats) -> list[Format]:
    """Return the record formats whose marks the record has. A format that the user chose needs none."""
    titles, candidates = tuple(record), [format for format in formats if format.syntax == "records"]
    marked = [each for each in candidates if all(has_mark(mark, record, titles) for mark in each.marks)]
    return marked if LIST in formats else marked or candidates


def has_mark(mark: str, record: Record, titles: tuple[str, ...]) -> bool:
    """A mark is comma-separated alternatives, each `field` or `field=start of its value`. `!` negates it."""
    return mark.startswith("!") != any(
        str(record[title]).removeprefix("['").startswith(start)
        for field, _, start in (each.partition("=") for each in mark.removeprefix("!").split(","))
        for title in find_titles(titles, field)
    )


def generic_tables(formats: Formats) -> list[Format]:
    return [format for format in formats if format.syntax == "table" and not format.signature]


def titles_of(record: Record, format: Format, *attributes: str) -> tuple[str, ...]:
    """Return the titles under which a record of this format has the attributes."""
    return find_titles(tuple(record), ",".join(format.fields.get(each, "") for each in attributes))


def record_layout(
    record: Record, syntax: str, formats: Formats, field: str | None, generic: Formats = ()
) -> Layout | None:
    """Return the layout of the first marked format, or else `generic` one, in which the record has a name."""
    marked = marked_formats(record, formats)
    found = [each for each in marked if field or any(map(record.get, titles_of(record, each, "name")))]
    for format in () if marked and LIST in formats else generic:
        # Any program's message may have a "domain", so that counts only in a record of a look-up.
        is_lookup = field or titles_of(record, format, "client", "rcode", "qtype") or format.signature
        for title in (find_titles(tuple(record), field) if field else titles_of(record, format, "name"))[:1]:
            if DOTTED_NAME.fullmatch(str(record[title])) and (is_lookup or QUERY_TITLE.search(title)):
                found.append(format)
    return Layout(found[0]._replace(syntax=syntax), header=tuple(record)) if found else None


def table_format(rows: Sequence[Record], formats: Formats, field: str | None, final: bool) -> Format | None:
    """Return the format of a table's rows, or None if that takes more of them. Each has all the titles."""
    generic, csv = generic_tables(formats), formats_named("csv")[0]
    # The rows with no name are of other types, and may lack the format's marks.
    names = titles_of(rows[0], csv, "name")[:1]
    row = next((row for row in rows if all(map(row.get, names))), rows[0])
    for format in marked_formats(row, formats):
        if field or not generic or titles_of(row, format, "name"):
            # An export may have renamed some columns.
            details = ("client", "time", "date", "rcode", "qtype") if format.kind == "log" else ()
            lacking = {each: csv.fields[each] for each in details if not titles_of(row, format, each)}
            format = format._replace(syntax="table", fields={**format.fields, **lacking})
            return format if final or all(map(row.get, names)) else None
    return with_name_field([*generic, csv][0], rows, field, final)


def columns_format(
    titles: Sequence[str], rows: Sequence[Sequence[str]], input_format: str | None, field: str | None
) -> Format:
    """Return the format of a table with no text, such as Parquet, from its titles and some rows as text."""
    samples = [dict(zip(titles, row, strict=True)) for row in rows or [[""] * len(titles)]]
    format = table_format(samples, formats_named(input_format), field, final=True)
    if not (format and (field or titles_of(samples[0], format, "name"))):
        raise InputError(f"no domain column among {format_titles(titles)}: name one with ", Argument("field"))
    return with_field(format, field)


def with_name_field(
    format: Format, records: Sequence[Record], field: str | None, final: bool
) -> Format | None:
    """Return a generic format with the field that holds these records' names, or None if that takes more."""
    titles = dict.fromkeys(title for record in records for title in record)
    columns = {title: [str(each[title]) for each in records if each.get(title)] for title in titles}
    dotted = [title for title in columns if fraction_matching(columns[title], DOTTED_NAME.fullmatch) >= 0.5]
    is_settled, best = final or len(records) >= ENOUGH_RECORDS, titles_of(columns, format, "name")[:1]
    # "Domain" is often the Windows domain, which has no dot.
    if field or (best and (not dotted or not columns[best[0]] or "." in "".join(columns[best[0]]))):
        return format
    candidates = [*best, *dotted]
    if not best:
        found = Titles(title for title in columns if "." not in title).find(AMBIGUOUS_NAME_FIELDS)
        # A whole URL holds the requested host, whatever the other columns are.
        urls = [title for title in Titles(found).find(["url"]) if "://" in "".join(columns[title][:1])]
        candidates = urls or [title for title in found if title in dotted] or found[:1]
        is_settled |= len(found) < 2 or bool(urls)
    if is_settled and len(candidates) > 1:
        problem = f"any of {format_titles(candidates)} may hold the names: choose one with "
        raise InputError(problem, Argument("field"))
    name = ",".join([format.fields["name"], *candidates])
    return format._replace(fields={**format.fields, "name": name}) if is_settled else None


def with_field(format: Format, field: str | None) -> Format:
    """Return the format with its names taken from the user's `field`, if there is one."""
    if not field or (format is LIST and field == "1"):
        return format
    if not format.fields:
        problem = f" {field} needs a table or JSON records, and this is {format.name} input"
        raise InputError(Argument("field"), problem)
    if not titles_of({field: ""}, format, "name"):  # filters and converters suit only the format's own
        queries = format.queries if format.replies == "inferred" else ()
        format = format._replace(keep={}, drop={}, queries=queries, convert={}, extract={})
    return format._replace(fields={**format.fields, "name": field})


def fraction_matching(texts: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(text)) for text in texts) / max(len(texts), 1)
