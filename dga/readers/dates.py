"""Parse the date formats and the names of time zones that logs and spreadsheets write."""

import math
import re
import warnings
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from dga.errors import Argument, DgaWarning

MIN_YEAR, MAX_YEAR = 1970, 2099
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
DATE_PATTERNS = (
    r"(?P<year>\d{4})[-/.] ?(?P<month>\d\d?)[-/.] ?(?P<day>\d\d?)\.?",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<day>\d\d?)(?P<separator>[-/. ]) ?(?P<month>\d\d?)(?P=separator) ?(?P<year>\d{4})\.?",
    r"(?P<day>\d\d?)(?P<separator>[-/.])(?P<month>\d\d?)(?P=separator)(?P<year>\d\d)",
    rf"{DAY}[-/. ]*{MONTH}[-/, ]*(?P<year>\d{{4}})",
    rf"{DAY}[-/]{MONTH}[-/](?P<year>\d\d)",
    rf"(?<=[a-z], ){DAY} {MONTH} (?P<year>\d\d)",  # RFC 822, after the day of the week
    rf"(?P<year>\d{{4}})[-/ ]{MONTH}[-/ ]+{DAY}",
    rf"{MONTH}[-/ ]+{DAY}[-/, ]+(?P<year>\d{{4}}|\d\d)",
)
# In a log's line, 1 May 24 may be a count before syslog's May 24.
CELL_PATTERN = rf"{DAY} {MONTH} (?P<year>\d\d)"
YEARLESS_PATTERNS = (rf"{MONTH} +{DAY}", rf"{DAY}[- ]{MONTH}")
BEFORE_DATE, AFTER_DATE = r"(?<!\w)(?<!\d[-/.])", r"""(?:t|,? at | time=|[\s,@_:/"'\]-]*)\Z"""

# Hours east of UTC -> the abbreviations that mean nothing else in common use.
ZONES = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "MDT",
    -5: "EST CDT",
    -4: "EDT",
    -3.5: "NST",
    -3: "ADT BRT ART",
    -2.5: "NDT",
    0: "Z UT UTC GMT WET",
    1: "CET MEZ WEST WAT",
    2: "CEST MESZ EET SAST CAT",
    3: "EEST MSK EAT IDT TRT",
    5: "PKT",
    7: "WIB ICT",
    8: "HKT SGT AWST PHT MYT",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
    math.nan: "AST BST CST GST IST SST AMT",  # each names several zones
}


class TimeWarning(DgaWarning):
    """Some times of an input were ambiguous, or could not be read."""


class DateParser:
    """Parses the dates of one input, and warns once of each kind of doubt.

    If `day_first` is None, it is inferred from unambiguous dates such as 4/30/2024.
    """

    def __init__(self, day_first: bool | None = None) -> None:
        self.is_order_given = day_first is not None
        self.day_first = day_first
        self.is_quiet = False
        self._warned: set[str] = set()

    def parse(self, date: bytes, twelve_hour: bool, year: int, in_line: bool) -> tuple[float, bool]:
        """Return the start of the day that a text ends with, in UTC or NaN, and whether it has its year.

        `year` is the one that follows the time of day, or 0.
        """
        match = find_date(date, in_line)
        if match is None:
            return math.nan, True
        day = int(match["day"])
        month = int(match["month"]) if match["month"].isdigit() else MONTHS.index(match["month"][:3]) + 1
        if written_year := match.groupdict().get("year", ""):
            year = int(written_year)
            year += 0 if len(written_year) > 2 else 1900 if year >= MIN_YEAR % 100 else 2000
        if "separator" in match.groupdict():
            text = match.string[match.start() : match.end("year")]
            if len(written_year) == 2 and not self._is_year_last(text, twelve_hour):
                return math.nan, True
            if not self._is_day_first(text, day, month, twelve_hour):
                day, month = month, day
        if written_year:
            return midnight(year, month, day), True
        return midnight(year or latest_year(month, day), month, day), False

    def _is_year_last(self, date: str, twelve_hour: bool) -> bool:
        """Return whether to read a date such as 24/05/01 with its year last, and warn if that is a guess."""
        if self.is_order_given or twelve_hour or "." in date or len(date) < len("yy/mm/dd"):
            return True
        if int(date[3:5]) > 12 or int(date[:2]) > datetime.now(UTC).year % 100:  # it cannot be first
            return True
        if "-" in date:  # as often first as last
            options = Argument("day_first=True"), " or ", Argument("day_first=False")
            self._warn(
                "year", f"{date} is not read, as its year may be first: if it is last, pass ", *options
            )
            return False
        self._warn("year", f"{date} is read with its year last: if that is wrong, save it with four digits")
        return True

    def _is_day_first(self, date: str, first: int, second: int, twelve_hour: bool) -> bool:
        if not self.is_order_given and max(first, second) > 12:
            self.day_first = first > 12
        if self.day_first is not None or first == second or ("." in date and not twelve_hour):
            return self.day_first is not False
        self.day_first = not twelve_hour
        guess, other = "day" if self.day_first else "month", Argument(f"day_first={not self.day_first}")
        self._warn("order", f"{date} is read {guess} first: pass ", other, " if that is wrong")
        return self.day_first

    def warn_unparsed(self, timestamp: str) -> None:
        self._warn(
            "form", f"times such as {timestamp[:40]!r} cannot be read: save them as 2024-05-01 10:00:00"
        )

    def warn_of_zone(self, zone: str) -> None:
        problem = f"the time zone {zone[:40]!r} is ambiguous or unknown, so its times are taken as UTC"
        self._warn("zone", f"{problem}: save them with an offset, such as +02:00")

    def _warn(self, kind: str, *parts: str) -> None:
        if not self.is_quiet and kind not in self._warned:
            self._warned.add(kind)
            warnings.warn(TimeWarning(*parts), stacklevel=1)


@lru_cache(maxsize=1024)  # rows that are not in order of time change their date often
def find_date(date: bytes, in_line: bool) -> re.Match[str] | None:
    """Return the match of the date that a text ends with."""
    text = date.decode("utf-8", "replace").lower()
    patterns = (*DATE_PATTERNS, *([] if in_line else [CELL_PATTERN]), *YEARLESS_PATTERNS)
    matches = (re.search(BEFORE_DATE + pattern + AFTER_DATE, text, re.ASCII) for pattern in patterns)
    return next(filter(None, matches), None)


def midnight(year: int, month: int, day: int) -> float:
    """Return the start of a day in UTC, as epoch seconds, or NaN if no log could have that day."""
    try:
        return (
            datetime(year, month, day, tzinfo=UTC).timestamp() if MIN_YEAR <= year <= MAX_YEAR else math.nan
        )
    except ValueError:
        return math.nan


def latest_year(month: int, day: int) -> int:
    """Return the latest year that has the day, and not in the future in any time zone. Syslog gives none."""
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    year = tomorrow.year - ((month, day) > (tomorrow.month, tomorrow.day))
    return year - year % 4 if (month, day) == (2, 29) else year
