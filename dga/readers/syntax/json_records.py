"""Read JSON records: one to a line, back to back, or in an array."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypedDict

import msgspec
import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray, to_bytes
from dga.errors import InputError
from dga.readers.batch import Records
from dga.readers.context import DETAIL_ATTRIBUTES, ReadContext
from dga.readers.formats import format_table
from dga.readers.match import contains_any
from dga.readers.rows import Columns, Rows, without_echoes
from dga.readers.split import MAX_NESTING, JsonScanner, count_lines, split_lines
from dga.readers.stream import MAX_DOCUMENT_SIZE, MAX_RECORD_SIZE, Chunks, check_size, line_blocks
from dga.readers.syntax.json_paths import extract_columns
from dga.readers.titles import Titles, flattened

KEY_SAMPLE_RECORDS = 1000
MAX_PATH_KEYS = 12  # a path's tree doubles in size with each key
NOT_JSON = "not a JSON object"
PARSE_ERRORS = (ValueError, RecursionError)

# Alternative (key, subtree) branches, in the order to try them. An empty subtree ends a path.
PathTree: TypeAlias = tuple[tuple[str, "PathTree"], ...]


def read_json(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    reader, array_key = FieldReader(context, context.layout.header), context.layout.array_key
    for line, texts in split_records(chunks, context, MAX_DOCUMENT_SIZE if array_key else MAX_RECORD_SIZE):
        if array_key:
            texts = StringArray.of(item for text in texts for item in array_items(to_bytes(text), array_key))
        columns, record_indices, invalid = reader.read(texts)
        if invalid:
            context.skipped.add_damaged_records(texts.take(np.array(invalid)), line, NOT_JSON)
            context.find_other_format(texts.take(np.array(invalid)), line)
            valid, record_indices = np.unique(record_indices, return_inverse=True)
            texts = texts.take(valid)
        yield Rows(columns, Records("json", texts, record_indices), texts.take(record_indices), line)


class FieldReader:
    """Extracts a format's fields. It learns from the first records how this input writes their keys."""

    def __init__(self, context: ReadContext, titles: Iterable[str]) -> None:
        self.context = context
        self.fields = context.fields()
        self.is_generic = not context.layout.format.marks
        self.titles = dict.fromkeys(titles)
        self.to_sample = KEY_SAMPLE_RECORDS
        self.compile()

    def compile(self) -> None:
        paths = {
            attribute: found for attribute, found in zip(self.fields, self.paths(), strict=True) if found
        }
        self.attributes = list(paths)
        self.trees, self.parse = compile_paths(paths.values())

    def read(self, texts: StringArray) -> tuple[Columns, NDArray[np.intp], list[int]]:
        """Return the columns, each row's record index, and the indices of the invalid records."""
        if self.to_sample:
            is_worth = (
                np.ones(len(texts), np.bool_)
                if self.is_generic
                else contains_any(texts, format_table()["keywords"])
            )
            sample, known = texts.take(is_worth).take(slice(self.to_sample)), len(self.titles)
            self.to_sample -= len(sample)
            self.titles |= {title: None for record in parse_objects(sample) for title in flattened(record)}
            if len(self.titles) > known:
                self.compile()
        joined = list(map(self.context.takes_all_values, self.attributes))
        columns, record_indices, invalid = extract_columns(texts, self.parse, self.trees, joined)
        found = dict(zip(self.attributes, columns, strict=True))
        return *without_echoes(found, record_indices), invalid

    def paths(self) -> Iterator[list[str]]:
        """Yield each attribute's paths: its fields, and the titles that match them."""
        titles = Titles(title for title in self.titles if title.count(".") < MAX_PATH_KEYS)
        for attribute, fields in self.fields.items():
            # Each path costs time in every record, so a generic name's alternatives count only once seen.
            kept = fields[-1:] if attribute == "name" and self.is_generic else fields
            if attribute in DETAIL_ATTRIBUTES and not self.context.details:  # so do those that only pair rows
                kept = []
            found = (path for field in fields for path in [field] * (field in kept) + titles.find([field]))
            yield list(dict.fromkeys(path.replace("[]", "") for path in found))


def array_items(document: bytes, key: str, depth: int = 2) -> list[bytes]:
    """Return the items of the array under a key of an object or of its values, or else the object."""
    with suppress(*PARSE_ERRORS):
        values = msgspec.json.decode(document, type=dict[str, msgspec.Raw])
        if bytes(memoryview(values.get(key, b""))[:1]) == b"[":
            return list(map(bytes, msgspec.json.decode(values[key], type=list[msgspec.Raw])))
        for value in map(bytes, values.values()) if depth > 1 else ():
            if (items := array_items(value, key, depth - 1)) != [value]:
                return items
    return [document]


def compile_paths(fields: Iterable[Sequence[str]]) -> tuple[list[PathTree], Callable[[bytes], Any]]:
    """Return a tree for each field's paths, and a parser that skips all other keys."""
    trees = [tuple(branch for path in paths for branch in path_tree(path)) for paths in fields]
    record_type = decoder_type([branch for tree in trees for branch in tree])
    # Floats stay as text: formatting them again would take longer than all the parsing.
    return trees, msgspec.json.Decoder(record_type, float_hook=str).decode


def parse_objects(texts: Iterable[str | bytes]) -> Iterator[dict[str, Any]]:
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
