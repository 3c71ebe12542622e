"""How many names each group has. A group is a DGA family, a kind of synthetic name or a benign file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dga.datasets import FOLDS, VALIDATION, Examples, Group, Role
from dga.datasets.examples import has_role
from dga.errors import InputError
from dga.training.shards import Shards


def count_groups(examples: Examples, groups: Sequence[Group]) -> NDArray[np.int64]:
    """Return how many of each group's names are for training, and how many are held out."""
    cells = 2 * examples.groups + (examples.folds == VALIDATION)
    return np.bincount(cells, minlength=2 * len(groups)).reshape(-1, 2)


@dataclass(frozen=True)
class GroupCounts:
    """Each array, and each array that a method returns, has an entry for each group."""

    groups: Sequence[Group]
    training: NDArray[np.int64]
    held_out: NDArray[np.int64]

    @classmethod
    def of(cls, shards: Shards[Examples], groups: Sequence[Group]) -> Self:
        return cls(groups, *shards.sum(partial(count_groups, groups=groups)).T)

    def has_role(self, *roles: Role) -> NDArray[np.bool_]:
        return has_role(self.groups, *roles)

    def total(self, role: Role) -> int:
        return int((self.training + self.held_out)[self.has_role(role)].sum())

    def check(self, min_names: int, dropped: Mapping[str, int]) -> None:
        """Raise InputError unless each class has enough names, both to learn from and to hold out."""
        for role, kind in (Role.DGA, "DGA"), (Role.BENIGN, "benign"):
            total, held_out = self.total(role), self.held_out[self.has_role(role)].sum()
            if total < min_names:
                causes = "".join(f"; {cause}: {count:,}" for cause, count in dropped.items())
                raise InputError(
                    f"too few {kind} names: {total} are usable, and training takes {min_names}{causes}"
                )
            if total - held_out < min_names // 2 or not held_out:
                raise InputError(f"the {kind} names have too few distinct labels to hold some out: add more")

    @cached_property
    def is_dga(self) -> NDArray[np.bool_]:
        return self.has_role(Role.DGA, Role.SYNTHETIC)

    @cached_property
    def left_out_fold(self) -> NDArray[np.int64]:
        """The fold whose tables lack the family, so that the trees also see it as a new one. Or else -1."""
        families = self.has_role(Role.DGA)
        return np.where(families, np.cumsum(families) % FOLDS, -1)
