"""Bring dga's warnings and errors from the executors to the driver, as they were raised."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pyspark import RDD, AccumulatorParam, SparkContext

from dga.errors import DgaError, DgaWarning
from dga.readers.dates import TimeWarning

Input = TypeVar("Input")
Output = TypeVar("Output")
ByText = dict[str, Exception]


class Union(AccumulatorParam[ByText]):
    def zero(self, value: ByText) -> ByText:
        return {}

    def addInPlace(self, value1: ByText, value2: ByText) -> ByText:
        value1.update(value2)
        return value1


class Messages:
    """Spark would try a failed task again and then bury its message, and leaves warnings in its own log."""

    def __init__(self, context: SparkContext) -> None:
        self.raised = context.accumulator(ByText(), Union())
        self.shown: set[str] = set()

    def catching(self, work: Callable[[Input], Iterable[Output]]) -> Callable[[Input], Iterator[Output]]:
        """Return `work` for an executor. After an error its output is cut short, and `collect` raises."""
        raised = self.raised

        def caught(argument: Input) -> Iterator[Output]:
            with warnings.catch_warnings(record=True, action="always", category=DgaWarning) as warned:
                try:
                    yield from work(argument)
                except DgaError as error:
                    raised.add({str(error): error})
            messages = (each.message for each in warned)
            raised.add({key_of(each): each for each in messages if isinstance(each, DgaWarning)})

        return caught

    def collect(self, rdd: RDD[Output]) -> list[Output]:
        """Return the items, after giving each new warning once and raising any error."""
        items = rdd.collect()
        for text, message in sorted(self.raised.value.items()):
            if not isinstance(message, DgaWarning):
                raise message
            if text not in self.shown:
                self.shown.add(text)
                warnings.warn(message, stacklevel=1)
        return items


def key_of(warning: DgaWarning) -> str:
    """Return a warning's text, without the example of a time, which differs between partitions."""
    return re.sub(r"'.*'|\d+", "", str(warning)) if isinstance(warning, TimeWarning) else str(warning)
