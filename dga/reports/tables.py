"""Tables, bullet lists and percentages for reports."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dga.writers.align import align_row, display_width
from dga.writers.escapes import one_line

UNMEASURED = "too few"


class Table(NamedTuple):
    """A table of text. `str` aligns it for a terminal, and the HTML report reads its fields."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # how many of the first columns are left-aligned; the rest hold numbers

    def __str__(self) -> str:
        rows = [list(map(one_line, row)) for row in [self.header, *self.rows]]
        widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
        alignments = "".join("<" if column < self.text_columns else ">" for column in range(len(widths)))
        lines = (f"  {align_row(row, widths, alignments)}".rstrip() for row in rows)
        return "\n".join([one_line(self.title), *lines])


def bullets(title: str, sentences: Iterable[str]) -> str:
    lines = [
        textwrap.fill(
            one_line(each), 100, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False
        )
        for each in sentences
    ]
    return "\n".join([title, *lines]) if lines else ""


def percent(share: float | None, decimals: int = 1) -> str:
    return UNMEASURED if share is None else f"{share:.{decimals}%}"


def rate_name(fpr: float) -> str:
    return f"{100 * fpr:g}%"
