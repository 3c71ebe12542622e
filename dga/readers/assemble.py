"""Turn parsed rows into batches, by applying their format's filters, converters and rules for replies."""

import re
from collections.abc import Iterator

import numpy as np

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers.answer_lines import join_answer_lines
from dga.readers.batch import Batch
from dga.readers.context import ReadContext, field_argument
from dga.readers.conventions import learn_conventions
from dga.readers.converters import CONVERTERS
from dga.readers.details import TypeColumnFilter, add_details
from dga.readers.formats import LINE_SYNTAXES
from dga.readers.match import blank_where, is_in
from dga.readers.replies import WHOLE_LOOKUP, Replies, reply_mask
from dga.readers.rows import Mask, Rows, constant, first_non_empty, has_value, non_empty


def assemble(source: Iterator[Rows], context: ReadContext) -> Iterator[Batch]:
    """Yield a batch for each block of rows, with the queries that count and the details asked for."""
    format = context.layout.format
    type_filter, replies = TypeColumnFilter(), Replies(context)
    # The user's fields that no record has had yet. A table's are checked against its header instead.
    missing = (
        dict(context.detail_fields) if context.details and format.syntax in ("json", *LINE_SYNTAXES) else {}
    )
    source = (convert_values(select_rows(rows, context), context) for rows in source)
    if format.replies == "no client" and context.details:
        source = map(replies.with_clients, join_answer_lines(map(with_reply_columns, source)))
    if format.replies == "inferred" and context.details:
        replies.conventions, source = learn_conventions(source, context)
    for rows in source:
        missing = {
            attribute: field
            for attribute, field in missing.items()
            if not non_empty(rows.columns[attribute]).any()
        }
        repeats = replies.repeats(rows.columns)
        if not (context.details or context.records):
            rows = filter_rows(rows, ~repeats, "replies", context)
        batch = Batch(rows.columns["name"], rows.columns.get("family"), records=rows.records)
        if context.details:
            type_filter.fill_query_types(rows.columns)
            batch = add_details(batch, rows.columns, context, reply_mask(rows.columns, format), repeats)
        yield batch
    for attribute, field in missing.items():
        raise InputError(f"no record has {field!r}: check ", field_argument(attribute))


def select_rows(rows: Rows, context: ReadContext) -> Rows:
    """Drop the records of other types, and those with no name."""
    format, columns, has_name = context.layout.format, rows.columns, non_empty(rows.columns["name"])
    if format.kind == "log":  # an export's empty cell
        has_name &= ~is_in(columns["name"], ["-"])
    is_kept, has_type = np.ones_like(has_name), np.zeros_like(has_name)
    for attribute in columns.keys() & format.keep:
        is_kept &= has_value(columns[attribute], format.keep[attribute])
        has_type |= non_empty(columns[attribute])
    for attribute in columns.keys() & format.drop:
        is_kept &= ~has_value(columns[attribute], format.drop[attribute])
    if rows.texts is not None and not has_name.all():
        from dga.readers.unread import check_unread, find_other_format

        is_other_type = has_type & ~is_kept
        is_own = format.syntax in ("table", "zeek")  # the row has the right number of cells
        check_unread(rows.texts.take(~has_name & ~is_other_type), rows.first_line, context, is_own)
        find_other_format(rows.texts.take(~has_name & is_other_type), rows.first_line, context)
    if rows.texts is not None and format.syntax == "json" and "client" in columns:
        from dga.readers.unread import find_other_format

        # Two formats may have the same key for the name.
        no_client = rows.texts.take(has_name & ~non_empty(columns["client"]))
        find_other_format(no_client, rows.first_line, context, have_names=True)
    rows = Rows(columns, rows.records if context.records else None)
    rows = filter_rows(rows, is_kept, "records of other types", context)
    return filter_rows(rows, has_name[is_kept], format.no_name_reason, context)


def convert_values(rows: Rows, context: ReadContext) -> Rows:
    """Turn the format's values into ours, and drop the rows that are left with no name."""
    format, columns = context.layout.format, rows.columns
    for attribute in columns.keys() & format.extract:
        matches = map(re.compile(format.extract[attribute]).search, columns[attribute])
        columns[attribute] = StringArray.of(match and match[1] for match in matches)
    for attribute in columns.keys() & format.convert:
        columns[attribute] = CONVERTERS[format.convert[attribute]](columns[attribute])
    for attribute in columns.keys() & format.values:
        given = columns[attribute]
        for ours, theirs in format.values[attribute].items():
            is_match = has_value(given, theirs)
            columns[attribute] = columns[attribute].replace(is_match, constant(ours, is_match.sum()))
    if (possible := columns.get("possible_type")) is not None:  # its 0 or "false" may mean anything
        words = blank_where(possible, ~is_in(possible, ["query", "request", "question"]))
        columns["type"] = first_non_empty([columns.get("type", words), words])
    if "type" in columns and (is_whole := has_value(columns["type"], WHOLE_LOOKUP)).any():
        names = StringArray.of(
            "\n".join(dict.fromkeys(name.split())) for name in columns["name"].take(is_whole)
        )
        columns["name"] = columns["name"].replace(is_whole, names)  # a table's cell has it once for each
    return filter_rows(rows, non_empty(columns["name"]), format.no_name_reason, context)


def with_reply_columns(rows: Rows) -> Rows:
    blank = dict.fromkeys(("serial", "client", "qtype", "rcode", "answers"), rows.columns["name"].blank())
    return rows._replace(columns=blank | rows.columns)


def filter_rows(rows: Rows, mask: Mask, reason: str, context: ReadContext) -> Rows:
    """Return the rows in `mask`, and count the others as passed over for `reason`."""
    context.skipped.pass_over(reason, int(np.count_nonzero(~mask)))
    return rows.take(mask)
