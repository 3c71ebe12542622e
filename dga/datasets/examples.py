"""Example domains for training and evaluation, with their groups and folds."""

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
VALIDATION = FOLDS  # the number of the held-out fold, which nothing is fitted on
VALIDATION_SHARE = 0.1
# Buckets, halves and folds use different bits of a DNS label's hash, so that they are independent.
BUCKET_SHIFT, HALF_SHIFT, FOLD_SHIFT = np.uint64(8), np.uint64(32), np.uint64(40)


class Role(StrEnum):
    """What a group of names is used as."""

    DGA = "dga"
    SYNTHETIC = "synthetic"
    BENIGN = "benign"
    CALIBRATION = "calibration"
    ESTABLISHED = "established"
    THREAT = "threat"  # malicious, but not known to be generated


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
    label_hashes: NDArray[np.uint64]  # of each domain's first DNS label
    folds: NDArray[np.int8]

    @classmethod
    def parse(
        cls,
        parser: NameParser,
        names: StringArray,
        groups: NDArray[np.int32] | int,
        keep_unscorable: bool = False,
    ) -> Self:
        """Return the names as examples, dropping those that cannot be scored unless `keep_unscorable`.

        The fold depends only on the DNS label, so a label never leaks from one fold to another.
        """
        domains, labels, statuses = parser.split(names)
        hashes = fingerprints(labels)
        if keep_unscorable:
            domains = domains.replace(statuses != 0, names.take(statuses != 0))
        fold_bits = (hashes >> FOLD_SHIFT).astype(np.int64)
        folds = np.where(fold_bits % 1000 < 1000 * VALIDATION_SHARE, VALIDATION, fold_bits // 1000 % FOLDS)
        examples = cls(domains, np.broadcast_to(np.int32(groups), len(names)), hashes, folds.astype(np.int8))
        return examples.take((statuses == 0) | keep_unscorable)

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
        """Return a copy that does not share the larger buffer of the examples that it was taken from."""
        return self.join([self])

    def distinct(self) -> Self:
        """Return the first occurrence of each domain in each group."""
        keys = fingerprints(self.domains)
        order = np.lexsort((self.groups, keys))
        is_first = np.ones(len(order), bool)
        is_first[1:] = (np.diff(keys[order]) != 0) | (np.diff(self.groups[order]) != 0)
        return self.take(np.sort(order[is_first])).compacted()

    def buckets(self, count: int) -> NDArray[np.int64]:
        """Return each example's bucket, from 0 to `count` - 1, by the hash of its DNS label."""
        return (self.label_hashes >> BUCKET_SHIFT).astype(np.int64) % count

    def halves(self) -> tuple[Self, Self]:
        """Split the examples in two by the hash of their DNS labels."""
        is_first = (self.label_hashes >> HALF_SHIFT) % np.uint64(2) == 0
        return self.take(is_first), self.take(~is_first)

    def where(self, groups: Sequence[Group], *roles: Role) -> NDArray[np.bool_]:
        """Return a mask of the examples whose group has one of the `roles`."""
        return has_role(groups, *roles)[self.groups]

    def __len__(self) -> int:
        return len(self.groups)
