"""Parse the date formats that logs and spreadsheets write."""

import math
import re
import warnings
from datetime import UTC, datetime, timedelta

from dga.errors import Argument, DgaWarning

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DATE_PATTERNS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]+(?P<month>\d\d?|[a-z]{3})[a-z]*[-/., ]+(?P<year>\d{4})",
    r"(?P<month>[a-z]{3})[a-z]* +(?P<day>\d\d?)\b(?:,? (?P<year>\d{4}))?",
)


class TimeWarning(DgaWarning):
    """Some times of an input were ambiguous, or could not be read."""


class DateParser:
    """Parses the dates of one input.

    If `day_first` is None, it is inferred from unambiguous dates such as 4/30/2024.
    """

    def __init__(self, day_first: bool | None = None) -> None:
        self.is_order_given = day_first is not None
        self.day_first = day_first
        self.has_warned = False

    def parse(self, date: bytes, twelve_hour: bool) -> float:
        """Return the start of a day in UTC, as epoch seconds, or NaN."""
        text = date.decode("latin-1").lower()
        match = next(filter(None, (re.search(pattern, text) for pattern in DATE_PATTERNS)), None)
        if match is None:
            return math.nan
        try:
            day = int(match["day"])
            month = int(match["month"]) if match["month"].isdigit() else MONTHS.index(match["month"]) + 1
            is_ambiguous = match.start("day") < match.start("month") and match["month"].isdigit()
            if is_ambiguous and not self._is_day_first(match[0], day, month, twelve_hour):
                day, month = month, day
            return datetime(int(match["year"] or latest_year(month, day)), month, day, tzinfo=UTC).timestamp()
        except ValueError:
            return math.nan

    def _is_day_first(self, date: str, first: int, second: int, twelve_hour: bool) -> bool:
        if not self.is_order_given and max(first, second) > 12:
            self.day_first = first > 12
        if self.day_first is not None or first == second or ("." in date and not twelve_hour):
            return self.day_first is not False
        self.day_first = not twelve_hour
        guess, other = "day" if self.day_first else "month", Argument(f"day_first={not self.day_first}")
        self._warn(f"{date} is read {guess} first: pass ", other, " if that is wrong")
        return self.day_first

    def warn_unparsed(self, timestamp: str) -> None:
        if not self.has_warned:
            self._warn(f"times such as {timestamp[:40]!r} cannot be read: save them as 2024-05-01 10:00:00")
        self.has_warned = True

    def _warn(self, *parts: str) -> None:
        warnings.warn(TimeWarning(*parts), stacklevel=1)


def latest_year(month: int, day: int) -> int:
    """Return the latest year that does not put the day in the future in any time zone. Syslog gives none."""
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    return tomorrow.year - ((month, day) > (tomorrow.month, tomorrow.day))
