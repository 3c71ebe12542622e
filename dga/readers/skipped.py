"""Count the records that give no name."""

from collections import Counter
from typing import NamedTuple

from dga._util.strings import StringArray

# The keys of `passed_over` under which binary inputs count look-ups that they cannot read.
UNREADABLE_LOOKUPS = (
    "questions to ports other than 53",
    "packets of encrypted DNS",
    "frames logged without their DNS message",
)


class Damage(NamedTuple):
    """Where a record could not be parsed, and why."""

    line: int
    cause: str
    unit: str = "line"  # what `line` counts: in a binary input, packets or frames

    def __str__(self) -> str:
        return f"{self.unit} {self.line}: {self.cause}"


class SkipCounts:
    """Counts of skipped records: `damaged` ones cannot be parsed, and those `passed_over` are not wanted."""

    def __init__(self) -> None:
        self.damaged = 0
        self.first_damage: Damage | None = None
        self.passed_over: Counter[str] = Counter()  # by reason
        self.possible_lookups = 0  # among those passed over
        self.first_possible_lookup = 0  # its line
        self.other_format: Damage | None = None  # the first record of another format, with that one's name
        self.probes = 0  # records that were considered for that

    def add_damage(self, line: int, cause: str, count: int = 1, unit: str = "line") -> None:
        self.damaged += count
        if self.first_damage is None or line < self.first_damage.line:  # a block is checked in several passes
            self.first_damage = Damage(line, cause, unit)

    def add_damaged_records(self, records: StringArray, first_line: int, cause: str) -> None:
        """Count `records` as damaged. `first_line` is the line number at which their buffer starts."""
        if len(records):
            self.add_damage(line_of(records, first_line), cause, len(records))

    def add_possible_lookups(self, records: StringArray, first_line: int) -> None:
        if len(records):
            self.first_possible_lookup = self.first_possible_lookup or line_of(records, first_line)
            self.possible_lookups += len(records)

    def add_other_format(self, records: StringArray, first_line: int, name: str) -> None:
        self.other_format = Damage(line_of(records, first_line), name)

    def pass_over(self, reason: str, count: int = 1) -> None:
        if count:
            self.passed_over[reason] += count

    def unjudged(self) -> Counter[str]:
        """Return the counts of the records that may be look-ups but gave no name, by description."""
        counts = Counter({reason: self.passed_over[reason] for reason in UNREADABLE_LOOKUPS})
        counts[f"records with no name from line {self.first_possible_lookup}"] = self.possible_lookups
        return +counts

    def describe_passed_over(self) -> str:
        """Return `passed_over` as text, the most common reason first."""
        counts = sorted(self.passed_over.items(), key=lambda item: (-item[1], item[0]))
        return "; ".join(f"{reason}: {count:,}" for reason, count in counts)


def line_of(records: StringArray, first_line: int) -> int:
    """Return the first record's line number, given the one at which their buffer starts."""
    return first_line + records.data.count(b"\n", 0, records.spans[0, 0])
