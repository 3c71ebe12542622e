"""Turn blocks of titled columns into batches, through the same formats as CSV and JSON."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers.assemble import assemble
from dga.readers.batch import Batch, ParquetRows, Records
from dga.readers.context import ReadContext
from dga.readers.match import blank_where, is_in
from dga.readers.rows import Rows, first_non_empty, non_empty, without_echoes
from dga.readers.syntax.tables import find_columns

BLOCK_ROWS = 1 << 14
SAMPLE_ROWS = 1000  # in which the keys of maps and dictionaries are looked for
RECOGNITION_ROWS = 100
ZEEK_PLACEHOLDERS = ("-", "(empty)")  # they remain in a table that was loaded from Zeek's TSV


class Column(NamedTuple):
    """The values under one title, as text. A null is empty."""

    title: str
    values: StringArray
    rows: NDArray[np.intp] | None = None  # if the values come from lists, the row of each, in ascending order

    def cells(self, size: int, joined: bool) -> StringArray:
        """Return the first value of each of `size` rows or, if `joined`, all with line feeds between them."""
        if self.rows is None:
            return self.values
        has_text = non_empty(self.values)
        values, rows = self.values.take(has_text), self.rows[has_text]
        first, last = np.diff(rows, prepend=-1) > 0, np.diff(rows, append=size) > 0
        spans = np.zeros((size, 2), np.int64)
        if not joined or first.all():
            spans[rows[first]] = values.spans[first]
            return StringArray(values.data, spans)
        packed = StringArray.join([values])
        data = np.insert(np.frombuffer(packed.data, np.uint8), packed.spans[:, 1], ord("\n"))
        shifted = packed.spans + np.arange(len(rows))[:, None]
        spans[rows[first]] = np.column_stack([shifted[first, 0], shifted[last, 1]])
        return StringArray(data.tobytes(), spans)


class Block(NamedTuple):
    """Some rows of a table. A title may have several columns, or none if these rows lack a map's key."""

    size: int
    columns: list[Column]
    parquet: ParquetRows | None = None  # for `Reader(records=True)`

    def text_rows(self, count: int, start: int = 0) -> list[tuple[str, ...]]:
        """Return some rows, with a cell for each column."""
        rows = slice(start, start + count)
        return list(zip(*(each.cells(self.size, True).take(rows) for each in self.columns), strict=True))


def read_blocks(
    samples: Iterable[Block],
    read: Callable[[Collection[str], ReadContext], Iterator[Block]],
    context: ReadContext,
    time_title: str | None = None,
) -> Iterator[Batch]:
    """Yield a table's batches.

    `samples` have all the columns, from the first row on, and are read until one has a name. `read` yields
    the blocks with the titles it is given. `time_title` is that of the time, if the table says so.
    """
    assert context.origin
    recognise = context.origin.recognise
    for sample in samples:
        titles = [column.title for column in sample.columns]
        context = recognise(titles, sample.text_rows(RECOGNITION_ROWS))
        names = sample.columns[find_columns(titles, context)["name"][0]].cells(sample.size, False)
        if (has_name := non_empty(names)).any():
            if not has_name[0]:  # the rows before it are of other types, and may lack the format's marks
                context = recognise(titles, sample.text_rows(RECOGNITION_ROWS, int(has_name.argmax())))
            break
    found = {
        key: [titles[index] for index in indices] for key, indices in find_columns(titles, context).items()
    }
    if time_title and context.needs("time") and "time" not in context.detail_fields:
        found["time"] = [time_title]
    blocks = read({title for candidates in found.values() for title in candidates}, context)
    return assemble((rows_of(block, found, context) for block in blocks), context)


def is_wanted(title: str, wanted: Collection[str] | None) -> bool:
    """Return whether a column, or one nested in it, is among the `wanted` titles. None stands for all."""
    return wanted is None or any(each == title or each.startswith(f"{title}.") for each in wanted)


def rows_of(block: Block, found: Mapping[str, Sequence[str]], context: ReadContext) -> Rows:
    """Return a row for each name, with the first value that its record has for each attribute."""
    blank = StringArray(b"", np.zeros((block.size, 2), np.int64))
    columns, record_indices = {}, np.arange(block.size)
    for attribute, titles in found.items():  # "name" comes first
        candidates = [column for title in titles for column in block.columns if column.title == title]
        if attribute == "name" and any(column.rows is not None for column in candidates):
            values, record_indices = listed_names(candidates, blank)
        else:
            cells = [column.cells(block.size, context.takes_all_values(attribute)) for column in candidates]
            values = first_non_empty(cells or [blank])
            values = values.take(record_indices) if len(record_indices) > block.size else values
        is_zeek = context.layout.format.name == "zeek"
        columns[attribute] = blank_where(values, is_in(values, ZEEK_PLACEHOLDERS)) if is_zeek else values
    columns, record_indices = without_echoes(columns, record_indices)
    header = context.layout.header
    return Rows(
        columns,
        block.parquet and Records("parquet", blank, record_indices, "", header, parquet=block.parquet),
    )


def listed_names(candidates: Sequence[Column], blank: StringArray) -> tuple[StringArray, NDArray[np.intp]]:
    """Return each row's names in the first column that has any, or else an empty one, and the row of each."""
    names, name_rows, has_name = [], [], np.zeros(len(blank), np.bool_)
    for _, values, rows in candidates:
        rows = np.arange(len(blank)) if rows is None else rows
        is_used = non_empty(values) & ~has_name[rows]
        names.append(values.take(is_used))
        name_rows.append(rows[is_used])
        has_name[rows[is_used]] = True
    all_rows = np.concatenate([*name_rows, np.flatnonzero(~has_name)])
    order = np.argsort(all_rows, kind="stable")
    return StringArray.join([*names, blank.take(~has_name)]).take(order), all_rows[order]
