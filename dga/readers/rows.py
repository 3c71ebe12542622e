"""Parsed records as columns of strings, which is what every parser yields."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers.batch import Records

Columns = dict[str, StringArray]  # by attribute: see `Format`
Mask = NDArray[np.bool_]


class Rows(NamedTuple):
    """A column for each attribute that the input has, and the original records if they were requested."""

    columns: Columns
    records: Records | None = None

    def take(self, mask: Mask) -> "Rows":
        if mask.all():
            return self
        indices = np.flatnonzero(mask)
        return Rows(
            {attribute: column.take(indices) for attribute, column in self.columns.items()},
            self.records and self.records._replace(record_indices=self.records.record_indices[indices]),
        )


def non_empty(strings: StringArray) -> Mask:
    """Return a mask of the strings that are not empty."""
    return strings.spans[:, 1] > strings.spans[:, 0]


def first_non_empty(columns: Iterable[StringArray]) -> StringArray:
    """Return each row's first string that is not empty, among columns of one length."""
    return reduce(lambda first, other: where(~non_empty(first), other, first), columns)


def where(condition: Mask, if_true: StringArray, if_false: StringArray) -> StringArray:
    """`numpy.where` for string arrays."""
    return if_false.replace(condition, if_true.take(condition))
