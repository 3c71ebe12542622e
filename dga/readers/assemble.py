"""Turn parsed rows into batches, by applying their format's filters, converters and rules for replies."""

from collections.abc import Iterator

import numpy as np

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers.answer_lines import join_answer_lines
from dga.readers.batch import Batch
from dga.readers.context import ReadContext, field_argument
from dga.readers.details import PendingQueries, TypeColumnFilter, add_details
from dga.readers.formats import Format
from dga.readers.match import is_in
from dga.readers.rows import Mask, Rows, non_empty


def assemble(source: Iterator[Rows], context: ReadContext) -> Iterator[Batch]:
    """Yield a batch for each block of rows, with the queries that count and the details asked for."""
    format = context.layout.format
    pending = PendingQueries()
    type_filter = TypeColumnFilter()
    replies = RepeatedReplies(format)
    # The user's fields that no JSON record has had yet. A table's are checked against its header instead.
    missing = dict(context.detail_fields) if context.details and format.syntax == "json" else {}
    if format.replies == "no client" and context.details:
        source = join_answer_lines(source)
    for rows in source:
        missing = {
            attribute: field
            for attribute, field in missing.items()
            if not non_empty(rows.columns[attribute]).any()
        }
        rows = select_rows(rows, context)
        if format.replies == "no client" and context.details:
            rows = pending.match_replies(rows, reply_mask(rows, format))
        elif not (context.details or context.records):
            rows = filter_rows(rows, ~replies.mask(rows), "replies", context)
        rows = convert_values(rows, context)
        batch = Batch(rows.columns["name"], rows.columns.get("family"), records=rows.records)
        if context.details:
            type_filter.fill_query_types(rows.columns)
            batch = add_details(batch, rows.columns, context, reply_mask(rows, format), replies.mask(rows))
        yield batch
    for attribute, field in missing.items():
        raise InputError(f"no record has {field!r}: check ", field_argument(attribute))


class RepeatedReplies:
    """Finds the replies that repeat a query.

    Some sites log only replies, so those before a log's first query count as queries.
    """

    def __init__(self, format: Format) -> None:
        self.format = format
        self.query_seen = format.replies == "no client"  # such a reply may name a CNAME target

    def mask(self, rows: Rows) -> Mask:
        """Return which rows repeat a query. Call it once for each block, in order."""
        is_reply = reply_mask(rows, self.format)
        if self.format.replies == "as queries":
            return np.zeros_like(is_reply)
        if self.query_seen:
            return is_reply
        self.query_seen = not is_reply.all()
        return is_reply & np.logical_or.accumulate(~is_reply)


def select_rows(rows: Rows, context: ReadContext) -> Rows:
    """Drop the records of other types, and those with no name."""
    format = context.layout.format
    for attribute, values in format.keep.items():
        if attribute in rows.columns:
            is_kept = is_in(rows.columns[attribute], values)
            rows = filter_rows(rows, is_kept, "records of other types", context)
    return filter_rows(rows, non_empty(rows.columns["name"]), format.no_name_reason, context)


def convert_values(rows: Rows, context: ReadContext) -> Rows:
    """Apply the format's converters, and drop the rows that are left with no name."""
    format = context.layout.format
    for attribute, convert in format.convert.items():
        if attribute in rows.columns:
            rows.columns[attribute] = StringArray.of(map(convert, rows.columns[attribute]))
    return filter_rows(rows, non_empty(rows.columns["name"]), format.no_name_reason, context)


def filter_rows(rows: Rows, mask: Mask, reason: str, context: ReadContext) -> Rows:
    """Return the rows in `mask`, and count the others as passed over for `reason`."""
    context.skipped.pass_over(reason, int(np.count_nonzero(~mask)))
    return rows.take(mask)


def reply_mask(rows: Rows, format: Format) -> Mask:
    if format.query_marker is None or format.query_marker[0] not in rows.columns:
        return np.zeros(len(rows.columns["name"]), np.bool_)
    attribute, query_values = format.query_marker
    return ~is_in(rows.columns[attribute], query_values)
