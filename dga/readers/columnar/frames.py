"""Read tables in memory: those of Arrow, pandas and Polars."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from dga._util.dataframes import Table, frame_library
from dga._util.strings import StringArray, to_bytes
from dga.errors import InputError
from dga.readers.batch import Batch
from dga.readers.columnar.arrow import arrow_block, flatten, index_title
from dga.readers.columnar.blocks import BLOCK_ROWS, SAMPLE_ROWS, Block, Column, is_wanted, read_blocks
from dga.readers.context import ReadContext
from dga.readers.split import MAX_NESTING


def read_table(table: Table, context: ReadContext) -> Iterator[Batch]:
    read = {"pandas": read_pandas, "polars": read_polars, None: read_arrow}[frame_library(table)]
    try:
        yield from read(table, context)
    except pa.ArrowException as error:
        raise InputError(f"it cannot be read ({error})") from error


def read_arrow(table: Any, context: ReadContext) -> Iterator[Batch]:
    try:
        stream = pa.RecordBatchReader.from_stream(table)
    except pa.ArrowInvalid as error:
        raise TypeError(f"expected a table, not one column: {error}") from error
    batches = (batch.slice(at, BLOCK_ROWS) for batch in stream for at in range(0, len(batch), BLOCK_ROWS))
    first = next(batches, None) or pa.RecordBatch.from_pylist([], stream.schema)
    return read_blocks(
        (arrow_block(first.slice(at, SAMPLE_ROWS)) for at in range(0, len(first) or 1, SAMPLE_ROWS)),
        lambda wanted, _: (arrow_block(batch, wanted) for batch in chain([first], batches)),
        context,
        index_title(stream.schema),
    )


def read_pandas(frame: Any, context: ReadContext) -> Iterator[Batch]:
    # A column of a MultiIndex has a tuple for its label.
    labels = (label if isinstance(label, tuple) else [label] for label in frame.columns)
    titles = [".".join(filter(None, map(str, label))) for label in labels]
    columns = [(title, series.array) for title, (_, series) in zip(titles, frame.items(), strict=True)]
    time_title = None
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        title = f"index {level}" if name is None or str(name) in titles else str(name)
        if name is not None or index.dtype.kind == "M":
            columns.append((title, index.array))
        if index.dtype.kind == "M":
            time_title = time_title or title

    def read(wanted: Collection[str], _: ReadContext) -> Iterator[Block]:
        return frame_blocks(columns, len(frame), wanted)

    samples = (frame_blocks(columns, size, None) for size in (min(len(frame), SAMPLE_ROWS), len(frame)))
    return read_blocks(chain.from_iterable(samples), read, context, time_title)


def read_polars(frame: Any, context: ReadContext) -> Iterator[Batch]:
    def blocks(lazy: Any, wanted: Collection[str] | None) -> Iterator[Block]:
        collected = lazy.drop(
            title for title in lazy.collect_schema() if not is_wanted(title, wanted)
        ).collect()
        return frame_blocks([(series.name, series) for series in collected], len(collected), wanted)

    samples = (blocks(frame.lazy().head(size), None) for size in (SAMPLE_ROWS, BLOCK_ROWS))
    return read_blocks(chain.from_iterable(samples), lambda wanted, _: blocks(frame.lazy(), wanted), context)


def frame_blocks(
    columns: list[tuple[str, Any]], size: int, wanted: Collection[str] | None
) -> Iterator[Block]:
    """Yield the first `size` rows of pandas arrays or Polars series, in at least one block."""
    columns = [(title, values) for title, values in columns if is_wanted(title, wanted)]
    for start in range(0, size or 1, BLOCK_ROWS):
        end = min(start + BLOCK_ROWS, size)
        flat = (flatten_series(title, values[start:end], wanted) for title, values in columns)
        yield Block(end - start, list(chain.from_iterable(flat)))


def flatten_series(title: str, values: Any, wanted: Collection[str] | None) -> Iterator[Column]:
    if str(values.dtype) == "Object":  # Polars would hand over the objects' addresses in memory
        return flatten_objects(title, values)
    try:
        array = values.to_arrow() if hasattr(values, "to_arrow") else pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        return flatten_objects(title, values)
    if str(values.dtype) == "object" and pa.types.is_temporal(array.type) and is_mixed(values):
        return flatten_objects(title, values)  # Arrow would convert each to the type of the first
    return flatten(title, array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array, wanted)


def is_mixed(objects: Iterable[object]) -> bool:
    return len({type(value) for value in objects if value is not None}) > 1


def flatten_objects(title: str, objects: Iterable[object]) -> Iterator[Column]:
    """Yield the columns of values that Arrow has no one type for, such as a mix, or `ipaddress` objects."""
    found: dict[str, list[tuple[int, bytes]]] = {}
    for row, value in enumerate(objects):
        for path, text in object_texts(title, value):
            found.setdefault(path, []).append((row, text))
    for path, pairs in found.items():
        rows, texts = zip(*pairs, strict=True)
        yield Column(path, StringArray.of(texts), np.array(rows, np.intp))


def object_texts(title: str, value: Any, depth: int = 0) -> Iterator[tuple[str, bytes]]:
    """Yield the title and text of each value in an object."""
    if depth > MAX_NESTING:
        raise InputError(f"a value is nested deeper than the limit of {MAX_NESTING} levels")
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from object_texts(f"{title}.{key}", item, depth + 1)
    elif isinstance(value, list | tuple | set) or getattr(value, "shape", None):
        for item in value:
            yield from object_texts(title, item, depth + 1)
    else:
        try:
            yield title, to_bytes(value)
        except TypeError:  # neither text nor a missing value
            yield title, to_bytes(str(value))
