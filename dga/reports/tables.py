"""Tables of figures, worded once for the terminal and the page."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from dga.writers.escapes import one_line

UNMEASURED = "too few"


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # from the left. The others hold numbers.

    def __str__(self) -> str:
        rows = [list(map(one_line, row)) for row in [self.header, *self.rows]]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

        def padded(column: int, cell: str) -> str:
            room = " " * (widths[column] - cell_len(cell))
            return cell + room if column < self.text_columns else room + cell

        lines = ("".join(f"  {padded(*cell)}" for cell in enumerate(row)).rstrip() for row in rows)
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
