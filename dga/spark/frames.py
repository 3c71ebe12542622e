"""Read a data frame's partitions on the executors, as parts of one table."""

import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import AtomicType, DataType, MapType, StructType

from dga.readers import Batch, Format, Reader
from dga.readers.columnar.blocks import SAMPLE_ROWS, is_wanted
from dga.readers.context import ReadContext
from dga.readers.layout import Layout
from dga.readers.syntax.tables import find_columns
from dga.spark.messages import Messages

POSITION = "dga_position"


class ReadOptions(NamedTuple):
    """Arguments of `Reader`."""

    field: str | int | None = None
    day_first: bool | None = None
    detail_fields: Mapping[str, str] | None = None


class Recognition(NamedTuple):
    """What a sample of a frame's rows shows."""

    format: Format
    titles: dict[str, list[str]]  # of each attribute's columns
    day_first: bool | None


class PartitionReader(Reader):
    """Reads some rows of a frame. They are recognised only if no `recognition` is given."""

    def __init__(self, table: Any, options: ReadOptions, recognition: Recognition | None = None) -> None:
        super().__init__(table, details=True, **options._asdict())
        self.recognition = recognition
        if recognition:
            self.format, self.date_parser.day_first = recognition.format, recognition.day_first

    def __iter__(self) -> Iterator[Batch]:
        """Unlike a whole input, a partition may have no names."""
        return (batch for batch in self._read_source() if len(batch.names))

    def _recognise_columns(
        self, syntax: str, earlier_format: Format | None, titles: Sequence[str], rows: Sequence[Sequence[str]]
    ) -> ReadContext:
        if not self.recognition:
            context = super()._recognise_columns(syntax, earlier_format, titles, rows)
            found = {
                key: [titles[at] for at in places] for key, places in find_columns(titles, context).items()
            }
            self.recognition = Recognition(context.layout.format, found, None)
        # As in a table with a header, a column may be empty throughout.
        self.format = self.recognition.format._replace(syntax="table")
        return self._context(Layout(self.format, header=tuple(titles)))

    def check_names(self, names: int) -> None:
        """Raise an error if the whole frame has rows but no `names`. `passed_over` must count all of it."""
        if not names and self.passed_over:
            raise self._no_names_error()


def recognise(frame: DataFrame, options: ReadOptions, messages: Messages) -> Recognition | None:
    """Return what some partitions' first rows show, or None if there are none. An executor reads them."""

    def work(table: pa.RecordBatchReader) -> Iterator[Recognition]:
        reader = PartitionReader(table.read_all().combine_chunks(), options)
        list(reader)
        assert reader.recognition
        yield reader.recognition._replace(day_first=reader.date_parser.day_first)

    sample = with_positions(frame).limit(SAMPLE_ROWS).sortWithinPartitions(POSITION).drop(POSITION)
    found = messages.collect(map_tables(sample, messages.catching(work)))
    return found[0] if found else None


def for_reading(frame: DataFrame, options: ReadOptions, recognition: Recognition) -> DataFrame:
    """Return the columns that are needed, with each reply after its query and in the same partition."""
    titles, numbered = recognition.titles, with_numbered_columns(frame)

    def columns_of(wanted: Collection[str]) -> dict[str, Column]:
        fields = enumerate(frame.schema)
        return dict(
            chain.from_iterable(nested(numbered[at], each.name, each.dataType, wanted) for at, each in fields)
        )

    rows = numbered
    if recognition.format.queries and {"type", "time"} <= titles.keys():
        names = (functions.lower(column.cast("string")) for column in columns_of(titles["name"]).values())
        rows = with_positions(rows).repartition(*names)
        rows = rows.sortWithinPartitions(*columns_of(titles["time"]).values(), POSITION).drop(POSITION)
    if any(str(field).isdecimal() for field in [options.field, *(options.detail_fields or {}).values()]):
        return rows.toDF(*frame.columns)  # the columns must keep their numbers
    columns = columns_of(list(chain.from_iterable(titles.values())))
    return rows.select(*(column.alias(title) for title, column in columns.items()))


def nested(
    column: Column, title: str, kind: DataType, wanted: Collection[str]
) -> Iterator[tuple[str, Column]]:
    """Yield the title of each `wanted` part of a column, and that part. A list is kept whole."""
    if isinstance(kind, StructType):
        for field in kind:
            yield from nested(column[field.name], f"{title}.{field.name}", field.dataType, wanted)
    elif isinstance(kind, MapType) and isinstance(kind.valueType, AtomicType):
        # A partition's first rows may lack a key that the sample has.
        paths = (each for each in wanted if each.startswith(f"{title}."))
        yield from ((path, column[path.removeprefix(f"{title}.")]) for path in paths)
    elif is_wanted(title, wanted):
        yield title, column


def with_positions(frame: DataFrame) -> DataFrame:
    """Return the frame with a column that rises in the order of its rows, which a shuffle loses."""
    return frame.withColumn(POSITION, functions.monotonically_increasing_id())


def with_numbered_columns(frame: DataFrame) -> DataFrame:
    """Spark takes a dot in a column's name for a path, and cannot tell two columns of one name apart."""
    return frame.toDF(*(f"column{number}" for number in range(len(frame.columns))))


def map_tables(frame: DataFrame, work: Callable[[pa.RecordBatchReader], Iterable[Any]]) -> RDD[Any]:
    """Return all that `work` yields for each partition that has rows."""
    titles = frame.columns

    def pickled(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        titled = (batch.rename_columns(titles) for batch in batches if len(batch))
        if (first := next(titled, None)) is not None:
            for output in work(pa.RecordBatchReader.from_batches(first.schema, chain([first], titled))):
                yield pa.record_batch({"output": pa.array([pickle.dumps(output)], pa.binary())})

    outputs = with_numbered_columns(frame).mapInArrow(pickled, "output binary")
    return outputs.rdd.map(lambda row: pickle.loads(row.output))
