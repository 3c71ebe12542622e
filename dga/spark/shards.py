"""`Shards` on a cluster: one part to each partition of an RDD.

Spark broadcasts any large inputs that a stage's function holds. It recomputes what a lost executor held, and
gets the same parts, because every stage is a pure function.
"""

from collections.abc import Callable
from operator import add

from pyspark import RDD, StorageLevel

from dga.training.shards import Output, Part, Shards


class SparkShards(Shards[Part]):
    def __init__(self, parts: RDD[Part]) -> None:
        self.parts = parts.persist(StorageLevel.DISK_ONLY)  # the heap is small, and Python does the work

    def __len__(self) -> int:
        return self.parts.getNumPartitions()

    def map(self, work: Callable[[int, Part], Output]) -> "SparkShards[Output]":
        return SparkShards(self._each(work))

    def collect(self, work: Callable[[int, Part], Output]) -> list[Output]:
        return self._each(work).collect()

    def sum(self, work: Callable[[Part], Output]) -> Output:
        """Executors add in pairs, so that at most four results reach the driver."""
        return self.parts.map(work).treeReduce(add, depth=len(self).bit_length())

    def _each(self, work: Callable[[int, Part], Output]) -> RDD[Output]:
        return self.parts.mapPartitionsWithIndex(lambda shard, parts: [work(shard, part) for part in parts])
