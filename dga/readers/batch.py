"""What reading gives: batches of names, and a tally of what was left out."""

from collections import Counter
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray


class Outcome(IntEnum):
    """How a look-up ended. OTHER covers failures, empty answers and whatever a filter blocked."""

    UNKNOWN = 0
    RESOLVED = 1
    NXDOMAIN = 2
    OTHER = 3


class Records(NamedTuple):
    """The records of a batch as they were written, those with no name included."""

    syntax: str  # "table", "zeek" or "json"
    texts: StringArray
    owners: NDArray[np.intp]  # for each name of the batch, the record that it came from
    delimiter: str = ""
    header: tuple[str, ...] = ()  # empty where a table has none
    widths: NDArray[np.int64] | None = None  # cells in each row of a table
    preamble: tuple[bytes, ...] = ()  # Zeek's header lines


class Batch(NamedTuple):
    """Names as the input gives them, with parallel columns. The last six are there on request."""

    names: StringArray
    families: StringArray | None = None
    clients: StringArray | None = None  # "" where unknown
    times: NDArray[np.float64] | None = None  # epoch seconds, NaN where unknown
    outcomes: NDArray[np.uint8] | None = None  # values of Outcome
    is_reply: NDArray[np.bool_] | None = None  # the row repeats a question to give its outcome
    records: Records | None = None
    servers: StringArray | None = None  # who was asked on port 53, "" where unknown


class Damage(NamedTuple):
    line: int
    cause: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}"


class Tally:
    """Counts of the records that gave no name."""

    def __init__(self) -> None:
        self.damaged = 0
        self.first_damage: Damage | None = None
        self.passed_over: Counter[str] = Counter()

    def damage(self, line: int, cause: str, count: int = 1) -> None:
        self.damaged += count
        self.first_damage = self.first_damage or Damage(line, cause)

    def pass_over(self, reason: str, count: int = 1) -> None:
        if count:
            self.passed_over[reason] += count

    def omissions(self) -> str:
        return "; ".join(f"{reason}: {count:,}" for reason, count in self.passed_over.most_common())
