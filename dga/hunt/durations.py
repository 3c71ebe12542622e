"""Lengths of time as users give them."""

import re
from datetime import timedelta

from dga.errors import InputError

Duration = str | float | timedelta

UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
DURATION_PART = (
    r"(\d+(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) ?"
)
MAX_SECONDS = 366 * UNIT_SECONDS["d"]


def to_seconds(duration: Duration, subject: str) -> float:
    """Return a duration in seconds. `subject` names it in an error."""
    text = str(duration.total_seconds() if isinstance(duration, timedelta) else duration).strip().lower()
    text += "s" * text[-1:].isdigit()
    if not re.fullmatch(f"(?:{DURATION_PART})+", text):
        raise InputError(f"{subject} must be a duration such as 90s, 15m, 1h30m or 2d, not {duration!r}")
    seconds = sum(float(number) * UNIT_SECONDS[unit[0]] for number, unit in re.findall(DURATION_PART, text))
    if not 1 <= seconds <= MAX_SECONDS:
        raise InputError(f"{subject} must be from a second to a year long, not {duration!r}")
    return seconds
