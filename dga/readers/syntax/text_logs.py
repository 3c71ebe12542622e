"""Read logs whose lines a regular expression takes apart, bare or wrapped in JSON."""

import re
from collections.abc import Iterator

from dga.readers.columns import capture
from dga.readers.rows import Job, Rows, either, filled, note_damage
from dga.readers.split import split_lines
from dga.readers.stream import Chunks, line_blocks


def read_text_log(chunks: Chunks, job: Job) -> Iterator[Rows]:
    format = job.layout.format
    pattern, telltale = (
        re.compile(text.encode(), re.MULTILINE) for text in (format.pattern, format.telltale)
    )
    groups = {role: group for role, group in pattern.groupindex.items() if job.wants(role)}
    for line, rows in log_lines(chunks, job):
        lines = rows.columns.pop("line")
        rows.columns.update(zip(groups, capture(pattern, lines, list(groups.values())), strict=True))
        if job.details:
            times = rows.columns.get("time", lines)
            rows.columns["time"] = lines if times is lines else either(~filled(times), lines, times)
        matched = filled(rows.columns["name"])
        others = lines.take(~matched)
        damaged = others.take(filled(capture(telltale, others, [0])[0]))
        note_damage(job.tally, damaged, line, f"not a whole {format.name} query")
        job.tally.pass_over("other log lines", len(others) - len(damaged))
        yield rows.take(matched)


def log_lines(chunks: Chunks, job: Job) -> Iterator[tuple[int, Rows]]:
    if not job.layout.envelope:
        # Lines that were pasted from a page or a mail have no-break spaces.
        blocks = ((line, block.replace(b"\xc2\xa0", b" ")) for line, block in line_blocks(chunks))
        return ((line, Rows({"line": split_lines(block)})) for line, block in blocks)
    from dga.readers.syntax.json_records import pluck_fields

    return pluck_fields(chunks, {"line": [job.layout.envelope], "time": ["time", "@timestamp"]}, job)
