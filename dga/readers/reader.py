"""Recognise an input, then read it in batches."""

import io
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from typing import IO, cast

from dga._util.dataframes import Table, is_table
from dga.errors import Argument, DgaWarning, InputError, require_extra
from dga.readers.batch import Batch
from dga.readers.binary import binary_format, load_parser
from dga.readers.context import ReadContext, field_argument
from dga.readers.dates import DateParser
from dga.readers.detect.head import Head
from dga.readers.formats import LIST, Format, formats_named
from dga.readers.journal import journal_as_json
from dga.readers.layout import Layout, Undecided
from dga.readers.origin import Origin
from dga.readers.skipped import Damage, SkipCounts
from dga.readers.split import bare_names, split_lines
from dga.readers.stream import Chunks, as_text, decompressed_files, line_blocks, line_feeds, peek

MAX_UNREPORTED = 1000  # records that may be look-ups

Source = str | os.PathLike[str] | IO[bytes] | Table
RECORD_SYNTAXES = ("table", "zeek", "json", "parquet")  # their records can be passed through


class Reader(SkipCounts):
    """Iterate over the names of a list, a DNS log or a feed, in batches, as soon as they arrive.

    `source` is a path, "-" for standard input, a binary file, or a pandas, Polars or Arrow table. `field` is
    a column's name, its number from 1, or a dotted path. `details` adds replies, and each row's client,
    server, time, outcome, query type and answers. `records` adds replies, and the records of CSV, TSV, Zeek,
    JSON or Parquet; for other inputs it means `details`. `day_first` says how to read 05/01/2024.
    `detail_fields` maps "client", "time", "rcode", "qtype" or "answers" to its field. An input that is not
    understood raises `InputError`.
    """

    def __init__(
        self,
        source: Source,
        input_format: str | None = None,
        field: str | int | None = None,
        details: bool = False,
        records: bool = False,
        day_first: bool | None = None,
        detail_fields: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self._chosen_formats = [] if input_format is None else formats_named(input_format)
        if isinstance(source, io.TextIOBase) or not (
            isinstance(source, str | os.PathLike) or is_table(source) or hasattr(source, "read")
        ):
            raise TypeError(f"an input must be a table, a path or a binary file, not {type(source).__name__}")
        self.source = source
        self.input_format = input_format
        self.field = None if field is None else str(field)
        self.details = details
        self.records = records
        self.date_parser = DateParser(day_first)
        self.detail_fields = detail_fields or {}
        self.format: Format | None = None
        self._has_warned = False

    @property
    def name(self) -> str:
        """The input's name in messages."""
        if isinstance(self.source, str | os.PathLike):
            return "standard input" if self.source == "-" else os.fspath(self.source)
        return "the table" if is_table(self.source) else str(getattr(self.source, "name", "input"))

    def __iter__(self) -> Iterator[Batch]:
        names = 0
        try:
            for batch in self._read_source():
                names += len(batch.names)
                if len(batch.names) or batch.records:
                    yield batch
                self._warn_of_unjudged(at_end=False)
            if self.other_format and not (self.input_format or self.field):
                raise self._mixed_formats_error(self.other_format)
            if not names and (self.damaged or self.passed_over):
                raise self._no_names_error()
            self._warn_of_unjudged(at_end=True)
        except InputError as error:
            raise InputError(f"{self.name}: ", *error.args) from error
        self.format = self.format or LIST

    def _read_source(self) -> Iterator[Batch]:
        if is_table(self.source):
            require_extra("parquet", "pyarrow")
            from dga.readers.columnar.frames import read_table

            yield from read_table(self.source, self._binary_context("arrow"))
            return
        with self._open() as file:
            for chunks in decompressed_files(file):
                yield from self._read(chunks, file)

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        if self.source == "-":
            # A thread that waits on the buffered stream holds a lock, which aborts the interpreter at exit.
            return nullcontext(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
        if isinstance(self.source, str | os.PathLike):
            return open(self.source, "rb", buffering=0)  # noqa: PTH123
        return nullcontext(cast(IO[bytes], self.source))

    def _read(self, chunks: Chunks, file: IO[bytes]) -> Iterator[Batch]:
        head, chunks = peek(chunks)
        if not (name := binary_format(head)):
            return self._read_text(journal_as_json(as_text(chunks)))
        return load_parser(name)(chunks, self._binary_context(name, file))

    def _binary_context(self, syntax: str, file: IO[bytes] | None = None) -> ReadContext:
        """Return the context of an input that is not text. It is a log, unless its columns show otherwise."""
        recognise = partial(self._recognise_columns, syntax, self.format)
        is_named = isinstance(self.source, str | os.PathLike) and self.source != "-"
        origin = Origin(recognise, self.field, file, self.name if is_named else None)
        self.format = Format(syntax, "log", syntax)
        return self._context(Layout(self.format))._replace(origin=origin)

    def _recognise_columns(
        self, syntax: str, earlier_format: Format | None, titles: Sequence[str], rows: Sequence[Sequence[str]]
    ) -> ReadContext:
        from dga.readers.detect.records import columns_format

        format = columns_format(titles, rows, self.input_format, self.field)
        name = syntax if format.name in ("csv", "json") else format.name
        self.format = format._replace(name=name, syntax=syntax)
        check_same_format(earlier_format, self.format)
        return self._context(Layout(self.format, header=tuple(titles)))

    def _read_text(self, chunks: Chunks) -> Iterator[Batch]:
        """Buffer one file until its format is recognised, then yield its batches."""
        earlier_format = self.format
        head = Head(chunks, self._chosen_formats, self.field, keep_json=self.records)
        yielded = 0  # bytes of the head already yielded as a list's invalid names
        for size, layout in head.attempts():
            if isinstance(layout, Layout):
                break
            if layout is Undecided.INVALID_NAMES and not (self.records or self.field):
                self.format = LIST
                yield self._list_batch(bytes(head.data[yielded:size]))
                yielded = size
        else:
            return
        self.format = layout.format
        check_same_format(earlier_format, self.format)
        if self.detail_fields and not self.format.fields:
            argument = field_argument(next(iter(self.detail_fields)))
            raise InputError(
                argument, f" needs a table or JSON records, and this is {self.format.name} input"
            )
        listed, rest = bytes(head.data[:yielded]), bytes(head.data[yielded:])
        self.pass_over("captions", max(layout.captions - len(split_lines(listed)), 0))
        self.pass_over(self.format.no_name_reason, head.skipped_lines)
        chunks = chain(line_feeds(listed.count(b"\n") + head.skipped_lines), [rest], head.chunks)
        if self.format is LIST:
            yield from (self._list_batch(block) for _, block in line_blocks(chunks))
        else:
            yield from self._batches(chunks, self._context(layout))

    def _context(self, layout: Layout) -> ReadContext:
        has_records = bool(layout.message_key) or layout.format.syntax in RECORD_SYNTAXES
        details, records = self.details or (self.records and not has_records), self.records and has_records
        return ReadContext(layout, details, records, self, self.date_parser, self.detail_fields)

    def _list_batch(self, block: bytes) -> Batch:
        names = bare_names(split_lines(block))
        if not (self.details or self.records):
            return Batch(names)
        from dga.readers.details import add_details

        return add_details(Batch(names), {}, self._context(Layout(LIST)))

    def _batches(self, chunks: Chunks, context: ReadContext) -> Iterator[Batch]:
        from dga.readers.assemble import assemble
        from dga.readers.syntax import text_parser

        parse = text_parser(context.layout.format.syntax)
        return assemble(parse(chunks, context), context)

    def _warn_of_unjudged(self, at_end: bool) -> None:
        """Warn once of what may be look-ups. A live stream has no end, so many are reported before it."""
        counts = self.unjudged()
        if counts.total() >= (1 if at_end else MAX_UNREPORTED) and not (self.field or self._has_warned):
            self._has_warned = True
            found = "; ".join(
                f"{reason}: {count:,}{'' if at_end else ' so far'}" for reason, count in counts.items()
            )
            warnings.warn(
                DgaWarning(f"{self.name}: these may be look-ups, and are not judged: {found}"), stacklevel=1
            )

    def _mixed_formats_error(self, other: Damage) -> InputError:
        assert self.format
        return InputError(
            f"only its {self.format.name} records were read, and from line {other.line} it has {other.cause} "
            "records of another layout: split it, or choose one format with ",
            Argument("input_format"),
        )

    def _no_names_error(self) -> InputError:
        assert self.format
        counts = [self.describe_passed_over()] if self.passed_over else []
        if self.damaged:
            counts.append(f"damaged records: {self.damaged:,}, the first at {self.first_damage}")
        advice = ["if it has some, use ", Argument("field"), " or "] if self.format.fields else ["check "]
        if self.format.syntax == "pattern":
            advice.insert(0, "turn on the server's query log, or ")
        problem = f"no names in this {self.format.name} input ({'; '.join(counts)}): "
        if self.format.syntax in ("pcap", "dnstap"):
            return InputError(problem, "it holds no DNS queries that can be read")
        for reason, text in self.format.advice.items():
            if reason in self.passed_over:
                return InputError(problem, text)
        return InputError(problem, *advice, Argument("input_format"))


def check_same_format(earlier: Format | None, format: Format) -> None:
    if earlier and earlier.name != format.name:
        raise InputError(f"the archive mixes {earlier.name} and {format.name} files: unpack it")
