"""Labelled names, and the groups that they come in."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dga.fingerprints import fingerprints
from dga.names import NameParser
from dga.texts import Texts

FOLDS = 4
VALIDATION = FOLDS  # the fold that no table or tree learns from
VALIDATION_SHARE = 0.1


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

    @property
    def is_dga(self) -> bool:
        return self.role in (Role.DGA, Role.SYNTHETIC)


@dataclass(frozen=True)
class Examples:
    """Registrable domains in columns. `groups` index a list of `Group` that is kept beside them."""

    domains: Texts
    groups: NDArray[np.int32]
    labels: NDArray[np.uint64]  # fingerprints
    folds: NDArray[np.int8]

    @classmethod
    def parse(cls, parser: NameParser, names: Texts, groups: NDArray[np.int32] | int) -> Self:
        """Keep the names that can be scored. The label alone decides the fold, so none is in two."""
        domains, labels, statuses = parser.split(names)
        hashes = fingerprints(labels)
        draw = (hashes >> np.uint64(40)).astype(np.int64)
        folds = np.where(draw % 1000 < 1000 * VALIDATION_SHARE, VALIDATION, draw // 1000 % FOLDS)
        everything = cls(
            domains, np.broadcast_to(np.int32(groups), len(names)), hashes, folds.astype(np.int8)
        )
        return everything.take(statuses == 0)

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> Self:
        return cls(
            Texts.join([part.domains for part in parts]),
            np.concatenate([part.groups for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.folds for part in parts]),
        )

    def take(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(self.domains.take(rows), self.groups[rows], self.labels[rows], self.folds[rows])

    def where(self, groups: Sequence[Group], *roles: Role) -> NDArray[np.bool_]:
        """Tell which examples have one of the `roles`."""
        return np.array([group.role in roles for group in groups], bool)[self.groups]

    def __len__(self) -> int:
        return len(self.groups)
