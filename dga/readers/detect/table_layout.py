"""Find a table's delimiter, header and first row."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dga.errors import Argument, InputError
from dga.readers.formats import AMBIGUOUS_NAME_FIELDS, CSV, NAME_FIELDS, Format
from dga.readers.layout import Layout, Undecided
from dga.readers.syntax.tables import find_column, format_titles

DELIMITERS = ",\t;|"
MAX_LEADING_LINES = 30
FEW_LINES = 20
ROWS_BELOW_HEADER = 3  # to tell a header from a list's invalid first line
MAX_ROW_LENGTH = 1 << 16
REQUOTED_MESSAGE = (
    "a spreadsheet has put quotes into this feed's cells, and may have shifted them: use the download"
)

# Loose on purpose: these only tell lists from other text. The name parser validates each name.
NAME = re.compile(r"\s*[\w*.][\w*.:/@%?=&+~#()\[\]-]*+\s*(#.*)?")
DOTTED_NAME = re.compile(r"(?=\s*+\S*?\.\]?[^\W\d])" + NAME.pattern)


class Line(NamedTuple):
    number: int
    text: str
    commented: bool = False


def detect_table(
    text: str, formats: Sequence[Format], field: str | None, looks_like_list: bool, final: bool
) -> Layout | Undecided | None:
    """Return the layout of a table with a known header or first row, below any comments and captions."""
    formats = [format for format in formats if format.syntax == "table"]
    may_be_list = not field and len(formats) > 1 and CSV in formats
    lines = list(leading_lines(text))
    final = final or len(lines) > MAX_LEADING_LINES
    for index, line in enumerate(lines[:MAX_LEADING_LINES]):
        if looks_like_list and line.commented:
            continue
        texts = [each.text for each in lines[index + 1 :]]
        # The two commonest delimiters, since a cell's text may hold more of another.
        for delimiter in sorted(allowed_delimiters(formats), key=line.text.count, reverse=True)[:2]:
            row, *below = parse_rows([line.text, *texts[:ROWS_BELOW_HEADER]], delimiter) or [[]]
            above = [parse_row(each.text, delimiter) for each in lines[:index] if not each.commented]
            # A lone word such as "host" is a title only on the first line.
            if above and (looks_like_list or (may_be_list and len(row) < 2)):
                continue
            if not all(is_caption(each, row) for each in above):
                continue
            layout = Layout(CSV, delimiter, (), line.number, len(row), count_captions(lines[:index]))
            joined = "\t".join(" ".join(cell.split()) for cell in row).rstrip("\t")
            for format in formats:
                if not re.match(format.signature, joined, re.IGNORECASE):
                    continue
                if is_header(row, below, line.commented, format, field):
                    layout = layout._replace(format=format, header=tuple(row), first_line=line.number + 1)
                    if confirmed := confirm_header(layout, texts, field, final):
                        return confirmed
                elif headerless_column(format) and not line.commented:
                    return layout._replace(format=format)
    return None


def confirm_header(
    layout: Layout, below: Sequence[str], field: str | None, final: bool
) -> Layout | Undecided | None:
    """Check a header against the lines below it. Return None if it is a list's invalid first line."""
    format, delimiter = layout.format, layout.delimiter
    if layout.width > 1 and not any(delimiter in text for text in below[:ROWS_BELOW_HEADER]):
        if not final and len(below) < ROWS_BELOW_HEADER:
            return Undecided.UNKNOWN
        if below and not format.signature:
            return None
    rows = [parse_row(text, delimiter) for text in below]  # one by one, as a quote may be stray
    if format.signature and rows and is_requoted(rows[0]):
        raise InputError(REQUOTED_MESSAGE)
    if field:
        return layout
    samples = [dict(zip(layout.header, row, strict=False)) for row in rows]
    chosen = with_name_field(format, layout.header, samples, final or len(rows) >= FEW_LINES)
    return layout._replace(format=chosen) if chosen else Undecided.UNKNOWN


def count_captions(lines: Sequence[Line]) -> int:
    """Count the lines of text above a table. Excel's `sep=` line is none."""
    return sum(not (line.commented or line.text.strip('"').startswith("sep=")) for line in lines)


def with_name_field(
    format: Format, titles: Sequence[str], samples: Sequence[Mapping[str, Any]], final: bool
) -> Format | None:
    """If a generic format has only ambiguous titles, such as "host", pick the one that holds domain names.

    Return None if that takes more samples, unless these are `final`.
    """
    if format.signature or find_column(titles, NAME_FIELDS.split(",")) is not None:
        return format
    columns = {
        alias: [str(sample[titles[index]]) for sample in samples if sample.get(titles[index])]
        for alias in AMBIGUOUS_NAME_FIELDS.split(",")
        if (index := find_column(titles, [alias])) is not None
    }
    candidates = {
        alias for alias, values in columns.items() if fraction_matching(values, DOTTED_NAME.fullmatch) >= 0.5
    }
    if fraction_matching(columns.get("url", []), lambda url: "://" in url) >= 0.5:
        candidates = {"url"}  # it holds the requested host, whatever the other columns are
    elif len(columns) > 1 and not final:
        return None
    if len(candidates) > 1:
        raise InputError(
            f"any of {format_titles(sorted(candidates))} may hold the names: choose one with ",
            Argument("field"),
        )
    return format._replace(fields={**format.fields, "name": candidates.pop()}) if candidates else format


def fraction_matching(texts: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(text)) for text in texts) / max(len(texts), 1)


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
    if not (has_name or final or len(lines) > FEW_LINES):
        return Undecided.UNKNOWN
    format = formats[0] if formats[0].syntax == "table" else CSV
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


def headerless_column(format: Format) -> str | None:
    """Return the number of the name column in a file with no header, or None if the format needs one."""
    column = format.fields["name"].rpartition(",")[2]
    return column if column.isdecimal() else None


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
    row: list[str], below: list[list[str]], commented: bool, format: Format, field: str | None
) -> bool:
    generic = not format.signature
    aliases = [field] if generic and field and not field.isdecimal() else format.fields["name"].split(",")
    index = find_column(row, [alias for alias in aliases if not alias.isdecimal()])
    if index is None or not generic:
        return index is not None
    if commented:
        return len(row) > 1 and bool(below) and len(below[0]) == len(row)
    # A feed with no header may have "domain" as the type of its rows.
    return not (below and below[0][index : index + 1] == [row[index]] and below[0] != row)
