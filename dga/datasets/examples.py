"""EvaluationSet names, and the groups that they come in."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.domains.parser import NameParser

FOLDS = 4
VALIDATION = FOLDS  # the fold that no table or tree learns from
VALIDATION_SHARE = 0.1
# A label's fingerprint is used for several draws, each from other bits so that they are independent.
LOT_SHIFT, HALF_SHIFT, FOLD_SHIFT = np.uint64(8), np.uint64(32), np.uint64(40)


class Role(StrEnum):
    DGA = "dga"
    SYNTHETIC = "synthetic"
    BENIGN = "benign"
    CALIBRATION = "calibration"
    ESTABLISHED = "established"


@dataclass(frozen=True, order=True)
class Group:
    """A DGA family, a kind of synthetic name, or one benign file."""

    name: str
    role: Role


def has_role(groups: Sequence[Group], *roles: Role) -> NDArray[np.bool_]:
    return np.array([group.role in roles for group in groups], bool)


@dataclass(frozen=True)
class Examples:
    """Registrable domains in columns. `groups` index a list of `Group` that is kept beside them."""

    domains: StringArray
    groups: NDArray[np.int32]
    label_hashes: NDArray[np.uint64]  # fingerprints
    folds: NDArray[np.int8]

    @classmethod
    def parse(
        cls, parser: NameParser, names: StringArray, groups: NDArray[np.int32] | int, keeps_all: bool = False
    ) -> Self:
        """Keep the names that can be scored. The label alone decides the fold, so none is in two."""
        domains, labels, statuses = parser.split(names)
        hashes = fingerprints(labels)
        if keeps_all:
            domains = domains.replace(statuses != 0, names.take(statuses != 0))
        draw = (hashes >> FOLD_SHIFT).astype(np.int64)
        folds = np.where(draw % 1000 < 1000 * VALIDATION_SHARE, VALIDATION, draw // 1000 % FOLDS)
        everything = cls(
            domains, np.broadcast_to(np.int32(groups), len(names)), hashes, folds.astype(np.int8)
        )
        return everything.take((statuses == 0) | keeps_all)

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> Self:
        return cls(
            StringArray.join([part.domains for part in parts]),
            np.concatenate([part.groups for part in parts]),
            np.concatenate([part.label_hashes for part in parts]),
            np.concatenate([part.folds for part in parts]),
        )

    def take(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(
            self.domains.take(rows), self.groups[rows], self.label_hashes[rows], self.folds[rows]
        )

    def compacted(self) -> Self:
        """Let go of the buffer that `take` shares."""
        return self.join([self])

    def distinct(self) -> Self:
        """Keep each domain once in each group, where it first stands."""
        keys = fingerprints(self.domains)
        order = np.lexsort((self.groups, keys))
        first = np.ones(len(order), bool)
        first[1:] = (np.diff(keys[order]) != 0) | (np.diff(self.groups[order]) != 0)
        return self.take(np.sort(order[first])).compacted()

    def buckets(self, count: int) -> NDArray[np.int64]:
        """Deal the labels into `count` lots."""
        return (self.label_hashes >> LOT_SHIFT).astype(np.int64) % count

    def halves(self) -> tuple[Self, Self]:
        is_first = (self.label_hashes >> HALF_SHIFT) % np.uint64(2) == 0
        return self.take(is_first), self.take(~is_first)

    def where(self, groups: Sequence[Group], *roles: Role) -> NDArray[np.bool_]:
        """Tell which examples have one of the `roles`."""
        return has_role(groups, *roles)[self.groups]

    def __len__(self) -> int:
        return len(self.groups)
