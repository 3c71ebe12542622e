"""Flatten Arrow's typed and nested columns into text, with no Python object per row."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dga._util.dataframes import strings_from_arrow
from dga._util.strings import StringArray
from dga.readers.columnar.blocks import Block, Column, is_wanted

MAX_MAP_KEYS = 1000  # that become titles; a map with more holds data, and not fields
UNITS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
PLAIN_EPOCHS = (10**9, 2 * 10**9)  # seconds between which a number's size shows its unit beyond doubt


def arrow_block(batch: pa.RecordBatch, wanted: Collection[str] | None = None) -> Block:
    """Return the batch's `wanted` columns, or all of them."""
    named = zip(batch.schema.names, batch.columns, strict=True)
    return Block(len(batch), [column for title, array in named for column in flatten(title, array, wanted)])


def flatten(
    title: str, array: pa.Array, wanted: Collection[str] | None, rows: NDArray[np.intp] | None = None
) -> Iterator[Column]:
    """Yield an array's columns. A struct's fields and a map's keys extend the title, and lists do not."""
    if not is_wanted(title, wanted):
        return
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        yield from flatten(title, array.storage, wanted, rows)
    elif pa.types.is_run_end_encoded(kind):
        yield from flatten(title, pc.run_end_decode(array), wanted, rows)
    elif pa.types.is_dictionary(kind):
        if str(kind.value_type).endswith("_view"):  # Arrow cannot expand a dictionary of views
            array = array.cast(pa.dictionary(kind.index_type, pa.large_binary()))
        yield from flatten(title, array.dictionary_decode(), wanted, rows)
    elif pa.types.is_struct(kind):
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from flatten(f"{title}.{field.name}", child, wanted, rows)
    elif pa.types.is_map(kind):
        entries, rows = list_items(array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))), rows)
        keys, values = entries.flatten()
        keys = keys.dictionary_encode()
        key_ids = keys.indices.to_numpy()
        for key_id, key in enumerate(as_text(keys.dictionary[: None if wanted else MAX_MAP_KEYS])):
            if is_wanted(f"{title}.{key}", wanted):
                found = np.flatnonzero(key_ids == key_id)
                yield from flatten(f"{title}.{key}", values.take(found), wanted, rows[found])
    elif is_list(kind):
        items, rows = list_items(array, rows)
        yield from flatten(title, items, wanted, rows)
    else:
        yield Column(title, as_text(array), rows)


def is_list(kind: pa.DataType) -> bool:
    """Return whether a type is any of Arrow's five kinds of list."""
    return hasattr(kind, "value_field")


def list_items(lists: pa.Array, rows: NDArray[np.intp] | None) -> tuple[pa.Array, NDArray[np.intp]]:
    """Return the items of all the lists, and the row of each, given that of each list."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return lists.flatten(), np.repeat(np.arange(len(lists)) if rows is None else rows, lengths)


def as_text(array: pa.Array) -> StringArray:
    """Return the values as a log would write them. Nulls, NaN and types that have no text are empty."""
    kind = array.type
    if pa.types.is_date(kind):
        return as_text(array.cast(pa.timestamp("ms")))
    if pa.types.is_timestamp(kind):
        # A number is quicker to parse than a date. Arrow holds any zone's times as UTC.
        numbers, scale = array.cast(pa.int64()), UNITS_PER_SECOND[kind.unit]
        limits = [limit for limit in pc.min_max(numbers).as_py().values() if limit is not None]
        is_plain = all(PLAIN_EPOCHS[0] <= limit // scale < PLAIN_EPOCHS[1] for limit in limits)
        array = numbers if is_plain else numbers.cast(pa.timestamp(kind.unit))
    elif pa.types.is_floating(kind):
        array = array.cast(pa.float64())
        array = pc.if_else(pc.is_nan(array), pa.nulls(len(array)), array)  # None would import pandas
    try:
        is_text = "string" in str(kind) or "binary" in str(kind)
        return strings_from_arrow(array if is_text else array.cast(pa.large_string()))
    except pa.ArrowNotImplementedError:
        return StringArray(b"", np.zeros((len(array), 2), np.int64))


def index_title(schema: pa.Schema) -> str | None:
    """Return the title of the column that was a pandas DatetimeIndex, if there is one."""
    try:
        indices = list(schema.pandas_metadata["index_columns"])
    except (KeyError, TypeError, ValueError):
        return None
    return next(
        (each.name for each in schema if each.name in indices and pa.types.is_timestamp(each.type)), None
    )
