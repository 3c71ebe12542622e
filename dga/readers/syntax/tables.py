"""Read CSV and TSV."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers.batch import Records
from dga.readers.context import ReadContext, field_argument
from dga.readers.formats import generic_fields
from dga.readers.layout import Layout
from dga.readers.match import contains_any, is_in
from dga.readers.rows import Rows, first_non_empty, non_empty
from dga.readers.split import bare_names, split_cells, split_lines
from dga.readers.stream import Chunks, check_size, line_blocks
from dga.readers.syntax.quoting import Cells, QuotedRowParser
from dga.readers.titles import find_column, format_titles, index_of

TITLES = "lines taken for a column's title"


def read_table(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    layout = context.layout
    indices = find_columns(layout.header, context)
    column_indices = [index for found in indices.values() for index in found]
    name_column = column_indices[0]
    is_list = layout.width == 1 or layout.format.name == "top-list"
    if len(layout.header) == 1 and find_column(layout.header, generic_fields("name")) is None:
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
        if layout.width > 1:
            # Another table's header may have as many cells, but has no name among them.
            suspects = records.take(~ignored & (widths == layout.width) & ~contains_any(columns[0], ["."]))
            context.find_other_format(suspects.take(~contains_any(suspects, "0123456789")), line)
            context.find_other_format(records.take(~ignored & (widths != layout.width)), line)
        kept = np.flatnonzero(~ignored & ~short)
        cells = (column.take(kept) for column in columns)
        texts = records.take(kept)
        yield Rows(
            {attribute: first_non_empty(islice(cells, len(found))) for attribute, found in indices.items()},
            Records(
                "table",
                texts,
                np.arange(len(kept)),
                layout.delimiter,
                layout.header,
                widths[kept],
            )
            if context.records
            else None,
            texts,
            line,
        )


def find_columns(header: Sequence[str], context: ReadContext) -> dict[str, list[int]]:
    """Return the columns of each attribute that the table has. A row's first value among them counts."""
    indices, titles = {}, index_of(tuple(header))
    for attribute, fields in context.fields().items():
        found = [
            header.index(title) for title in titles.find(field for field in fields if not field.isdecimal())
        ]
        found += [
            int(field) - 1
            for field in fields
            if field.isdecimal() and 0 < int(field) <= (len(header) or 1 << 20)
        ]
        if found:  # a worse name is never used in place of a missing one
            indices[attribute] = found[:1] if attribute == "name" else found
        elif attribute == "name" or attribute in context.detail_fields:
            columns = f"the columns are {format_titles(header)}" if header else "the table has no header"
            raise InputError(
                f"no column {fields[0]!r} ({columns}): give ",
                field_argument(attribute),
                " a column's name or number",
            )
    return indices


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
    parser = QuotedRowParser(context, column_indices)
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
