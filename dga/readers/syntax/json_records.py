"""Read JSON records: one to a line, back to back, or in an array."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import msgspec
import numpy as np

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers.batch import Records
from dga.readers.columns import pluck
from dga.readers.rows import Job, Rows, note_damage
from dga.readers.split import JsonScanner, count_lines, split_lines
from dga.readers.stream import RECORD_LIMIT, Chunks, check_size, line_blocks

NESTING_LIMIT = 512
PATH_LIMIT = 12  # a path has twice as many spellings with each step
NOT_JSON = "not a JSON object"
PARSE_ERRORS = (ValueError, RecursionError)

Routes: TypeAlias = tuple[tuple[str, "Routes"], ...]


def read_json(chunks: Chunks, job: Job) -> Iterator[Rows]:
    return (rows for _, rows in pluck_fields(chunks, job.fields(), job))


def pluck_fields(chunks: Chunks, fields: Mapping[str, Sequence[str]], job: Job) -> Iterator[tuple[int, Rows]]:
    """Yield the fields of each block's records, with the number of its first line."""
    ways = [tuple(route for path in paths for route in routes(path)) for paths in fields.values()]
    # Printing a float back would take longer than all the parsing.
    parse = msgspec.json.Decoder(shape([route for way in ways for route in way]), float_hook=str).decode
    for line, texts in split_records(chunks, job):
        columns, owners, broken = pluck(texts, parse, ways)
        if broken:
            note_damage(job.tally, texts.take(np.array(broken)), line, NOT_JSON)
            whole, owners = np.unique(owners, return_inverse=True)
            texts = texts.take(whole)
        records = Records("json", texts, owners) if job.records else None
        yield line, Rows(dict(zip(fields, columns, strict=True)), records)


def routes(path: str) -> Routes:
    """Return each way to follow a dotted path, since a dot may also be part of a key. Arrays need no step."""
    keys = path.replace("[]", "").removeprefix(".").split(".")
    if len(keys) > PATH_LIMIT:
        raise InputError(f"a JSON path may have at most {PATH_LIMIT} steps")
    nested = [(".".join(keys[:cut]), routes(".".join(keys[cut:]))) for cut in range(1, len(keys))]
    return (*nested, (".".join(keys), ()))


def shape(ways: Sequence[tuple[str, Routes]]) -> Any:
    """Return a type with only the keys on these routes. Skipping the others makes parsing much faster."""
    keys = {}
    for key in {key for key, _ in ways}:
        below = [rest for other, rest in ways if other == key]
        keys[key] = shape([route for rest in below for route in rest]) if all(below) else Any
    item: Any = TypedDict("Node", keys, total=False) | str | float | bool | None  # type: ignore[operator]
    return item | list[item]


def split_records(chunks: Chunks, job: Job, limit: int = RECORD_LIMIT) -> Iterator[tuple[int, StringArray]]:
    """Yield whole records, with the line number at which their buffer starts."""
    if job.layout.json_lines:
        yield from ((line, split_lines(block)) for line, block in line_blocks(chunks, limit))
        return
    scanner, held = JsonScanner(), bytearray()
    line, offset = 1, 0  # where `held` starts
    for chunk in chunks:
        spans = scanner.feed(chunk) - offset
        held += chunk
        check_nesting(scanner)
        if finished := scanner.start - offset:
            block = bytes(memoryview(held)[:finished])
            del held[:finished]
            yield line, StringArray(block, spans)
            line, offset = line + count_lines(block), scanner.start
        check_size(len(held), line, limit)
    if held or scanner.open_arrays:
        job.tally.damage(line, "the JSON is cut short")


def check_nesting(scanner: JsonScanner) -> None:
    if scanner.deepest > NESTING_LIMIT:
        raise InputError(f"the JSON is nested deeper than the limit of {NESTING_LIMIT} levels")
