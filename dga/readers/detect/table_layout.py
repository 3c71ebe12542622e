"""Find a table's delimiter, header and first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from dga._util.strings import to_bytes
from dga.errors import Argument, InputError
from dga.readers.detect.logs import signed_formats, wrapped_layout
from dga.readers.detect.records import DOTTED_NAME, generic_tables, marked_formats, table_format, titles_of
from dga.readers.formats import LIST, Formats, formats_named
from dga.readers.layout import Layout, Undecided
from dga.readers.syntax.wrappers import MESSAGE_KEYS
from dga.readers.titles import AMBIGUOUS_NAME_FIELDS, Titles, format_titles

DELIMITERS = ",\t;|"
MAX_LEADING_LINES = 30
ROWS_BELOW_HEADER = 3  # to tell a header from a list's invalid first line
MAX_ROW_LENGTH = 1 << 16
NO_ROW = re.compile(r'[ ",;\t\r]*$|#(?!\d)')  # an empty line or a comment, but not a cell such as #1
LOG_VALUE = re.compile(r"\d:\d\d:\d\d|^\d+(\.\d+){3}$|\w=\S+ \w+=")  # a time, an address or pairs


class Line(NamedTuple):
    number: int
    text: str
    commented: bool = False


def detect_table(
    text: str, formats: Formats, field: str | None, looks_like_list: bool, final: bool
) -> Layout | Undecided | None:
    """Return the layout of a table with a known header or first row, below any comments and captions."""
    lines = list(leading_lines(text))
    for index, line in enumerate(lines[:MAX_LEADING_LINES]):
        # The two commonest delimiters, since a cell's text may hold more of another.
        for delimiter in sorted(allowed_delimiters(formats), key=line.text.count, reverse=True)[:2]:
            row = next(parse_rows([line.text], delimiter), [])
            above = list(parse_rows([each.text for each in lines[:index] if not each.commented], delimiter))
            # A lone word such as "host" is a title only on the first line.
            is_listed = above and LIST in formats and not field and len(row) < 2
            if is_listed or (looks_like_list and (above or line.commented)) or not are_captions(above, row):
                continue
            layout = Layout(LIST, delimiter, (), line.number, len(row), count_captions(lines[:index]))
            joined = "\t".join(" ".join(cell.split()) for cell in row).rstrip("\t")
            for format in formats if not line.commented else ():
                if format.syntax == "table" and format.signature and re.match(format.signature, joined, re.I):
                    return layout._replace(format=format)
            layout = layout._replace(header=tuple(row), first_line=line.number + 1)
            # A log's row may have "url" or "query" as its type.
            if not any(map(LOG_VALUE.search, row)) and (
                found := header_layout(layout, line, text, formats, field, final)
            ):
                return found
    return None


def header_layout(
    layout: Layout, line: Line, text: str, formats: Formats, field: str | None, final: bool
) -> Layout | Undecided | None:
    """Return the layout of a table with this header, or None if it has no title of names or of messages."""
    header, titles = dict.fromkeys(layout.header, ""), Titles(layout.header)
    marked, generic = marked_formats(header, formats), generic_tables(formats)
    names = [title for format in marked + generic for title in titles_of(header, format, "name")]
    is_wrapper = layout.width > 1 and titles.find(MESSAGE_KEYS) and not (field or (names and LIST in formats))
    names += titles.find(AMBIGUOUS_NAME_FIELDS) if generic else []
    names = titles.find([field]) if field and not field.isdecimal() and not marked else names
    if not (names or is_wrapper) or (not field and signed_formats(to_bytes(line.text), formats, "pattern")):
        return None
    below = [each + "\n" for each in text.split("\n")[line.number :] if not NO_ROW.match(each)]
    rows = list(parse_rows(below, layout.delimiter))
    records = [header | dict(zip(layout.header, row, strict=False)) for row in rows or [[]]]
    for record in records if is_wrapper else ():
        if log := wrapped_layout(record, formats, field):
            return layout._replace(
                format=log.format, message_key=log.message_key, message_keys=log.message_keys
            )
    if line.commented and not marked and not (rows and len(rows[0]) == layout.width > 1):
        return None
    has_cells = layout.width < 2 or layout.delimiter in "".join(below[:ROWS_BELOW_HEADER])
    awaits_lookup = is_wrapper and not titles.find(["url"])
    if not final and (awaits_lookup or (not has_cells and len(below) < ROWS_BELOW_HEADER)):
        return Undecided.UNKNOWN
    # A feed with no header may have "domain" as the type of its rows.
    is_type = names and records[0][names[0]] == names[0] and tuple(rows[0]) != layout.header
    if not names or is_type or (rows and not has_cells):
        return None
    if not (format := table_format(records, formats, field, final)):
        return Undecided.UNKNOWN
    # A spreadsheet reads a quote after a space as text, and so splits such cells at the commas inside them.
    if format.marks and rows and 2 * sum(cell.startswith('"') for cell in rows[0]) > len(rows[0]):
        problem = "a spreadsheet has put quotes into this feed's cells, and may have shifted them"
        raise InputError(f"{problem}: use the download")
    return layout._replace(format=format)


def numbered_column_layout(text: str, formats: Formats, column: str, final: bool) -> Layout | Undecided:
    """Return the layout of an unknown table whose names are in a numbered column."""
    lines = [line for line in leading_lines(text) if not line.commented]
    delimiter, width = sniff_shape([line.text for line in lines], allowed_delimiters(formats))
    rows = [next(parse_rows([line.text], delimiter), []) for line in lines]
    names = ["".join(row[int(column) - 1 : int(column)]) if len(row) >= width else "" for row in rows]
    # Until a name shows, the lines may be captions, which say nothing of the table's shape.
    if not (final or len(lines) >= MAX_LEADING_LINES or any(map(DOTTED_NAME.fullmatch, names))):
        return Undecided.UNKNOWN
    format = formats[0] if formats[0].syntax == "table" else formats_named("csv")[0]
    format = format._replace(fields={**format.fields, "name": column})
    for index, (line, row, name) in enumerate(zip(lines, rows, names, strict=True)):
        if len(row) >= width and not (width > 2 and sum(map(bool, row)) < 2):
            layout = Layout(format, delimiter, (), line.number, len(row), count_captions(lines[:index]))
            has_numbers = any(re.fullmatch(r"[\d.:/ -]+", cell) for cell in row)
            is_title = 0 < int(column) <= len(row) and "." not in name and not has_numbers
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
    dotted = [number for number, cell in enumerate(table[-1], 1) if DOTTED_NAME.fullmatch(cell)]
    hint = [", perhaps ", Argument("field"), f" {dotted[0]}"] if dotted else []
    problem = f"no domain column in this table, which starts {format_titles(table[0])}"
    return InputError(f"{problem}: name one with ", Argument("field"), *hint)


def leading_lines(text: str) -> Iterator[Line]:
    """Yield the first non-empty lines, each preceded by its comment line if any, which may be a header."""
    comment, count = None, 0
    for number, line in enumerate(text.split("\n"), 1):
        line = line[:MAX_ROW_LENGTH].rstrip("\r")
        if line.startswith("#") and line.strip('# ",;\t'):
            comment = Line(number, line if line[1] in DELIMITERS else line[1:], commented=True)
        elif line.strip('# ",;\t') and (count := count + 1) <= MAX_LEADING_LINES:
            yield from filter(None, [comment, Line(number, line)])
            comment = None


def are_captions(rows: Sequence[Sequence[str]], first_row: Sequence[str]) -> bool:
    """Return whether the rows above a table's first row are free text, such as a report's heading."""
    return not any(DOTTED_NAME.fullmatch(cell) for row in rows for cell in row) and all(
        sum(map(bool, row)) < max(len(first_row), 2) or " " in "".join(row) for row in rows
    )


def count_captions(lines: Sequence[Line]) -> int:
    """Count the lines of text above a table. Excel's `sep=` line is none."""
    return sum(not (line.commented or line.text.strip('"').startswith("sep=")) for line in lines)


def allowed_delimiters(formats: Formats) -> str:
    return "\t" if [format.name for format in formats] == ["tsv"] else DELIMITERS


def parse_rows(lines: Sequence[str], delimiter: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            yield [cell.strip() for cell in row]


def sniff_shape(lines: Sequence[str], candidates: str) -> tuple[str, int]:
    """Return the delimiter that splits the most lines to the same width, and that width."""
    shapes = Counter((each, len(row)) for each in candidates for row in parse_rows(lines, each))
    wide = [shape for shape in shapes if shape[1] > 1 and 2 * shapes[shape] >= len(lines)]
    return max(wide, key=lambda shape: (shapes[shape], shape[1]), default=(candidates[0], 1))
