"""The rows that trees learn from. Each name's features come from tables that never saw its label."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dga._util.parallel import map_all
from dga._util.strings import StringArray
from dga.datasets import FOLDS, Examples, Role
from dga.model.features import FEATURES, Featurizer
from dga.model.file import Arrays
from dga.training.weights import GroupCounts

MOVED_SHARE = 0.15  # of DGA names, put under another suffix so that the trees do not lean on it
WORDY_WEIGHT = 3.5  # of a DGA name made of words, which the mass of real names like it would outvote
WORDY_SHARE, WORDY_LENGTH = 0.9, 8  # such a name lies above both
STRANGER_WEIGHT = 0.3  # of a name whose family its tables do not know


@dataclass(frozen=True)
class Matrix:
    features: NDArray[np.float32]
    is_dga: NDArray[np.bool_]
    weights: NDArray[np.float64]
    groups: NDArray[np.int32]

    @classmethod
    def of(cls, examples: Examples, features: NDArray[np.float32], census: GroupCounts) -> Self:
        groups = examples.groups
        column = dict(zip(FEATURES, features.T, strict=True))
        is_wordy = (column["family_words"] > column["family_letters"]) & (
            column["matched_share"] > WORDY_SHARE
        )
        is_wordy &= (column["length"] > WORDY_LENGTH) & examples.where(census.groups, Role.DGA)
        weights = census.tree_weights[groups] * np.where(is_wordy, WORDY_WEIGHT, 1)
        return cls(features, census.is_dga[groups], weights, groups)

    @classmethod
    def join(cls, parts: Sequence["Matrix"]) -> Self:
        return cls(
            *(np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True))
        )

    def take(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def sample(self, size: int, seed: int = 0) -> Self:
        """Return about `size` rows, heavy ones first, reweighted so that they stand for all."""
        chance = (
            np.minimum(1, self.weights * size / self.weights.sum())
            if len(self) > size
            else np.ones(len(self))
        )
        drawn = np.random.default_rng(seed).random(len(self)) < chance
        sample = self.take(drawn)
        weights = sample.weights / chance[drawn]
        return type(self)(
            sample.features, sample.is_dga, weights * len(weights) / weights.sum(), sample.groups
        )

    def __len__(self) -> int:
        return len(self.groups)


def moved(
    examples: Examples, census: GroupCounts, suffixes: dict[str, float], draw: random.Random
) -> StringArray:
    """Return the domains, with some of the DGA ones under other suffixes."""
    rows = [
        row
        for row in np.flatnonzero(examples.where(census.groups, Role.DGA)).tolist()
        if draw.random() < MOVED_SHARE
    ]
    picks = draw.choices(list(suffixes), list(suffixes.values()), k=len(rows))
    labels = (examples.domains[row].partition(".")[0] for row in rows)
    return examples.domains.replace(np.array(rows, int), StringArray.of(map("{}.{}".format, labels, picks)))


def out_of_fold(
    shard: int,
    examples: Examples,
    tables: Sequence[Arrays],
    census: GroupCounts,
    suffixes: dict[str, float],
    jobs: int,
) -> Matrix:
    def featurize(fold: int) -> Matrix:
        part = examples.take(examples.folds == fold)
        names = moved(part, census, suffixes, random.Random(f"{shard} {fold}"))
        matrix = Matrix.of(part, Featurizer(tables[fold]).features(names), census)
        matrix.weights[census.absent_fold[part.groups] == fold] *= STRANGER_WEIGHT
        return matrix.take(~np.isnan(matrix.features[:, 0]))  # a moved label can turn into a suffix

    return Matrix.join(map_all(featurize, range(FOLDS), jobs))
