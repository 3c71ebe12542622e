"""From a format's columns to batches: which rows count, and what their values mean."""

from collections.abc import Iterator

import numpy as np

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers.batch import Batch
from dga.readers.columns import among
from dga.readers.details import Askers, with_details
from dga.readers.formats import Format
from dga.readers.rows import Job, Mask, Rows, field_argument, filled


def assemble(source: Iterator[Rows], job: Job) -> Iterator[Batch]:
    format = job.layout.format
    askers = Askers()
    # Some sites log only replies. Until a question turns up, replies stand in for questions.
    replies_count = format.replies != "bare"
    unmet = dict(job.chosen) if job.details and format.syntax == "json" else {}  # a table's header is checked
    for rows in source:
        unmet = {role: field for role, field in unmet.items() if not filled(rows.columns[role]).any()}
        rows = named(rows, job)
        if format.replies != "count" and not replies(rows, format).all():
            replies_count = False
        if format.replies == "bare" and job.details:
            rows = askers.pair(rows, replies(rows, format))
        elif not (replies_count or job.details or job.records):
            is_reply = replies(rows, format)
            job.tally.pass_over("replies", int(is_reply.sum()))
            rows = rows.take(~is_reply)
        rows = converted(rows, job)
        batch = Batch(rows.columns["name"], rows.columns.get("family"), records=rows.records)
        if job.details:
            batch = with_details(batch, rows.columns, job, replies(rows, format), replies_count)
        yield batch
    for role, field in unmet.items():
        raise InputError(f"no record has {field!r}: check ", field_argument(role))


def named(rows: Rows, job: Job) -> Rows:
    """Leave out the records of other types, and those with no name."""
    format = job.layout.format
    for role, wanted in format.keep.items():
        if role in rows.columns:
            rows = keep(rows, among(rows.columns[role], wanted), "records of other types", job)
    return keep(rows, filled(rows.columns["name"]), format.nameless, job)


def converted(rows: Rows, job: Job) -> Rows:
    format = job.layout.format
    for role, convert in format.convert.items():
        if role in rows.columns:
            rows.columns[role] = StringArray.of(map(convert, rows.columns[role]))
    return keep(rows, filled(rows.columns["name"]), format.nameless, job)


def keep(rows: Rows, kept: Mask, reason: str, job: Job) -> Rows:
    job.tally.pass_over(reason, int(np.count_nonzero(~kept)))
    return rows.take(kept)


def replies(rows: Rows, format: Format) -> Mask:
    if format.question is None or format.question[0] not in rows.columns:
        return np.zeros(len(rows.columns["name"]), np.bool_)
    role, marks = format.question
    return ~among(rows.columns[role], marks)
