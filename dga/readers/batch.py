"""The batches of names that a `Reader` yields."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray


class Outcome(IntEnum):
    """How a look-up ended. OTHER covers failures, empty answers and whatever a filter blocked."""

    UNKNOWN = 0
    RESOLVED = 1
    NXDOMAIN = 2
    OTHER = 3


class ParquetRows(NamedTuple):
    """Rows of a Parquet file, with all their columns."""

    table: Any  # an Arrow table or record batch
    has_int96: bool  # whether the file keeps its times in the legacy type, as Spark does by default


class Records(NamedTuple):
    """The records of a batch as they were written, those with no name included."""

    syntax: str  # "table", "zeek", "json" or "parquet"
    texts: StringArray  # each is empty for Parquet
    record_indices: NDArray[np.intp]  # for each name of the batch, the index of its record
    delimiter: str = ""
    header: tuple[str, ...] = ()  # empty where a table has none
    widths: NDArray[np.int64] | None = None  # cells in each row of a table
    preamble: tuple[bytes, ...] = ()  # Zeek's header lines
    parquet: ParquetRows | None = None


class Batch(NamedTuple):
    """Names as the input gives them, with parallel columns.

    `records` needs `Reader(records=True)`. The other columns after `families` need `Reader(details=True)`.
    An input with no records to pass through, such as a text log, gives those in place of `records`.
    """

    names: StringArray
    families: StringArray | None = None
    clients: StringArray | None = None  # "" where unknown
    times: NDArray[np.float64] | None = None  # epoch seconds, NaN where unknown
    outcomes: NDArray[np.uint8] | None = None  # values of Outcome
    is_reply: NDArray[np.bool_] | None = None  # an earlier row has this look-up, usually as its query
    records: Records | None = None
    servers: StringArray | None = None  # the DNS server that was queried, "" where unknown
    query_types: NDArray[np.uint16] | None = None  # IANA numbers, 0 where unknown
    answers: StringArray | None = None  # up to 8 IP addresses joined by commas, "" where none or unknown
