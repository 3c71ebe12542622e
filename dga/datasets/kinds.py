"""Tell a user's own list of names from a log, a top list or saved scores, when each is a generic table."""

import re

import numpy as np

from dga.readers import Batch, Format, Outcome
from dga.readers.rows import non_empty

OWN_LIST_KINDS = frozenset({"list", "table"})
# A whole cell or JSON value that is an IPv4 address, a time or a response code.
LOG_VALUE = re.compile(
    r"""(?:^|[,;|\t"]|":)\s*
    (?:\d+(?:\.\d+){3} | (?:[\d/.-]+[T ])?\d\d?:\d\d[\d:.+ ZAPMUTC-]* | 1\d{9}[\d.]* | NOERROR | NXDOMAIN)
    \s*(?:$|[,;|\t"}])""",
    re.VERBOSE,
)


def has_lookups(format: Format, batch: Batch) -> bool:
    """Return whether a batch is from a log, with whatever clients, times and outcomes that gives."""
    if batch.clients is None or batch.times is None or batch.outcomes is None:
        return False
    return format.kind == "log" or bool(
        (non_empty(batch.clients) | ~np.isnan(batch.times) | (batch.outcomes != Outcome.UNKNOWN)).any()
    )


def kind_of(format: Format, batch: Batch) -> str:
    """Return the `Format.kind` that describes a batch. A generic table's header and first record decide."""
    if has_lookups(format, batch):
        return "log"
    if format.kind != "table" or not batch.records or not len(batch.names):
        return format.kind
    row = batch.records.record_indices[0]
    record = batch.records.texts[row]
    if batch.records.parquet:
        from dga.readers.columnar.arrow import arrow_block

        record = "\t".join(arrow_block(batch.records.parquet.table.slice(row, 1)).text_rows(1)[0])
    titles = {title.lower() for title in batch.records.header or re.findall(r'"(\w+)"\s*:', record)}
    if {"score", "verdict"} <= {title.removeprefix("dga_") for title in titles}:
        return "list of scores"
    if "rank" in titles:
        return "top list"
    return "log" if LOG_VALUE.search(record) else format.kind  # a log whose columns have unknown titles
