"""Add results to the rows of Parquet inputs, and encode them as one Parquet file."""

import io
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dga.readers.batch import ParquetRows
from dga.results import Results

ROW_GROUP_ROWS, ROW_GROUP_SIZE = 1 << 20, 32 << 20  # a row group ends at whichever comes first
# Programs that find their own copy of the schema in these keys would not see the added columns.
SCHEMA_KEYS = (
    b"org.apache.spark.sql.parquet.row.metadata",
    b"parquet.avro.schema",
    b"avro.schema",
    b"iceberg.schema",
)


def with_results(
    original: ParquetRows, results: Results, rows: NDArray[np.intp], titles: Sequence[str], only_dga: bool
) -> ParquetRows:
    """Return the rows with columns added. `rows` has the index of each one's result, or -1 for none."""
    scored = results.to_arrow().drop_columns("name").take(pa.array(rows, mask=rows < 0))
    is_dga = pc.equal(scored["verdict"], "dga")
    prediction = pc.if_else(scored["score"].is_valid(), is_dga.cast(pa.int64()), None)
    table = pa.table(original.table)
    for title, column in zip(titles, [*scored.columns, prediction, scored["score"]], strict=False):
        table = table.append_column(title, column)
    return original._replace(table=flagged_rows(table, is_dga) if only_dga else table)


def flagged_rows(table: pa.Table, is_dga: pa.ChunkedArray) -> pa.Table:
    try:
        return table.filter(is_dga)
    except pa.ArrowNotImplementedError:  # as for string views
        rows = np.flatnonzero(is_dga.fill_null(False))
        return pa.concat_tables([table.slice(0, 0), *(table.slice(row, 1) for row in rows)]).combine_chunks()


class ParquetEncoder:
    """Encodes rows of one schema. Each method returns the next bytes of the file."""

    def __init__(self, first: ParquetRows) -> None:
        schema = first.table.schema
        metadata = {key: value for key, value in (schema.metadata or {}).items() if key not in SCHEMA_KEYS}
        self.pending: list[pa.Table] = []
        self.rows = self.size = 0
        self.output = io.BytesIO()
        self.writer = pq.ParquetWriter(
            self.output, schema.with_metadata(metadata), use_deprecated_int96_timestamps=first.has_int96
        )

    def add(self, rows: ParquetRows) -> bytes:
        if len(rows.table):
            self.pending.append(rows.table)
            self.rows, self.size = self.rows + len(rows.table), self.size + rows.table.get_total_buffer_size()
        if self.rows >= ROW_GROUP_ROWS or self.size >= ROW_GROUP_SIZE:
            self._end_row_group()
        return self._take_output()

    def finish(self) -> bytes:
        self._end_row_group()
        self.writer.close()
        return self._take_output()

    def _end_row_group(self) -> None:
        if self.pending:
            self.writer.write_table(pa.concat_tables(self.pending), self.rows)
        self.pending, self.rows, self.size = [], 0, 0

    def _take_output(self) -> bytes:
        data = self.output.getvalue()
        self.output.seek(0)  # Arrow keeps its own count of the position
        self.output.truncate()
        return data
