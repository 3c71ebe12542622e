"""Read CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers.batch import Records
from dga.readers.columns import among
from dga.readers.rows import Job, Rows, field_argument, filled, note_damage
from dga.readers.split import split_cells, split_lines
from dga.readers.stream import Chunks, check_size, line_blocks


class Cells(NamedTuple):
    records: StringArray
    columns: list[StringArray]
    widths: NDArray[np.int64]


def read_table(chunks: Chunks, job: Job) -> Iterator[Rows]:
    layout = job.layout
    places = find_columns(layout.header, job)
    name_column, wanted = places["name"], list(places.values())
    for line, (records, columns, widths) in split_rows(chunks, wanted, job):
        commented = among(records, ["#"], as_prefix=True)
        if name_column > 0:  # a whole row may start with a cell such as "#1"
            commented &= widths != len(layout.header)
        ignored = commented | empty_rows(records, columns[0], layout.delimiter)
        if layout.header:  # files joined end to end repeat it
            ignored |= among(columns[0], [layout.header[name_column]])
        short = ~ignored & (widths <= name_column)
        note_damage(job.tally, records.take(short), line, f"the row ends before column {name_column + 1}")
        kept = np.flatnonzero(~ignored & ~short)
        yield Rows(
            {role: column.take(kept) for role, column in zip(places, columns, strict=True)},
            Records(
                "table",
                records.take(kept),
                np.arange(len(kept)),
                layout.delimiter,
                layout.header,
                widths[kept],
            )
            if job.records
            else None,
        )


def find_columns(header: Sequence[str], job: Job) -> dict[str, int]:
    """Return the column of each role that the table has."""
    places: dict[str, int] = {}
    for role, aliases in job.fields().items():
        place = find_column(header, aliases)
        if place is None and (role == "name" or role in job.chosen):
            columns = f"the columns are {listed(header)}" if header else "the table has no header"
            raise InputError(
                f"no column {aliases[0]!r} ({columns}): give ",
                field_argument(role),
                " a column's name or number",
            )
        if place is not None:
            places[role] = place
    return places


def find_column(header: Sequence[str], aliases: Iterable[str]) -> int | None:
    titles = [plain(title) for title in header]
    for alias in aliases:
        if alias.isdecimal():
            if int(alias) > 0 and int(alias) <= (len(header) or 1 << 20):
                return int(alias) - 1
        elif alias in header:
            return header.index(alias)
        elif plain(alias) in titles:
            return titles.index(plain(alias))
    return None


@lru_cache(maxsize=1024)  # a Zeek log's columns are found again for each block
def plain(title: str) -> str:
    """Query Name, query_name and QueryName are one title."""
    return re.sub(r"[\s_-]|\[utc\]|\(utc\)", "", title.lower())


def listed(titles: Sequence[str]) -> str:
    return ", ".join(repr(title[:40]) for title in titles[:20]) + (" and more" if len(titles) > 20 else "")


def empty_rows(records: StringArray, names: StringArray, delimiter: str) -> NDArray[np.bool_]:
    empty = ~filled(names)
    empty[empty] = [not record.strip(f'{delimiter}" ') for record in records.take(empty)]
    return empty


def split_rows(chunks: Chunks, wanted: list[int], job: Job) -> Iterator[tuple[int, Cells]]:
    """Yield the cells of each block, with the number of its first line."""
    layout = job.layout
    open_row, open_line = b"", 1  # a quoted cell may run on into the next block
    for line, block in chain(line_blocks(chunks), [(0, b"")]):
        ended = not block
        if 0 < line < layout.first_line:
            titles = min(layout.first_line - line, block.count(b"\n") + 1)
            line, block = line + titles, b"".join(block.split(b"\n", titles)[titles:])
        if open_row:
            line, block = open_line, open_row + block
        records = split_lines(block, keep_comments=True)
        quoted = layout.format.has_quoting and b'"' in block
        cells = Cells(records, *split_cells(records, ord(layout.delimiter), wanted, quoted))
        if open_row or not cells.widths.all():
            cells, open_row = parse_rows(block, line, wanted, ended, job)
            open_line = line + block.count(b"\n") - open_row.count(b"\n")
            check_size(len(open_row), open_line)
        yield line, cells


def parse_rows(block: bytes, line: int, wanted: list[int], ended: bool, job: Job) -> tuple[Cells, bytes]:
    """Return the cells of the whole rows, and the row that is still open."""
    # Latin-1 keeps one character for each byte, so offsets carry over.
    lines = [text.decode("latin-1") for text in io.BytesIO(block)]
    starts = [0, *accumulate(map(len, lines))]
    rows, spans = [], []
    done = 0
    while done < len(lines):
        resumed = done
        parser = csv.reader(
            map(lines.__getitem__, range(done, len(lines))),
            delimiter=job.layout.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for row in parser:
                end = resumed + parser.line_num
                rows.append(row)
                spans.append((starts[done], starts[end - 1] + len(lines[end - 1].rstrip("\r\n"))))
                done = end
        except csv.Error as error:
            if not lines[done].startswith("#"):
                if "end of data" in str(error) and not ended:
                    break
                job.tally.damage(line + done, f"bad quoting ({error})")
            done += 1
    columns = [
        StringArray.of([row[place].strip(" ").encode("latin-1") if place < len(row) else b"" for row in rows])
        for place in wanted
    ]
    widths = np.fromiter(map(len, rows), np.int64, len(rows))
    return Cells(StringArray(block, spans), columns, widths), block[starts[done] :]
