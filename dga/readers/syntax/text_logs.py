"""Read text logs, plain or wrapped in JSON, by matching a regular expression to each line."""

import re
from collections.abc import Iterator

import numpy as np

from dga.readers.context import ReadContext
from dga.readers.match import capture_groups
from dga.readers.rows import Rows, non_empty, where
from dga.readers.split import split_lines
from dga.readers.stream import Chunks, line_blocks


def read_text_log(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    format = context.layout.format
    # Each group that captures costs time.
    needed = re.sub(
        r"\(\?P<(\w+)>", lambda group: group[0] if context.needs(group[1]) else "(?:", format.pattern
    )
    pattern, damage_pattern = (
        re.compile(text.encode(), re.MULTILINE) for text in (needed, format.damage_pattern)
    )
    groups = pattern.groupindex
    for line, rows in log_lines(chunks, context):
        lines = rows.columns.pop("line")
        rows.columns.update(zip(groups, capture_groups(pattern, lines, list(groups.values())), strict=True))
        if context.details:
            times = rows.columns.get("time", lines)
            rows.columns["time"] = lines if times is lines else where(~non_empty(times), lines, times)
        matched = non_empty(rows.columns["name"])
        others = np.flatnonzero(~matched)
        is_damaged = non_empty(capture_groups(damage_pattern, lines.take(others), [0])[0])
        as_written = rows.records.texts.take(rows.records.record_indices) if rows.records else lines
        damaged = as_written.take(others[is_damaged])
        context.skipped.add_damaged_records(damaged, line, f"not a whole {format.name} query")
        context.skipped.pass_over("other log lines", len(others) - len(damaged))
        yield (rows if context.records else Rows(rows.columns)).take(matched)


def log_lines(chunks: Chunks, context: ReadContext) -> Iterator[tuple[int, Rows]]:
    """Yield each block's first line number, and its lines in a "line" column."""
    if not context.layout.message_key:
        # Lines that were pasted from a web page or an email have no-break spaces.
        blocks = ((line, block.replace(b"\xc2\xa0", b" ")) for line, block in line_blocks(chunks))
        return ((line, Rows({"line": split_lines(block)})) for line, block in blocks)
    from dga.readers.syntax.json_records import read_fields

    return read_fields(
        chunks, {"line": [context.layout.message_key], "time": ["time", "@timestamp"]}, context
    )
