"""Take names from any iterable or data-frame column, with none of those libraries required."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from dga._util.strings import StringArray

BLOCK_SIZE = 1 << 15


def blocks_of(names: Iterable[str | None]) -> Iterator[StringArray]:
    """Yield the names in blocks, at least one. A null becomes the empty name."""
    if isinstance(names, str | bytes):
        raise TypeError("expected many names, not one string: use score() for a single name")
    if len(getattr(names, "shape", ())) > 1:
        raise TypeError("expected one column of names, not a table")
    column = names if isinstance(names, StringArray) else from_arrow(names)
    if column is not None:
        yield from (
            column.take(slice(start, start + BLOCK_SIZE)) for start in range(0, len(column) or 1, BLOCK_SIZE)
        )
        return
    stream = iter(as_iterable(names))
    yield StringArray.of(islice(stream, BLOCK_SIZE))
    while len(block := StringArray.of(islice(stream, BLOCK_SIZE))):
        yield block


def library_of(column: object) -> str:
    """Return the package that defines the column's type, such as "pandas"."""
    return type(column).__module__.partition(".")[0]


def as_iterable(column: Any) -> Any:
    """Return a pandas or Polars column as a list, with None for nulls, and anything else as it is."""
    if library_of(column) == "pandas":
        return column.to_numpy(object, na_value=None).tolist()
    return column.to_list() if library_of(column) == "polars" else column


def from_arrow(column: Any) -> StringArray | None:
    """Read a column's Arrow buffers, if it has them, with no Python object per name."""
    arrow = sys.modules.get("pyarrow")
    backed = library_of(column) == "pandas" and getattr(column.dtype, "storage", None) == "pyarrow"
    if not arrow or not (backed or library_of(column) in ("pyarrow", "polars")):
        return None
    if library_of(column) == "polars" and int(arrow.__version__.partition(".")[0]) < 18:
        return None  # it cannot cast the string views that Polars hands over
    array = arrow.chunked_array(column if hasattr(column, "__arrow_c_stream__") else [arrow.array(column)])
    is_dictionary = arrow.types.is_dictionary(array.type)
    values = array.type.value_type if is_dictionary else array.type
    if str(values) not in ("string", "large_string", "string_view", "null"):
        raise TypeError(f"expected a column of strings, not of {array.type}")
    if is_dictionary:  # Arrow cannot expand a dictionary of views, which Polars makes
        array = array.cast(arrow.dictionary(array.type.index_type, arrow.large_string()))
    array = array.cast(arrow.large_string()).fill_null("").combine_chunks()
    _, offsets, data = array.buffers()
    bounds = (
        np.frombuffer(offsets, np.int64)[array.offset :][: len(array) + 1] if len(array) else np.zeros(1, int)
    )
    spans = np.column_stack([bounds[:-1], bounds[1:]]) - bounds[0]
    return StringArray(data[int(bounds[0]) : int(bounds[-1])].to_pybytes() if data else b"", spans)
