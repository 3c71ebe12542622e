"""Find a table's delimiter, header and first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dga.errors import Argument, InputError
from dga.readers.detect.logs import wrapped_layout
from dga.readers.detect.records import DOTTED_NAME, ENOUGH_RECORDS, marked_formats, table_format
from dga.readers.formats import LIST, Format, formats_named, generic_fields
from dga.readers.layout import Layout, Undecided
from dga.readers.syntax.wrappers import MESSAGE_KEYS
from dga.readers.titles import AMBIGUOUS_NAME_FIELDS, Titles, format_titles

DELIMITERS = ",\t;|"
MAX_LEADING_LINES = 30
ROWS_BELOW_HEADER = 3  # to tell a header from a list's invalid first line
MAX_ROW_LENGTH = 1 << 16
LOG_VALUE = re.compile(r"\d:\d\d:\d\d|^\d+(\.\d+){3}$")  # a time or an address
REQUOTED_MESSAGE = (
    "a spreadsheet has put quotes into this feed's cells, and may have shifted them: use the download"
)


class Line(NamedTuple):
    number: int
    text: str
    commented: bool = False


def detect_table(
    text: str, formats: Sequence[Format], field: str | None, looks_like_list: bool, final: bool
) -> Layout | Undecided | None:
    """Return the layout of a table with a known header or first row, below any comments and captions."""
    lines = list(leading_lines(text))
    is_sampled = final or len(lines) > MAX_LEADING_LINES
    for index, line in enumerate(lines[:MAX_LEADING_LINES]):
        if looks_like_list and line.commented:
            continue
        texts = [each.text for each in lines[index + 1 :]]
        # The two commonest delimiters, since a cell's text may hold more of another.
        for delimiter in sorted(allowed_delimiters(formats), key=line.text.count, reverse=True)[:2]:
            row, *below = parse_rows([line.text, *texts[:ROWS_BELOW_HEADER]], delimiter) or [[]]
            above = [parse_row(each.text, delimiter) for each in lines[:index] if not each.commented]
            # A lone word such as "host" is a title only on the first line.
            if above and (looks_like_list or (LIST in formats and not field and len(row) < 2)):
                continue
            if not all(is_caption(each, row) for each in above):
                continue
            layout = Layout(LIST, delimiter, (), line.number, len(row), count_captions(lines[:index]))
            joined = "\t".join(" ".join(cell.split()) for cell in row).rstrip("\t")
            for format in formats if not line.commented else ():
                if format.syntax == "table" and format.signature and re.match(format.signature, joined, re.I):
                    return layout._replace(format=format)
            layout = layout._replace(header=tuple(row), first_line=line.number + 1)
            found = None if field else wrapper_layout(layout, text, formats, final)
            if not found and is_header(row, below, line.commented, formats, field):
                found = confirm_header(layout, texts, formats, field, is_sampled)
            if found:
                return found
    return None


def wrapper_layout(
    layout: Layout, text: str, formats: Sequence[Format], final: bool
) -> Layout | Undecided | None:
    """Return the layout of a table that has a log's lines in one column, and no column of names."""
    titles = Titles(layout.header)
    has_names = titles.find(generic_fields("name")) or marked_formats(
        dict.fromkeys(layout.header, ""), formats
    )
    if layout.width < 2 or not titles.find(MESSAGE_KEYS) or (has_names and LIST in formats):
        return None
    for row in parse_rows(text.splitlines(keepends=True)[layout.first_line - 1 :], layout.delimiter):
        if log := wrapped_layout(dict(zip(layout.header, row, strict=False)), formats):
            return layout._replace(
                format=log.format, message_key=log.message_key, message_keys=log.message_keys
            )
    return None if final or titles.find(["url"]) else Undecided.UNKNOWN


def confirm_header(
    layout: Layout, below: Sequence[str], formats: Sequence[Format], field: str | None, final: bool
) -> Layout | Undecided | None:
    """Check a header against the lines below it. Return None if it is a list's invalid first line."""
    header, delimiter = layout.header, layout.delimiter
    if layout.width > 1 and not any(delimiter in text for text in below[:ROWS_BELOW_HEADER]):
        if not final and len(below) < ROWS_BELOW_HEADER:
            return Undecided.UNKNOWN
        if below:
            return None
    rows = [parse_row(text, delimiter) for text in below] or [[]]  # one by one, as a quote may be stray
    records = [dict.fromkeys(header, "") | dict(zip(header, row, strict=False)) for row in rows]
    if not (format := table_format(records, formats, field, final)):
        return Undecided.UNKNOWN
    if format.marks and is_requoted(rows[0]):
        raise InputError(REQUOTED_MESSAGE)
    return layout._replace(format=format)


def count_captions(lines: Sequence[Line]) -> int:
    """Count the lines of text above a table. Excel's `sep=` line is none."""
    return sum(not (line.commented or line.text.strip('"').startswith("sep=")) for line in lines)


