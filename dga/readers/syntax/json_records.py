"""Read JSON records: one to a line, back to back, or in an array."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypedDict

import msgspec
import numpy as np

from dga._util.strings import StringArray, to_bytes
from dga.errors import InputError
from dga.readers.batch import Records
from dga.readers.context import ANSWER_ATTRIBUTES, ReadContext
from dga.readers.rows import Rows
from dga.readers.split import MAX_NESTING, JsonScanner, count_lines, split_lines
from dga.readers.stream import MAX_RECORD_SIZE, Chunks, check_size, line_blocks
from dga.readers.syntax.json_paths import extract_columns
from dga.readers.syntax.tables import normalise_title

KEY_SAMPLE_RECORDS = 1000
MAX_PATH_KEYS = 12  # a path's tree doubles in size with each key
NOT_JSON = "not a JSON object"
PARSE_ERRORS = (ValueError, RecursionError)

# Alternative (key, subtree) branches, in the order to try them. An empty subtree ends a path.
PathTree: TypeAlias = tuple[tuple[str, "PathTree"], ...]


def read_json(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    for _, rows in read_fields(chunks, context.fields(), context):
        yield rows if context.records else Rows(rows.columns)


def read_fields(
    chunks: Chunks, fields: Mapping[str, Sequence[str]], context: ReadContext
) -> Iterator[tuple[int, Rows]]:
    """Yield each block's records and their fields, with the number of its first line."""
    trees, parse = compile_paths(fields.values())
    joined = [attribute in ANSWER_ATTRIBUTES for attribute in fields]
    keys: dict[str, None] = {}  # the top-level keys seen, in order
    to_sample = KEY_SAMPLE_RECORDS if context.layout.loose_keys else 0
    for line, texts in split_records(chunks, context):
        sample, known = texts.take(slice(to_sample)), len(keys)
        to_sample -= len(sample)
        keys |= {key: None for record in parse_objects(sample) for key in record}
        if len(keys) > known:
            trees, parse = compile_paths(paths_for_keys(fields, keys))
        columns, record_indices, invalid = extract_columns(texts, parse, trees, joined)
        if invalid:
            context.skipped.add_damaged_records(texts.take(np.array(invalid)), line, NOT_JSON)
            valid, record_indices = np.unique(record_indices, return_inverse=True)
            texts = texts.take(valid)
        yield line, Rows(dict(zip(fields, columns, strict=True)), Records("json", texts, record_indices))


def compile_paths(fields: Iterable[Sequence[str]]) -> tuple[list[PathTree], Callable[[bytes], Any]]:
    """Return a tree for each field's paths, and a parser that skips all other keys."""
    trees = [tuple(branch for path in paths for branch in path_tree(path)) for paths in fields]
    record_type = decoder_type([branch for tree in trees for branch in tree])
    # Floats stay as text: formatting them again would take longer than all the parsing.
    return trees, msgspec.json.Decoder(record_type, float_hook=str).decode


def paths_for_keys(fields: Mapping[str, Sequence[str]], keys: Iterable[str]) -> Iterator[list[str]]:
    """Yield each field's paths, with the keys that match them as a column's title would."""
    matches: dict[str, list[str]] = {}
    for key in keys:
        matches.setdefault(normalise_title(key), []).append(key)
    for attribute, paths in fields.items():
        # Each path costs time in every record, so the name's alternatives count only once they are seen.
        kept = paths[-1:] if attribute == "name" else paths
        found = (
            key for path in paths for key in [path] * (path in kept) + matches.get(normalise_title(path), [])
        )
        yield list(dict.fromkeys(found))


def parse_objects(texts: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Yield the texts that are valid JSON objects, parsed."""
    for text in texts:
        with suppress(*PARSE_ERRORS):
            if isinstance(value := msgspec.json.decode(to_bytes(text)), dict):
                yield value


def path_tree(path: str) -> PathTree:
    """Return every split of a dotted path into keys, since a key may contain dots. `[]` is ignored."""
    keys = path.replace("[]", "").removeprefix(".").split(".")
    if len(keys) > MAX_PATH_KEYS:
        raise InputError(f"a JSON path may have at most {MAX_PATH_KEYS} steps")
    nested = [(".".join(keys[:split]), path_tree(".".join(keys[split:]))) for split in range(1, len(keys))]
    return (*nested, (".".join(keys), ()))


def decoder_type(branches: Sequence[tuple[str, PathTree]]) -> Any:
    """Return a msgspec type with only these branches' keys. Skipping the others makes parsing much faster."""
    keys = {}
    for key in {key for key, _ in branches}:
        subtrees = [subtree for other, subtree in branches if other == key]
        keys[key] = decoder_type([branch for tree in subtrees for branch in tree]) if all(subtrees) else Any
    item: Any = TypedDict("Node", keys, total=False) | str | float | bool | None  # type: ignore[operator]
    return item | list[item]


def split_records(
    chunks: Chunks, context: ReadContext, max_size: int = MAX_RECORD_SIZE
) -> Iterator[tuple[int, StringArray]]:
    """Yield whole records, with the line number at which their buffer starts."""
    if context.layout.json_lines:
        yield from ((line, split_lines(block)) for line, block in line_blocks(chunks, max_size))
        return
    scanner, buffer = JsonScanner(), bytearray()
    line, offset = 1, 0  # where `buffer` starts
    for chunk in chunks:
        spans = scanner.feed(chunk) - offset
        buffer += chunk
        if len(spans):  # only the first can be longer than a chunk
            check_size(int(spans[0, 1] - spans[0, 0]), line + buffer.count(b"\n", 0, spans[0, 0]), max_size)
        if finished := scanner.start - offset:
            block = bytes(memoryview(buffer)[:finished])
            del buffer[:finished]
            yield line, StringArray(block, spans)
            line, offset = line + count_lines(block), scanner.start
        check_nesting(scanner)
        check_size(len(buffer), line, max_size)
    if buffer or scanner.open_arrays:
        context.skipped.add_damage(line, "the JSON is cut short")


def check_nesting(scanner: JsonScanner) -> None:
    if scanner.max_depth > MAX_NESTING:
        raise InputError(f"the JSON is nested deeper than the limit of {MAX_NESTING} levels")
