"""Parse the rows of a table whose quotes are doubled, hold line breaks, or are stray."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers.context import ReadContext

WORD = re.compile(r'[^ \t"]+')
DOTTED_WORD = re.compile(r'(?=.*?\.\]?[^\W\d])[^ \t"]+')
POSSIBLE_ROWS = "lines inside quoted cells that could be rows"


class Cells(NamedTuple):
    records: StringArray
    columns: list[StringArray]
    widths: NDArray[np.int64]  # cells in each row; 0 where `split_cells` cannot handle the quotes


class QuotedRowParser:
    """Parses the rows that `split_cells` leaves. The first of `column_indices` holds the names.

    Text is decoded as Latin-1, which keeps one character for each byte, so that offsets carry over.
    """

    def __init__(self, context: ReadContext, column_indices: list[int]) -> None:
        self.context = context
        self.layout = layout = context.layout
        self.column_indices = column_indices
        self.name_column = column_indices[0]
        self.skipped = context.skipped
        self.dialect = csv.reader((), delimiter=layout.delimiter, skipinitialspace=True, strict=True).dialect

    def complete(self, cells: Cells, line: int, at_end: bool) -> tuple[Cells, bytes]:
        """Return the cells of a block's complete rows, and the bytes of a last row whose quote is open.

        `cells` has a row for each line of the block, and `line` is the number of the first.
        """
        block, spans = cells.records.data, cells.records.spans.copy()
        text = block.decode("latin-1")
        is_kept, is_parsed = cells.widths > 0, np.zeros(len(spans), np.bool_)
        rows, partial_row = [], b""
        done = counted = 0  # the offsets up to which rows are parsed, and lines are counted
        indices = np.flatnonzero(~is_kept)
        for index, (start, end) in zip(indices.tolist(), spans[indices].tolist(), strict=True):
            if start < done:
                continue
            try:
                row = next(csv.reader((text[start:end],), self.dialect))
            except csv.Error:
                try:
                    row, done = self.parse_multiline_row(block, start)
                    is_kept[index : np.searchsorted(spans[:, 0], done)] = False
                    spans[index, 1] = done
                except csv.Error as error:
                    if "end of data" in str(error) and not at_end:
                        is_kept[index:], partial_row = False, block[start:]
                        break
                    row = self.parse_with_stray_quote(text[start:end])
                    if not row and text[start] != "#":
                        line, counted = line + block.count(b"\n", counted, start), start
                        self.skipped.add_damage(line, f"bad quoting ({error})")
                        self.context.find_other_format(StringArray.of([block[start:end]]), line)
            if row:
                rows.append(row)
                is_parsed[index] = True
        widths = cells.widths.copy()
        widths[is_parsed] = [len(row) for row in rows]
        is_kept |= is_parsed
        columns = [
            column.replace(is_parsed, StringArray.of([cell(row, index).encode("latin-1") for row in rows]))
            for index, column in zip(self.column_indices, cells.columns, strict=True)
        ]
        records = StringArray(block, spans[is_kept])
        return Cells(records, [column.take(is_kept) for column in columns], widths[is_kept]), partial_row

    def parse_multiline_row(self, block: bytes, start: int) -> tuple[list[str], int]:
        """Return the row that starts at an offset, and the offset of its end.

        A quote is stray, and raises `csv.Error`, if it would join two lines that are each a whole row.
        """
        file = io.BytesIO(block)
        file.seek(start)
        possible_names, end = [], start

        def lines() -> Iterator[str]:
            nonlocal end
            whole_rows = 0
            for line in file:
                text = line.decode("latin-1").rstrip("\r\n")
                end = file.tell() - len(line) + len(text)
                cells = text.split(self.layout.delimiter)
                name = cell(cells, self.name_column).strip('"')
                is_dotted = bool(DOTTED_WORD.fullmatch(name))
                whole_rows += is_dotted and len(cells) >= self.layout.width
                if whole_rows > 1:
                    raise csv.Error("a quote is not closed before the next row")
                if is_dotted or (len(cells) == self.layout.width and WORD.fullmatch(name)):
                    possible_names.append(name)
                yield line.decode("latin-1")

        row = next(csv.reader(lines(), self.dialect))
        own_name = cell(row, self.name_column)
        self.skipped.pass_over(POSSIBLE_ROWS, len(possible_names) - (own_name in possible_names))
        return row, end

    def parse_with_stray_quote(self, line: str) -> list[str]:
        """Return a line's cells, taking unpaired quotes as text, or no cells if the name is then in doubt."""
        row = [re.sub(r'^ *"([^"]*)" *$', r"\1", text) for text in line.split(self.layout.delimiter)]
        has_width = len(row) == self.layout.width
        if has_width and self.layout.delimiter == "\t":  # most programs write TSV without quoting
            return row
        at_risk = row[self.name_column if has_width else 0 : self.name_column + 1]
        return [] if any('"' in text for text in at_risk) else row


def cell(row: list[str], index: int) -> str:
    return row[index].strip(" ") if index < len(row) else ""
