"""Read the logs that have a line for each record: by regular expressions, as key=value pairs, or as JSON."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from dga._util.strings import StringArray
from dga.readers.context import ReadContext
from dga.readers.match import blank_where, capture_attributes, capture_groups
from dga.readers.rows import Rows, first_non_empty, non_empty
from dga.readers.stream import Chunks
from dga.readers.syntax.pairs import split_pairs
from dga.readers.syntax.wrappers import JSON_START, log_lines
from dga.readers.titles import Titles

LineParser = Callable[[Rows], Rows]  # adds a column for each attribute, which is empty where a line has none


def read_text_log(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    format = context.layout.format
    parse = {"pattern": pattern_parser, "pairs": pairs_parser, "json in text": json_parser}[format.syntax](
        context
    )
    for rows in log_lines(chunks, context):
        rows.columns["outer time"] = rows.columns.pop("time")
        rows = parse(rows)
        outer, lines = rows.columns.pop("outer time"), rows.columns.pop("line")
        if context.needs("time"):
            rows.columns["time"] = first_non_empty([rows.columns.get("time", outer), outer])
        if len(others := np.flatnonzero(~non_empty(rows.columns["name"]))) and format.patterns:
            damage = capture_groups(re.compile(format.damage_pattern.encode()), lines.take(others), [0])[0]
            assert rows.texts is not None
            damaged = others[non_empty(damage)]
            cause = f"not a whole {format.name} query"
            context.skipped.add_damaged_records(rows.texts.take(damaged), rows.first_line, cause)
            rows = rows.take(~np.isin(np.arange(len(lines)), damaged, kind="table"))
        yield rows


def pattern_parser(context: ReadContext) -> LineParser:
    # Each group that captures costs time.
    patterns = [
        re.compile(
            re.sub(
                r"\(\?P<(\w+)>", lambda group: group[0] if context.needs(group[1]) else "(?:", text
            ).encode(),
            re.MULTILINE,
        )
        for text in context.layout.format.patterns
    ]
    attributes = list({attribute: None for pattern in patterns for attribute in pattern.groupindex})

    def parse(rows: Rows) -> Rows:
        columns = capture_attributes(patterns, rows.columns["line"], attributes)
        return rows._replace(columns=rows.columns | dict(zip(attributes, columns, strict=True)))

    return parse


def pairs_parser(context: ReadContext) -> LineParser:
    titles = Titles(context.layout.message_keys or context.layout.header)
    fields = {attribute: [*titles.find(keys), *keys] for attribute, keys in context.fields().items()}
    keys = list({key.lower(): None for keys in fields.values() for key in keys})

    def parse(rows: Rows) -> Rows:
        found = dict(zip(keys, split_pairs(rows.columns["line"], keys), strict=True))
        columns = {
            attribute: first_non_empty(found[key.lower()] for key in keys)
            for attribute, keys in fields.items()
        }
        for attribute, pattern in context.layout.format.search.items():
            values = columns.get(attribute, rows.columns["line"].blank())
            lines = blank_where(rows.columns["line"], non_empty(values) | ~non_empty(columns["name"]))
            matches = capture_groups(re.compile(pattern.encode()), lines, [1])[0]
            columns[attribute] = first_non_empty([values, matches])
        return rows._replace(columns=rows.columns | columns)

    return parse


def json_parser(context: ReadContext) -> LineParser:
    from dga.readers.syntax.json_records import FieldReader

    reader = FieldReader(context, context.layout.message_keys or context.layout.header)

    def parse(rows: Rows) -> Rows:
        columns, indices, invalid = reader.read(capture_groups(JSON_START, rows.columns["line"], [0])[0])
        # A line with no JSON stays, as one with no name.
        indices = np.concatenate([indices, np.array(invalid, np.intp)])
        blank = rows.columns["line"].take(slice(len(invalid))).blank()
        rows = rows.take_indices(indices)
        rows.columns.update({key: StringArray.join([column, blank]) for key, column in columns.items()})
        return rows.take_indices(np.argsort(indices, kind="stable"))

    return parse
