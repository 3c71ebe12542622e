"""Find a table's delimiter, header and first row."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dga.errors import Argument, InputError
from dga.readers.formats import CSV, PLAIN_NAMES, VAGUE_NAMES, Format
from dga.readers.rows import Layout
from dga.readers.syntax.tables import find_column, listed

DELIMITERS = ",\t;|"
MAX_TITLES = 30
MAX_ROW_LENGTH = 1 << 16
REQUOTED = "a spreadsheet has put quotes into this feed's cells, and may have shifted them: use the download"

# Loose on purpose: these tell lists from other text, and the name parser judges each name.
NAME = re.compile(r"\s*[\w*.][\w*.:/@%?=&+~#()\[\]-]*+\s*(#.*)?")
DOTTED_NAME = re.compile(r"(?=\s*+\S*?\.\]?[^\W\d])" + NAME.pattern)


class Line(NamedTuple):
    number: int
    text: str
    commented: bool = False


def find_table(text: str, formats: Sequence[Format], field: str | None, one_column: bool) -> Layout | None:
    """Look for a known header, or a known first row, below any comments and titles."""
    formats = [format for format in formats if format.syntax == "table"]
    lines = list(opening_lines(text))
    for place, line in enumerate(lines[:MAX_TITLES]):
        if one_column and line.commented:
            continue
        for delimiter in sorted(delimiters(formats), key=line.text.count, reverse=True)[:2]:
            row, *below = rows([line.text for line in lines[place : place + 4]], delimiter) or [[]]
            titles = [cells(title.text, delimiter) for title in lines[:place] if not title.commented]
            if (one_column and (titles or len(row) > 1)) or not all(is_title(title, row) for title in titles):
                continue
            joined = "\t".join(" ".join(cell.split()) for cell in row).rstrip("\t")
            for format in formats:
                if not re.match(format.signature, joined, re.IGNORECASE):
                    continue
                if is_header(row, below, line.commented, format, field):
                    if format.signature and below and is_requoted(below[0]):
                        raise InputError(REQUOTED)
                    body = rows([each.text for each in lines[place + 1 :]], delimiter)
                    samples = [dict(zip(row, cells, strict=False)) for cells in body]
                    format = format if field else with_name_field(format, row, samples)
                    return Layout(format, delimiter, tuple(row), line.number + 1)
                if numbered_column(format) and not line.commented:
                    return Layout(format, delimiter, (), line.number)
    return None


def with_name_field(format: Format, titles: Sequence[str], samples: Sequence[Mapping[str, Any]]) -> Format:
    """Where a generic table has only vague titles, take the one whose values are domain names."""
    if format.signature or find_column(titles, PLAIN_NAMES.split(",")) is not None:
        return format
    columns = {
        alias: [str(sample[titles[place]]) for sample in samples if sample.get(titles[place])]
        for alias in VAGUE_NAMES.split(",")
        if (place := find_column(titles, [alias])) is not None
    }
    fitting = {alias for alias, values in columns.items() if share(values, DOTTED_NAME.fullmatch) >= 0.5}
    if share(columns.get("url", []), lambda url: "://" in url) >= 0.5:
        fitting = {"url"}  # it holds the host that was asked for, whatever the other columns are
    if len(fitting) > 1:
        raise InputError(
            f"any of {listed(sorted(fitting))} may hold the names: choose one with ", Argument("field")
        )
    return format._replace(fields={**format.fields, "name": fitting.pop()}) if fitting else format


def share(texts: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(text)) for text in texts) / max(len(texts), 1)


def guess_table(text: str, formats: Sequence[Format], column: str) -> Layout:
    """Lay out an unknown table whose names are in a numbered column."""
    lines = [line for line in opening_lines(text) if not line.commented]
    delimiter, width = shape([line.text for line in lines], delimiters(formats))
    format = formats[0] if formats[0].syntax == "table" else CSV
    format = format._replace(fields={**format.fields, "name": column})
    for line in lines:
        row = cells(line.text, delimiter)
        if len(row) >= width and not (width > 2 and sum(map(bool, row)) < 2):
            if 0 < int(column) <= len(row) and "." not in row[int(column) - 1] and is_wording(row):
                return Layout(format, delimiter, tuple(row), line.number + 1)
            return Layout(format, delimiter, (), line.number)
    return Layout(format, delimiter)


def unknown_table_error(lines: Sequence[str]) -> InputError | None:
    """Return the error for a table with no known domain column, or None if the lines are not a table."""
    lines = [line[:MAX_ROW_LENGTH] for line in lines[:MAX_TITLES]]
    delimiter, width = shape(lines, DELIMITERS)
    table = [row for row in rows(lines, delimiter) if len(row) == width]
    if width < 2 or len(table) < max(2, 0.7 * len(lines)):
        return None
    dotted = (place for place, cell in enumerate(table[-1]) if re.fullmatch(r"\S+\.\]?[A-Za-z]{2,}\.?", cell))
    place = next(dotted, None)
    hint = [] if place is None else [", perhaps ", Argument("field"), f" {place + 1}"]
    problem = f"no domain column in this table, which starts {listed(table[0])}"
    return InputError(f"{problem}: name one with ", Argument("field"), *hint)


def opening_lines(text: str) -> Iterator[Line]:
    """Yield the first lines that hold something. A comment just above one may be the header."""
    comment, count = None, 0
    for number, line in enumerate(text.split("\n"), 1):
        line = line[:MAX_ROW_LENGTH].rstrip("\r")
        if line.startswith("#"):
            if line.strip('# ",;\t'):
                comment = Line(number, line if line[1] in DELIMITERS else line[1:], commented=True)
        elif line.strip(' ",;\t'):
            yield from filter(None, [comment, Line(number, line)])
            comment = None
            if (count := count + 1) > MAX_TITLES:
                return


def numbered_column(format: Format) -> str | None:
    """Return the column that holds the names when the format comes without a header, if it ever does."""
    column = format.fields["name"].rpartition(",")[2]
    return column if column.isdecimal() else None


def delimiters(formats: Sequence[Format]) -> str:
    return "\t" if [format.name for format in formats] == ["tsv"] else DELIMITERS


def rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    try:
        parser = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in parser]
    except csv.Error:
        return []


def cells(line: str, delimiter: str) -> list[str]:
    return next(iter(rows([line], delimiter)), [])


def shape(lines: Sequence[str], candidates: str) -> tuple[str, int]:
    """Return the delimiter that cuts the most lines to one width, and that width."""
    shapes = Counter((delimiter, len(row)) for delimiter in candidates for row in rows(lines, delimiter))
    wide = [shape for shape in shapes if shape[1] > 1 and 2 * shapes[shape] >= len(lines)]
    return max(wide, key=lambda shape: (shapes[shape], shape[1]), default=(candidates[0], 1))


def is_wording(row: Sequence[str]) -> bool:
    """Tell whether no cell is a number or an address."""
    return not any(re.fullmatch(r"[\d.:/ -]+", cell) for cell in row)


def is_requoted(row: Sequence[str]) -> bool:
    """A spreadsheet takes a quote after a space for text, and then parts cells at the commas inside it."""
    return 2 * sum(cell.startswith('"') for cell in row) > len(row)


def is_title(title: Sequence[str], first_row: Sequence[str]) -> bool:
    if any(DOTTED_NAME.fullmatch(cell) for cell in title):
        return False
    return sum(map(bool, title)) < max(len(first_row), 2) or any(" " in cell for cell in title)


def is_header(
    row: list[str], below: list[list[str]], commented: bool, format: Format, field: str | None
) -> bool:
    generic = not format.signature
    aliases = [field] if generic and field and not field.isdecimal() else format.fields["name"].split(",")
    place = find_column(row, [alias for alias in aliases if not alias.isdecimal()])
    if place is None or not generic:
        return place is not None
    if commented:
        return len(row) > 1 and bool(below) and len(below[0]) == len(row)
    if len(row) > 1 and below and all(len(cells) == 1 for cells in below):  # the bad first line of a list
        return False
    # A feed with no header may have "domain" as the type of its rows.
    return not (below and below[0][place : place + 1] == [row[place]] and below[0] != row)
