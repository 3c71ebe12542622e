"""Read CSV and TSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers.batch import Records
from dga.readers.context import ReadContext, field_argument
from dga.readers.formats import NAME_FIELDS
from dga.readers.layout import Layout
from dga.readers.match import is_in
from dga.readers.rows import Rows, non_empty
from dga.readers.split import bare_names, split_cells, split_lines
from dga.readers.stream import Chunks, check_size, line_blocks
from dga.readers.syntax.quoting import Cells, QuotedRowParser

TITLES = "lines taken for a column's title"


def read_table(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    layout = context.layout
    indices = {key: found[0] for key, found in find_columns(layout.header, context).items()}
    name_column, column_indices = indices["name"], list(indices.values())
    is_list = layout.width == 1 or layout.format.name == "top-list"
    if len(layout.header) == 1 and find_column(layout.header, NAME_FIELDS.split(",")) is None:
        context.skipped.pass_over(TITLES)  # a word such as "host" may be a name too
    for line, (records, columns, widths) in split_rows(chunks, column_indices, context):
        commented = is_in(records, ["#"], as_prefix=True)
        if name_column > 0:  # a whole row may start with a cell such as "#1"
            commented &= widths != len(layout.header)
        ignored = commented | empty_rows(records, columns[0], layout.delimiter)
        if layout.header:  # concatenated files repeat it
            repeats = repeated_headers(records, columns[0], layout, name_column)
            context.skipped.pass_over(TITLES, int(repeats.sum()) if layout.width == 1 else 0)
            ignored |= repeats
        if is_list:
            columns[0] = bare_names(columns[0])
        short = ~ignored & (widths <= name_column)
        context.skipped.add_damaged_records(
            records.take(short), line, f"the row ends before column {name_column + 1}"
        )
        kept = np.flatnonzero(~ignored & ~short)
        yield Rows(
            {attribute: column.take(kept) for attribute, column in zip(indices, columns, strict=True)},
            Records(
                "table",
                records.take(kept),
                np.arange(len(kept)),
                layout.delimiter,
                layout.header,
                widths[kept],
            )
            if context.records
            else None,
        )


def find_columns(header: Sequence[str], context: ReadContext) -> dict[str, list[int]]:
    """Return the columns of each attribute that the table has. A row's first value among them counts."""
    indices: dict[str, list[int]] = {}
    for attribute, aliases in context.fields().items():
        index = find_column(header, aliases)
        if index is None and (attribute == "name" or attribute in context.detail_fields):
            columns = f"the columns are {format_titles(header)}" if header else "the table has no header"
            raise InputError(
                f"no column {aliases[0]!r} ({columns}): give ",
                field_argument(attribute),
                " a column's name or number",
            )
        if index is not None:
            indices[attribute] = [index]
    return indices


def find_column(header: Sequence[str], aliases: Iterable[str]) -> int | None:
    """Return the column index of the first alias, a title or a number from 1, that the header has."""
    titles = [normalise_title(title) for title in header]
    for alias in aliases:
        if alias.isdecimal():
            if int(alias) > 0 and int(alias) <= (len(header) or 1 << 20):
                return int(alias) - 1
        elif alias in header:
            return header.index(alias)
        elif normalise_title(alias) in titles:
            return titles.index(normalise_title(alias))
    return None


@lru_cache(maxsize=1024)  # a Zeek log's columns are found again for each block
def normalise_title(title: str) -> str:
    """Return a title in a form that makes Query Name, query_name and QueryName equal."""
    return re.sub(r"[\s_-]|\[utc\]|\(utc\)", "", title.lower())


def format_titles(titles: Sequence[str]) -> str:
    return ", ".join(repr(title[:40]) for title in titles[:20]) + (" and more" if len(titles) > 20 else "")


def empty_rows(records: StringArray, names: StringArray, delimiter: str) -> NDArray[np.bool_]:
    empty = ~non_empty(names)
    empty[empty] = [not record.strip(f'{delimiter}" ') for record in records.take(empty)]
    return empty


def repeated_headers(
    records: StringArray, names: StringArray, layout: Layout, name_column: int
) -> NDArray[np.bool_]:
    """Return which rows are the header again, and not just a look-up of a name such as "domain"."""
    repeats = is_in(names, [layout.header[name_column]])
    titles = [title.lower() for title in layout.header]
    repeats[repeats] = [
        all(title in row.lower().replace('""', '"') for title in titles) for row in records.take(repeats)
    ]
    return repeats


def split_rows(
    chunks: Chunks, column_indices: list[int], context: ReadContext
) -> Iterator[tuple[int, Cells]]:
    """Yield the cells of each block, with the number of its first line."""
    layout = context.layout
    parser = QuotedRowParser(layout, column_indices, context.skipped)
    partial_row, partial_line = b"", 1  # a quoted cell may run on into the next block
    for line, block in chain(line_blocks(chunks), [(0, b"")]):
        at_end = not block
        if 0 < line < layout.first_line:
            skip = min(layout.first_line - line, block.count(b"\n") + 1)
            line, block = line + skip, b"".join(block.split(b"\n", skip)[skip:])
        if partial_row:
            line, block = partial_line, partial_row + block
        records = split_lines(block, keep_comments=True)
        quoted = layout.format.has_quoting and b'"' in block
        cells = Cells(records, *split_cells(records, ord(layout.delimiter), column_indices, quoted))
        if partial_row or not cells.widths.all():
            cells, partial_row = parser.complete(cells, line, at_end)
            partial_line = line + block.count(b"\n") - partial_row.count(b"\n")
            check_size(len(partial_row), partial_line)
        yield line, cells
