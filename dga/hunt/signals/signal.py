"""What a signal reports."""

from typing import NamedTuple


class Signal(NamedTuple):
    name: str
    evidence: float  # in nats
    reason: str  # in plain words


def span_of(seconds: float) -> str:
    """Return a length of time as people say it."""
    units = [("day", 86_400), ("hour", 3600), ("minute", 60)]
    unit, size = next((each for each in units if seconds >= 2 * each[1]), ("second", 1))
    return count_of(max(round(seconds / size), 1), unit)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
