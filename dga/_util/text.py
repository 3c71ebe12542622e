"""Lists in messages."""

from collections.abc import Iterable

MAX_LISTED = 5


def first_few(items: Iterable[str]) -> str:
    """Return the first few distinct items, and the number of the others."""
    distinct = list(dict.fromkeys(items))
    others = len(distinct) - MAX_LISTED
    return ", ".join(distinct[:MAX_LISTED]) + (f" and {others:,} more" if others > 0 else "")
