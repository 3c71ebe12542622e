"""What the reader of each syntax is given, and what it hands back."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.errors import Argument
from dga.readers.batch import Records, Tally
from dga.readers.dates import Calendar
from dga.readers.formats import Format

Columns = dict[str, StringArray]  # by role
Mask = NDArray[np.bool_]

DETAIL_ROLES = {"client", "time", "rcode", "answers", "blocked", "port", "peer", "peer_port", "serial"}


class Layout(NamedTuple):
    """A format, and how one file has laid it out."""

    format: Format
    delimiter: str = ""
    header: tuple[str, ...] = ()
    first_line: int = 1  # of a table's rows
    json_lines: bool = False  # one record a line
    envelope: str = ""  # the JSON key that holds each line of a text log


class Doubt(Enum):
    """What an input looks like, while more of it may still show otherwise."""

    BAD_LINES = auto()  # of a list
    OTHER_LOG = auto()  # with no DNS line so far, as a system log may be
    UNCLEAR = auto()


class Job(NamedTuple):
    layout: Layout
    details: bool
    records: bool
    tally: Tally
    calendar: Calendar
    chosen: Mapping[str, str]  # the user's own fields, by role

    def wants(self, role: str) -> bool:
        question = self.layout.format.question
        return self.details or role not in DETAIL_ROLES or (question is not None and role == question[0])

    def fields(self) -> dict[str, list[str]]:
        """Return where to look for each role that is needed, the name first."""
        fields = {**self.layout.format.fields, **self.chosen}
        return {role: places.split(",") for role, places in fields.items() if self.wants(role)}


def field_argument(role: str) -> Argument:
    """Return the argument of `Reader` that says which field holds an attribute."""
    return Argument("field" if role == "name" else f"detail_fields[{role!r}]")


class Rows(NamedTuple):
    """A column for each role that the input has, before any row is left out."""

    columns: Columns
    records: Records | None = None

    def take(self, rows: Mask) -> "Rows":
        if rows.all():
            return self
        picked = np.flatnonzero(rows)
        return Rows(
            {role: column.take(picked) for role, column in self.columns.items()},
            self.records and self.records._replace(owners=self.records.owners[picked]),
        )


def filled(texts: StringArray) -> Mask:
    return texts.spans[:, 1] > texts.spans[:, 0]


def either(condition: Mask, chosen: StringArray, otherwise: StringArray) -> StringArray:
    """`numpy.where` for texts."""
    return otherwise.replace(condition, chosen.take(condition))


def note_damage(tally: Tally, texts: StringArray, first_line: int, cause: str) -> None:
    """Count texts as damaged records. Their buffer starts at `first_line`."""
    if len(texts):
        tally.damage(first_line + texts.data.count(b"\n", 0, texts.spans[0, 0]), cause, len(texts))
