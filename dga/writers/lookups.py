"""Write look-ups as JSON records, for inputs that have no records of their own to enrich."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers import Batch, Outcome, Records
from dga.readers.query_types import TYPE_NUMBERS
from dga.readers.rows import non_empty
from dga.readers.split import split_lines
from dga.writers.escapes import json_string
from dga.writers.join import escape_names, join_rows

# In the order of `lookup_records`'s columns. `dga hunt` reads each under this key.
KEYS = ("query", "timestamp", "client", "server", "qtype", "rcode", "answers", "family")
RCODES = {Outcome.RESOLVED: "NOERROR", Outcome.NXDOMAIN: "NXDOMAIN", Outcome.OTHER: "OTHER"}
TYPE_NAMES = {0: ""} | {number: name for name, number in reversed(TYPE_NUMBERS.items())}
YEAR_10000 = 253_402_300_800


def lookup_records(batch: Batch) -> Records:
    """Return a JSON record for each row of a batch with details. What is unknown has no key."""
    assert batch.clients is not None and batch.servers is not None and batch.answers is not None
    assert batch.times is not None and batch.outcomes is not None and batch.is_reply is not None
    assert batch.query_types is not None
    types, type_ids = np.unique(batch.query_types, return_inverse=True)
    columns = [
        escaped(batch.names),
        iso_times(batch.times),
        escaped(batch.clients),
        escaped(batch.servers),
        StringArray.of(TYPE_NAMES.get(number, f"TYPE{number}") for number in types.tolist()).take(type_ids),
        StringArray.of(map(RCODES.get, Outcome)).take(batch.outcomes.astype(np.intp)),
        quoted_at_commas(batch.answers),
        escaped(batch.families or batch.names.blank()),
    ]
    shapes = batch.is_reply.astype(np.int16)
    for bit, column in enumerate(columns[1:], 1):
        shapes |= non_empty(column).astype(np.int16) << bit
    lines = split_lines(join_rows(columns, shape_separators(), shapes))
    return Records("json", lines, np.arange(len(lines)))


@cache
def shape_separators() -> StringArray:
    """Return the text around the values for each shape. Its bit 0 marks a reply, and bit i a known key i."""
    separators = []
    for shape in range(1 << len(KEYS)):
        separators.append(f'{{"{KEYS[0]}":"')
        closing = '"'
        for bit, key in enumerate(KEYS[1:], 1):
            if shape >> bit & 1:
                separators.append(f'{closing},"{key}":' + ('["' if key == "answers" else '"'))
                closing = '"]' if key == "answers" else '"'
            else:
                separators.append("")
        separators.append(f'{closing},"is_reply":{"true" if shape & 1 else "false"}}}\n')
    return StringArray.of(separators)


def escaped(texts: StringArray) -> StringArray:
    return escape_names(texts, lambda text: json_string(text)[1:-1])


def iso_times(times: NDArray[np.float64]) -> StringArray:
    """Return epoch seconds as ISO 8601, in UTC and to the microsecond. A missing time is empty."""
    is_known = (times >= 0) & (times < YEAR_10000)
    seconds, fractions = np.divmod(np.where(is_known, times, 0), 1)
    microseconds = seconds.astype(np.int64) * 10**6 + np.rint(fractions * 1e6).astype(np.int64)
    texts = microseconds.astype("datetime64[us]").astype("S27")
    data = texts.tobytes().replace(b"\0", b"Z")  # each has one byte to spare
    starts = np.arange(len(times)) * texts.itemsize
    return StringArray(data, np.column_stack([starts, starts + is_known * texts.itemsize]))


def quoted_at_commas(lists: StringArray) -> StringArray:
    """Return `a,b` as `a","b`, which is the inside of a JSON array of strings."""
    commas = np.flatnonzero(np.frombuffer(lists.data, np.uint8) == ord(","))
    return StringArray(
        lists.data.replace(b",", b'","'), lists.spans + 2 * np.searchsorted(commas, lists.spans)
    )
