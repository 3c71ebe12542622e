"""Training data in parts. Every stage is a function of one part, so a cluster runs the same code."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import add
from typing import Any, Protocol, TypeVar

Part = TypeVar("Part", covariant=True)
Output = TypeVar("Output")


class Shards(Protocol[Part]):
    def __len__(self) -> int: ...

    def map(self, work: Callable[[int, Part], Output]) -> "Shards[Output]":
        """Return new shards, made from each one's number and content."""

    def collect(self, work: Callable[[int, Part], Output]) -> list[Output]:
        """Return a small result from each shard, in order."""

    def sum(self, work: Callable[[Part], Output]) -> Output:
        """Add up a result from each shard. Results must add exactly, since the order is not fixed."""


class LocalShards(Shards[Part]):
    """Shards in this process. Each stage spreads its own work over the cores."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self.parts = list(parts)

    def __len__(self) -> int:
        return len(self.parts)

    def map(self, work: Callable[[int, Part], Output]) -> Shards[Output]:
        return LocalShards(self.collect(work))

    def collect(self, work: Callable[[int, Part], Output]) -> list[Output]:
        return [work(number, part) for number, part in enumerate(self.parts)]

    def sum(self, work: Callable[[Part], Output]) -> Output:
        results: Iterable[Any] = map(work, self.parts)
        total: Output = reduce(add, results)
        return total
