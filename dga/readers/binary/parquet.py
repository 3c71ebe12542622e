"""Read Parquet files: only the columns that are needed, a block of rows at a time."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO

from dga.errors import InputError, MissingExtraError, require_extra

try:
    require_extra("parquet", "pyarrow")
except MissingExtraError as error:  # the other inputs can still be read
    raise InputError("this is a Parquet file, and ", *error.args) from error

import pyarrow as pa
import pyarrow.parquet as pq

from dga.readers.batch import Batch, ParquetRows
from dga.readers.columnar.arrow import arrow_block, index_title, is_list
from dga.readers.columnar.blocks import BLOCK_ROWS, SAMPLE_ROWS, Block, is_wanted, read_blocks
from dga.readers.context import ReadContext
from dga.readers.stream import CHUNK_SIZE, Chunks

MAGIC = b"PAR1"
FILE_BOUNDARY = b"\0PAR1PAR1\x15"  # the end of one file, and the start of the next
MAX_BLOCK_SIZE = 16 << 20  # bytes, going by a file's mean size of a row


def read_parquet(chunks: Chunks, context: ReadContext) -> Iterator[Batch]:
    with random_access(chunks, context) as file:
        try:
            yield from read_file(file, context)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            fault = (
                "cannot be read"
                if isinstance(error, pa.ArrowNotImplementedError)
                else "is truncated or corrupt"
            )
            raise InputError(f"the Parquet file {fault} ({' '.join(str(error).split())})") from error


@contextmanager
def random_access(chunks: Chunks, context: ReadContext) -> Iterator[IO[bytes]]:
    """Yield the file, or a temporary copy if it is compressed or a pipe. Parquet's index is at its end."""
    if file := context.origin and context.origin.plain_file(MAGIC):
        yield file
        return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        yield copy


def read_file(file: IO[bytes], context: ReadContext) -> Iterator[Batch]:
    parquet = pq.ParquetFile(
        file,
        buffer_size=CHUNK_SIZE,  # or a whole row group is read at once
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # as Spark writes them; nanoseconds overflow after 2262
        page_checksum_verification=True,
    )
    check_is_one_file(file, parquet)
    metadata, schema = parquet.metadata, parquet.schema_arrow
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    leaves = list(map(parquet.schema.column, range(metadata.num_columns)))
    time_types = {leaf.physical_type for leaf in leaves if leaf.logical_type.type == "TIMESTAMP"}
    has_int96 = not time_types and any(leaf.physical_type == "INT96" for leaf in leaves)
    mean_row_size = max(sum(group.total_byte_size for group in groups) // max(metadata.num_rows, 1), 1)
    block_rows = min(MAX_BLOCK_SIZE // mean_row_size + 1, BLOCK_ROWS)

    def batches(size: int, paths: list[str] | None) -> Iterator[pa.RecordBatch]:
        """Yield at least one batch."""
        rows = 0
        for batch in parquet.iter_batches(size, columns=paths, use_threads=False):
            rows += len(batch)
            yield batch
        if rows != metadata.num_rows:
            raise InputError(f"the Parquet file is corrupt: it has {rows:,} of {metadata.num_rows:,} rows")
        if not rows:
            yield pa.RecordBatch.from_pylist([], schema)

    def read(wanted: Collection[str], context: ReadContext) -> Iterator[Block]:
        titles = (title for field in schema for title in leaf_titles(field.name, field.type))
        paths = [leaf.path for leaf, title in zip(leaves, titles, strict=True) if is_wanted(title, wanted)]
        for batch in batches(block_rows, None if context.records else paths):
            original = ParquetRows(batch, has_int96) if context.records else None
            yield arrow_block(batch, wanted)._replace(parquet=original)

    samples = map(arrow_block, batches(min(block_rows, SAMPLE_ROWS), None))
    return read_blocks(samples, read, context, index_title(schema))


def leaf_titles(title: str, kind: pa.DataType, is_whole: bool = False) -> Iterator[str]:
    """Yield a title for each column that Parquet stores for a type. A map's parts share the map's title."""
    if isinstance(kind, pa.BaseExtensionType):
        yield from leaf_titles(title, kind.storage_type, True)
    elif pa.types.is_map(kind):
        yield from leaf_titles(title, pa.struct([kind.key_field, kind.item_field]), True)
    elif is_list(kind):
        yield from leaf_titles(title, kind.value_type, is_whole)
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from leaf_titles(title if is_whole else f"{title}.{field.name}", field.type, is_whole)
    else:
        yield title


def check_is_one_file(file: IO[bytes], parquet: pq.ParquetFile) -> None:
    """Refuse files that were joined, as by `cat`. Arrow would read the first with the index of the last."""
    metadata, data_end = parquet.metadata, 0
    if metadata.num_row_groups:
        last = metadata.num_row_groups - 1
        # Corrupt metadata raises an error in a read, but aborts the process in `column`.
        next(parquet.iter_batches(1, [last], use_threads=False), None)
        for chunk in map(metadata.row_group(last).column, range(metadata.num_columns)):
            first_page = chunk.dictionary_page_offset or chunk.data_page_offset
            data_end = max(data_end, first_page + chunk.total_compressed_size)
    for start in range(data_end, file.seek(0, os.SEEK_END) - metadata.serialized_size, CHUNK_SIZE):
        file.seek(start)
        if FILE_BOUNDARY in file.read(CHUNK_SIZE + len(FILE_BOUNDARY)):
            raise InputError("these are several Parquet files joined together: give each as its own input")
