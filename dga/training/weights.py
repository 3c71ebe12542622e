"""How many names each group has, and from that how much each name counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.datasets import FOLDS, VALIDATION, Examples, Group, Role
from dga.datasets.examples import has_role
from dga.errors import InputError
from dga.model import UNKNOWN_FAMILY
from dga.model.features import PROFILE_LIMIT
from dga.training.features.smoothing import shares

MIN_NAMES = 100
MIN_FOR_PROFILE = 15
MAX_TRAINED_PROFILES = PROFILE_LIMIT - 64  # the rest are left for updates
SMALL_FAMILY = 300  # families weigh the same, except that one of this size weighs half
DGA_WEIGHT = 0.12  # of all DGA names together, against all benign ones
GRAM_DGA_WEIGHT = 0.6  # the same for n-grams, name for name
MAX_EMPHASIS = 10
LIKENESS_SHARE = 0.66  # of the benign weight, given to the files that are like the calibration names
SYNTHETIC_WEIGHT = 0.25  # of all synthetic names together, against all DGA ones


def count_groups(examples: Examples, groups: Sequence[Group]) -> NDArray[np.int64]:
    """Return how many of each group's names are for training, and how many are held out."""
    cells = 2 * examples.groups + (examples.folds == VALIDATION)
    return np.bincount(cells, minlength=2 * len(groups)).reshape(-1, 2)


def emphasis_for(benign: Examples, calibration: StringArray, groups: int) -> NDArray[np.float64]:
    """Weigh benign files by how much of each a mixture takes to match the calibration names' suffixes.

    The false-positive rate is set on those names, so names like them matter most.
    """
    suffixes = [domain.partition(".")[2] for names in (benign.domains, calibration) for domain in names]
    kinds = np.unique(suffixes, return_inverse=True)[1]
    files, members = np.unique(benign.groups, return_inverse=True)
    uses = np.full((len(files), kinds.max() + 1), 0.01)
    np.add.at(uses, (members, kinds[: len(benign)]), 1)
    uses, wanted = (
        shares(uses),
        shares(np.bincount(kinds[len(benign) :], minlength=uses.shape[1]).astype(float)),
    )
    mixture = sizes = shares(np.bincount(members).astype(float))
    for _ in range(50):  # expectation-maximisation
        mixture = mixture * (uses @ (wanted / (mixture @ uses)))
    emphasis = np.ones(groups)
    emphasis[files] = 1 - LIKENESS_SHARE + LIKENESS_SHARE * np.minimum(mixture / sizes, MAX_EMPHASIS)
    return emphasis


@dataclass(frozen=True)
class GroupCounts:
    groups: Sequence[Group]
    counts: NDArray[np.int64]  # from `count_groups`
    emphasis: NDArray[np.float64] | float = 1  # from `emphasis_for`

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.counts[:, 0]

    def has_role(self, *roles: Role) -> NDArray[np.bool_]:
        return has_role(self.groups, *roles)

    def total(self, role: Role) -> int:
        return int(self.counts[self.has_role(role)].sum())

    def check(self, dropped: Mapping[str, int]) -> None:
        for role, kind in (Role.DGA, "DGA"), (Role.BENIGN, "benign"):
            trained, held_out = self.counts[self.has_role(role)].sum(0)
            if trained + held_out < MIN_NAMES:
                causes = "".join(f"; {cause}: {count:,}" for cause, count in dropped.items())
                raise InputError(
                    f"too few {kind} names: {trained + held_out} are usable, "
                    f"and training takes {MIN_NAMES}{causes}"
                )
            if trained < MIN_NAMES // 2 or not held_out:
                raise InputError(f"the {kind} names have too few distinct labels to hold some out: add more")

    @cached_property
    def is_dga(self) -> NDArray[np.bool_]:
        return self.has_role(Role.DGA, Role.SYNTHETIC)

    @cached_property
    def tree_weights(self) -> NDArray[np.float64]:
        """The weight of one name of each group. A small family is not drowned out."""
        weights = np.zeros(len(self.groups))
        for role, total, each in (
            (Role.BENIGN, 1, self.emphasis * np.ones(len(weights))),
            (Role.DGA, DGA_WEIGHT, 1 / (self.sizes + SMALL_FAMILY)),
            (Role.SYNTHETIC, DGA_WEIGHT * SYNTHETIC_WEIGHT, np.ones(len(weights))),
        ):
            rows = self.has_role(role)
            weights[rows] = total * each[rows] / (each[rows] @ self.sizes[rows])
        return weights * float(self.sizes[self.has_role(Role.BENIGN)].sum())

    @cached_property
    def table_weights(self) -> NDArray[np.float64]:
        """Flatter than `tree_weights`, because a heavy name would jolt the weights of its n-grams."""
        families = self.has_role(Role.DGA)
        boost = np.minimum(4, np.sqrt(self.sizes[families].max() / (self.sizes + 1)))
        return np.where(families, boost, np.sqrt(self.emphasis)) * np.where(self.is_dga, GRAM_DGA_WEIGHT, 1)

    @cached_property
    def absent_fold(self) -> NDArray[np.int64]:
        """Each family is left out of one fold's tables, so that the trees also meet it as a stranger."""
        families = self.has_role(Role.DGA)
        return np.where(families, np.cumsum(families) % FOLDS, -1)

    @cached_property
    def profiled(self) -> list[int]:
        """The groups that get a profile."""
        able = np.flatnonzero(self.is_dga & (self.sizes >= MIN_FOR_PROFILE))
        return sorted(able[np.argsort(-self.sizes[able], kind="stable")[:MAX_TRAINED_PROFILES]].tolist())

    @property
    def families(self) -> list[str]:
        groups = [self.groups[number] for number in self.profiled]
        return [group.name if group.role is Role.DGA else UNKNOWN_FAMILY for group in groups]
