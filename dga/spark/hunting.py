"""Hunt in a data frame. The look-ups stay on the executors, and the driver gets the infections."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark import Broadcast, StorageLevel, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.classic.dataframe import DataFrame as ClassicDataFrame

from dga.detector import Detector
from dga.errors import InputError
from dga.hunt import Finding
from dga.hunt.aggregator import BatchSummary, aggregate, with_unnamed_client
from dga.hunt.durations import Duration
from dga.hunt.hunter import Hunter
from dga.hunt.infections import Judge
from dga.hunt.observations import Observations
from dga.hunt.search import search
from dga.hunt.store import Store
from dga.spark.frames import PartitionReader, ReadOptions, Recognition, for_reading, map_tables, recognise
from dga.spark.messages import Messages
from dga.spark.partitioned import SparkObservations
from dga.spark.scoring import worker_detector

ROWS_PER_PARTITION = 1_000_000  # of observations, in a shuffle
SEQUENCE_BITS = 40  # for a row's place in its partition, below the partition's number


class Counts(NamedTuple):
    """What the driver learns of one partition."""

    summary: BatchSummary  # of all its batches, with no observations
    passed_over: Counter[str]
    rows: int  # of observations


class BroadcastJudge(Judge):
    """A judge that is pickled as a reference to its detector, which is sent once to each executor."""

    def __init__(self, detector: Broadcast[bytes], window: float) -> None:
        super().__init__(worker_detector(detector.value), window)
        self.broadcast = detector
        self.threads = 1  # Spark gives a task one core

    def __reduce__(self) -> tuple[Any, ...]:
        return BroadcastJudge, (self.broadcast, self.window)


def hunt(
    frame: DataFrame,
    *,
    detector: Detector | None = None,
    window: Duration | None = None,
    allow_clients: Iterable[str] = (),
    field: str | int | None = None,
    detail_fields: Mapping[str, str] | None = None,
    day_first: bool | None = None,
) -> list[Finding]:
    """Return the infected clients that a frame of look-ups shows, as `dga.hunt.hunt` would.

    The first three options are those of `dga.hunt.Hunter`, and the others those of `dga.readers.Reader`.
    """
    if not isinstance(frame, DataFrame):
        raise TypeError(f"expected a Spark data frame, not {type(frame).__name__}: see dga.hunt.hunt")
    if not isinstance(frame, ClassicDataFrame):
        raise InputError("hunting needs a classic Spark session: Spark Connect has no RDDs")
    if frame.isStreaming:
        raise InputError("hunting needs a whole log, and this frame is a stream: use spark.read")
    hunter, options = Hunter(detector, window, allow_clients), ReadOptions(field, day_first, detail_fields)
    context = frame.sparkSession.sparkContext
    messages = Messages(context)
    if not (recognition := recognise(frame, options, messages)):
        return []
    judge = BroadcastJudge(context.broadcast(pickle.dumps(hunter.detector)), hunter.window)
    work = messages.catching(partial(read, judge, options, recognition))
    outputs = map_tables(for_reading(frame, options, recognition), work).persist(StorageLevel.DISK_ONLY)
    try:
        counts = messages.collect(outputs.filter(lambda output: isinstance(output, Counts)))
        reader = PartitionReader(pa.table({}), options, recognition)
        reader.passed_over = sum((each.passed_over for each in counts), Counter())
        whole = total(each.summary for each in counts)
        reader.check_names(whole.lookups)
        list(hunter._coverage.track(reader, [whole]))
        hunter._coverage.warn()
        pieces = outputs.filter(lambda output: isinstance(output, Observations))
        pieces = pieces.map(with_unnamed_client) if whole.with_client else pieces
        partitions = max(context.defaultParallelism, sum(each.rows for each in counts) // ROWS_PER_PARTITION)
        return search(SparkObservations(pieces, partitions, messages), judge, hunter._allowed)
    finally:
        outputs.unpersist()
        judge.broadcast.destroy()


def read(
    judge: Judge, options: ReadOptions, recognition: Recognition, table: pa.RecordBatchReader
) -> Iterator[Observations | Counts]:
    """Yield one partition's observations, and then its counts."""
    task = TaskContext.get()
    assert task
    reader, store, summary, rows = PartitionReader(table, options, recognition), Store(), total([]), 0
    store.next_sequence = task.partitionId() << SEQUENCE_BITS
    for each in map(partial(aggregate, judge.detector), reader):
        store.add(each.observations)
        summary = total([summary, each])
    for piece in store.pieces():
        rows += len(piece)
        yield piece
    yield Counts(summary, reader.passed_over, rows)


def total(summaries: Iterable[BatchSummary]) -> BatchSummary:
    """Return the sums of the summaries' counts, with no observations."""
    sums: dict[str, Any] = dict.fromkeys(BatchSummary._fields, 0)
    for summary in summaries:
        sums.update(
            (name, sums[name] + value) for name, value in summary._asdict().items() if isinstance(value, int)
        )
    return BatchSummary(**sums)._replace(observations=Observations.join([]))
