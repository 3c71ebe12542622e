"""Read dates, however a log or a spreadsheet spells them."""

import math
import re
import warnings
from datetime import UTC, datetime, timedelta

from dga.errors import Argument, DgaWarning

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
SPELLINGS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]+(?P<month>\d\d?|[a-z]{3})[a-z]*[-/., ]+(?P<year>\d{4})",
    r"(?P<month>[a-z]{3})[a-z]* +(?P<day>\d\d?)\b(?:,? (?P<year>\d{4}))?",
)


class TimeWarning(DgaWarning):
    """Some times of an input were guessed at, or could not be read."""


class Calendar:
    """The dates of one input. Unless told, it learns from one such as 4/30/2024 whether days come first."""

    def __init__(self, day_first: bool | None = None) -> None:
        self.told = day_first
        self.day_first = day_first
        self.has_failed = False

    def midnight(self, date: bytes, twelve_hour: bool) -> float:
        """Return the start of a day in UTC, as epoch seconds, or NaN."""
        text = date.decode("latin-1").lower()
        found = next(filter(None, (re.search(spelling, text) for spelling in SPELLINGS)), None)
        if found is None:
            return math.nan
        try:
            day = int(found["day"])
            month = int(found["month"]) if found["month"].isdigit() else MONTHS.index(found["month"]) + 1
            has_two_readings = found.start("day") < found.start("month") and found["month"].isdigit()
            if has_two_readings and not self._is_day_first(found[0], day, month, twelve_hour):
                day, month = month, day
            return datetime(int(found["year"] or latest_year(month, day)), month, day, tzinfo=UTC).timestamp()
        except ValueError:
            return math.nan

    def _is_day_first(self, date: str, first: int, second: int, twelve_hour: bool) -> bool:
        if self.told is None and max(first, second) > 12:
            self.day_first = first > 12
        if self.day_first is not None or first == second or ("." in date and not twelve_hour):
            return self.day_first is not False
        self.day_first = not twelve_hour
        guess, other = "day" if self.day_first else "month", Argument(f"day_first={not self.day_first}")
        self._warn(f"{date} is read {guess} first: pass ", other, " if that is wrong")
        return self.day_first

    def give_up_on(self, stamp: str) -> None:
        if not self.has_failed:
            self._warn(f"times such as {stamp[:40]!r} cannot be read: save them as 2024-05-01 10:00:00")
        self.has_failed = True

    def _warn(self, *parts: str) -> None:
        warnings.warn(TimeWarning(*parts), stacklevel=1)


def latest_year(month: int, day: int) -> int:
    """Syslog gives no year. Take the last one that does not put the day in the future, in any zone."""
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    return tomorrow.year - ((month, day) > (tomorrow.month, tomorrow.day))