def numbered_column_layout(
    text: str, formats: Sequence[Format], column: str, final: bool
) -> Layout | Undecided:
    """Return the layout of an unknown table whose names are in a numbered column."""
    lines = [line for line in leading_lines(text) if not line.commented]
    delimiter, width = sniff_shape([line.text for line in lines], allowed_delimiters(formats))
    rows = [parse_row(line.text, delimiter) for line in lines]
    names = ["".join(row[int(column) - 1 : int(column)]) for row in rows]
    # Until a name shows, the lines may be captions, which say nothing of the table's shape.
    has_name = any(
        DOTTED_NAME.fullmatch(name) for row, name in zip(rows, names, strict=True) if len(row) == width
    )
    if not (has_name or final or len(lines) > ENOUGH_RECORDS):
        return Undecided.UNKNOWN
    format = formats[0] if formats[0].syntax == "table" else formats_named("csv")[0]
    format = format._replace(fields={**format.fields, "name": column})
    for index, (line, row, name) in enumerate(zip(lines, rows, names, strict=True)):
        if len(row) >= width and not (width > 2 and sum(map(bool, row)) < 2):
            layout = Layout(format, delimiter, (), line.number, len(row), count_captions(lines[:index]))
            is_title = 0 < int(column) <= len(row) and "." not in name and has_no_numbers(row)
            if is_title and (len(row) > 1 or not name.islower()):  # a list may start with "wpad"
                return layout._replace(header=tuple(row), first_line=line.number + 1)
            return layout
    return Layout(format, delimiter, width=width)


def unknown_table_error(lines: Sequence[str]) -> InputError | None:
    """Return the error for a table with no known domain column, or None if the lines are not a table."""
    lines = [line[:MAX_ROW_LENGTH] for line in lines[:MAX_LEADING_LINES]]
    delimiter, width = sniff_shape(lines, DELIMITERS)
    table = [row for row in parse_rows(lines, delimiter) if len(row) == width]
    if width < 2 or len(table) < max(2, 0.7 * len(lines)):
        return None
    dotted = (index for index, cell in enumerate(table[-1]) if re.fullmatch(r"\S+\.\]?[A-Za-z]{2,}\.?", cell))
    index = next(dotted, None)
    hint = [] if index is None else [", perhaps ", Argument("field"), f" {index + 1}"]
    problem = f"no domain column in this table, which starts {format_titles(table[0])}"
    return InputError(f"{problem}: name one with ", Argument("field"), *hint)


def leading_lines(text: str) -> Iterator[Line]:
    """Yield the first non-empty lines, each preceded by its comment line if any, which may be a header."""
    comment, count = None, 0
    for number, line in enumerate(text.split("\n"), 1):
        line = line[:MAX_ROW_LENGTH].rstrip("\r")
        if line.startswith("#"):
            if line.strip('# ",;\t'):
                comment = Line(number, line if line[1] in DELIMITERS else line[1:], commented=True)
        elif line.strip(' ",;\t'):
            yield from filter(None, [comment, Line(number, line)])
            comment = None
            if (count := count + 1) > MAX_LEADING_LINES:
                return


def allowed_delimiters(formats: Sequence[Format]) -> str:
    return "\t" if [format.name for format in formats] == ["tsv"] else DELIMITERS


def parse_rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    try:
        parser = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in parser]
    except csv.Error:
        return []


def parse_row(line: str, delimiter: str) -> list[str]:
    return next(iter(parse_rows([line], delimiter)), [])


def sniff_shape(lines: Sequence[str], candidates: str) -> tuple[str, int]:
    """Return the delimiter that splits the most lines to the same width, and that width."""
    shapes = Counter(
        (delimiter, len(row)) for delimiter in candidates for row in parse_rows(lines, delimiter)
    )
    wide = [shape for shape in shapes if shape[1] > 1 and 2 * shapes[shape] >= len(lines)]
    return max(wide, key=lambda shape: (shapes[shape], shape[1]), default=(candidates[0], 1))


def has_no_numbers(row: Sequence[str]) -> bool:
    """Return whether no cell is a number, a numeric date or an IPv4 address."""
    return not any(re.fullmatch(r"[\d.:/ -]+", cell) for cell in row)


def is_requoted(row: Sequence[str]) -> bool:
    """Return whether a spreadsheet has quoted the row's quoted cells again.

    It reads a quote after a space as text, and so also splits such cells at the commas inside them.
    """
    return 2 * sum(cell.startswith('"') for cell in row) > len(row)


def is_caption(row: Sequence[str], first_row: Sequence[str]) -> bool:
    """Return whether a row above a table's first row is free text, such as a report's heading."""
    if any(DOTTED_NAME.fullmatch(cell) for cell in row):
        return False
    return sum(map(bool, row)) < max(len(first_row), 2) or any(" " in cell for cell in row)


def is_header(
    row: list[str], below: list[list[str]], commented: bool, formats: Sequence[Format], field: str | None
) -> bool:
    """Return whether a row has the title of a column of names, in any of the formats."""
    if any(map(LOG_VALUE.search, row)):  # a log's row may have "url" or "query" as its type
        return False
    marked = marked_formats(dict.fromkeys(row, ""), formats)
    fields = [field for format in marked for field in format.fields["name"].split(",")]
    if any(format.syntax == "table" and not format.signature for format in formats):
        fields += [*generic_fields("name"), *AMBIGUOUS_NAME_FIELDS]
    if not (
        titles := Titles(row).find([field] if field and not field.isdecimal() and not marked else fields)
    ):
        return False
    if commented and not marked:
        return len(row) > 1 and bool(below) and len(below[0]) == len(row)
    # A feed with no header may have "domain" as the type of its rows.
    index = row.index(titles[0])
    return not (below and below[0][index : index + 1] == [row[index]] and below[0] != row)
