"""`Partitioned` on a cluster. A task keeps its partition in a `Store`, which bounds its memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from pyspark import RDD

from dga.hunt.network import Survey
from dga.hunt.observations import Observations
from dga.hunt.partitioned import Output, PrepareFor
from dga.hunt.store import Store, batched
from dga.readers.rows import Mask
from dga.spark.messages import Messages

MAX_MERGED_SURVEYS = 32  # by one task

Pieces = Iterable[Observations]


class SparkGroups(NamedTuple):
    """Spark keeps the output of a shuffle, so each `collect` starts from there."""

    pieces: RDD[Observations]  # a client's rows are all in one partition
    groups_of: Callable[[Pieces], Pieces]  # of one partition
    messages: Messages

    def collect(self, work: Callable[[Observations], Iterable[Output]]) -> list[Output]:
        groups_of = self.groups_of

        def outputs(pieces: Pieces) -> Iterator[Output]:
            return (output for rows in groups_of(pieces) for output in work(rows))

        return self.messages.collect(self.pieces.mapPartitions(self.messages.catching(outputs)))


class SparkObservations(NamedTuple):
    pieces: RDD[Observations]
    partitions: int  # of each shuffle
    messages: Messages

    def survey(self, conclude: Callable[[Survey], Output]) -> Output:
        """The surveys are merged and concluded on the executors, since they hold hosts and names."""
        surveys = self.pieces.mapPartitionsWithIndex(lambda number, pieces: [(number, Survey(pieces))])
        while (count := surveys.getNumPartitions()) > 1:
            surveys = surveys.map(lambda pair: (pair[0] // MAX_MERGED_SURVEYS, pair[1]))
            surveys = surveys.reduceByKey(Survey.merge, -(-count // MAX_MERGED_SURVEYS), int)
        return self.messages.collect(surveys.values().map(conclude))[0]

    def by_client(self, prepare_for: PrepareFor) -> SparkGroups:
        """The rows are shuffled by domain to be prepared, and then by client."""

        def prepared(pieces: Pieces) -> Pieces:
            return store_of(pieces).by_client(prepare_for).groups()

        by_domain = self.shuffled(self.pieces, "domain").mapPartitions(self.messages.catching(prepared))
        return SparkGroups(
            self.shuffled(by_domain, "client"), lambda pieces: store_of(pieces).client_groups(), self.messages
        )

    def select(self, pick: Callable[[Observations], Mask]) -> SparkGroups:
        picked = self.pieces.map(lambda piece: Observations.join([piece.take(pick(piece))]))
        return SparkGroups(
            self.shuffled(picked, "client"), lambda pieces: [Observations.join(pieces)], self.messages
        )

    def shuffled(self, pieces: RDD[Observations], column: str) -> RDD[Observations]:
        """Return the rows, with all those that have the same value of `column` in one partition."""
        parts = pieces.mapPartitions(partial(split, column=column, partitions=self.partitions))
        return parts.partitionBy(self.partitions, int).values()


def split(pieces: Pieces, column: str, partitions: int) -> Iterator[tuple[int, Observations]]:
    for piece in batched(pieces):
        # A fingerprint's low byte is zero, and a `Store` divides the clients by the high one.
        numbers = (piece[column] >> np.uint64(8)) % np.uint64(partitions)
        yield from ((number, Observations.join([rows])) for number, rows in piece.split(numbers).items())


def store_of(pieces: Pieces) -> Store:
    store = Store()
    for piece in pieces:
        store.add_numbered(piece)
    return store
