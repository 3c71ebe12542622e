"""Parsed records as columns of strings, which is what every parser yields."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers.batch import Records
from dga.readers.match import is_in

Columns = dict[str, StringArray]  # by attribute: see `Format`
Mask = NDArray[np.bool_]


class Rows(NamedTuple):
    """A column for each attribute that the input has, and the original records if they were requested."""

    columns: Columns
    records: Records | None = None
    texts: StringArray | None = None  # each row's record as written
    first_line: int = 1  # the line number at which the buffer of `texts` starts

    def take(self, mask: Mask) -> "Rows":
        return self if mask.all() else self.take_indices(np.flatnonzero(mask))

    def take_indices(self, indices: NDArray[np.intp]) -> "Rows":
        return Rows(
            {attribute: column.take(indices) for attribute, column in self.columns.items()},
            self.records and self.records._replace(record_indices=self.records.record_indices[indices]),
            None if self.texts is None else self.texts.take(indices),
            self.first_line,
        )


def without_echoes(columns: Columns, record_indices: NDArray[np.intp]) -> tuple[Columns, NDArray[np.intp]]:
    """Drop the second copy of a name from a record that lists both a query's question and its reply's."""
    rows, names = np.flatnonzero(record_indices[1:] == record_indices[:-1]) + 1, columns["name"]
    if not len(rows):
        return columns, record_indices
    is_lookup = non_empty(first_non_empty(columns.get(each, names.blank()) for each in ("type", "rcode")))
    echoes = [row for row in rows[is_lookup[rows]].tolist() if names[row] == names[row - 1]]
    kept = np.delete(np.arange(len(names)), echoes)
    return {attribute: column.take(kept) for attribute, column in columns.items()}, record_indices[kept]


def has_value(strings: StringArray, values: Sequence[str]) -> Mask:
    """Return a mask of the strings among the values, in which a final `*` stands for any further text."""
    if not strings.data:  # a column that the format lacks
        return np.full(len(strings), "" in values)
    numbers = [f"{value}.0" for value in values if value.isdecimal()]  # as pandas writes a column with gaps
    mask = is_in(strings, [value for value in values if not value.endswith("*")] + numbers)
    if prefixes := [value[:-1] for value in values if value.endswith("*")]:
        mask |= is_in(strings, prefixes, as_prefix=True) & non_empty(strings)
    return mask


def non_empty(strings: StringArray) -> Mask:
    """Return a mask of the strings that are not empty."""
    return strings.spans[:, 1] > strings.spans[:, 0]


def first_non_empty(columns: Iterable[StringArray]) -> StringArray:
    """Return each row's first string that is not empty, among columns of one length."""
    first, *others = columns
    for other in others:
        is_used = ~non_empty(first) & non_empty(other)
        if is_used.all():
            first = other
        elif other.data is first.data:
            first = StringArray(first.data, np.where(is_used[:, None], other.spans, first.spans))
        else:
            first = where(is_used, other, first)
    return first


def constant(text: str, count: int) -> StringArray:
    """Return a column with the same text in every row."""
    return StringArray.of([text]).take(np.zeros(count, np.intp))


def where(condition: Mask, if_true: StringArray, if_false: StringArray) -> StringArray:
    """`numpy.where` for string arrays."""
    return if_false.replace(condition, if_true.take(condition))
