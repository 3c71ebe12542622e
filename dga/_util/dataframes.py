"""Convert between string arrays and the columns of data frames, with none of those libraries required."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Protocol, TypeGuard, runtime_checkable

import numpy as np

from dga._util.strings import StringArray, to_bytes

BLOCK_SIZE = 1 << 15


@runtime_checkable
class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@runtime_checkable
class DataFrame(Protocol):
    @property
    def columns(self) -> Any: ...


Table = ArrowStream | DataFrame  # of pandas, Polars, Arrow, or any library that exports an Arrow stream


def is_table(source: object) -> TypeGuard[Table]:
    return bool(frame_library(source)) or hasattr(source, "__arrow_c_stream__")


def frame_library(source: object) -> str | None:
    """Return "pandas" or "polars" for their data frames, and None for anything else."""
    for library, name in ("pandas", "DataFrame"), ("polars", "DataFrame"), ("polars", "LazyFrame"):
        if isinstance(source, getattr(sys.modules.get(library), name, ())):
            return library
    return None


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
    return strings_from_arrow(array.cast(arrow.large_string()).combine_chunks())


def strings_from_arrow(array: Any) -> StringArray:
    """Return an Arrow array of strings or bytes as a string array. A null becomes the empty string."""
    array = array.cast("large_binary")
    validity, offsets, data = array.buffers()
    bounds = (
        np.frombuffer(offsets, np.int64)[array.offset :][: len(array) + 1] if len(array) else np.zeros(1, int)
    )
    spans = np.column_stack([bounds[:-1], bounds[1:]]) - bounds[0]
    if array.null_count:  # a null may span any bytes
        valid = np.unpackbits(
            np.frombuffer(validity, np.uint8), count=array.offset + len(array), bitorder="little"
        )
        spans *= valid[array.offset :, None]
    return StringArray(data[int(bounds[0]) : int(bounds[-1])].to_pybytes() if data else b"", spans)


def strings_to_arrow(strings: StringArray) -> Any:
    """Return an Arrow array of the strings. Arrow allows only UTF-8, so other bytes are backslash-escaped."""
    import pyarrow as pa

    packed = StringArray.join([strings])
    buffers = [None, pa.py_buffer(np.append(np.int64(0), packed.spans[:, 1])), pa.py_buffer(packed.data)]
    try:
        return pa.Array.from_buffers(pa.large_binary(), len(packed), buffers).cast(pa.large_string())
    except pa.ArrowInvalid:
        return pa.array(
            [to_bytes(text).decode(errors="backslashreplace") for text in strings], pa.large_string()
        )
