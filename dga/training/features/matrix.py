"""The rows that trees learn from. Each name's features come from tables that never saw its label."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dga._util.parallel import map_all
from dga._util.strings import StringArray
from dga.datasets import FOLDS, Examples, Role
from dga.model.features import FEATURES, Featurizer
from dga.model.schema import FeatureArrays
from dga.training.config import TrainingConfig, WeightConfig
from dga.training.counts import GroupCounts
from dga.training.weights import SampleWeights


@dataclass(frozen=True)
class Matrix:
    """A row for each name: its features, its class, its sample weight and its group."""

    features: NDArray[np.float32]
    is_dga: NDArray[np.bool_]
    weights: NDArray[np.float64]
    groups: NDArray[np.int32]

    @classmethod
    def of(
        cls,
        examples: Examples,
        features: NDArray[np.float32],
        counts: GroupCounts,
        weights: SampleWeights,
        config: WeightConfig,
    ) -> Self:
        groups, column = examples.groups, dict(zip(FEATURES, features.T, strict=True))
        is_word_list = (
            examples.where(counts.groups, Role.DGA)
            & (column["family_words"] > column["family_letters"])
            & (column["matched_share"] > config.word_list_matched_share)
            & (column["length"] > config.word_list_length)
        )
        sample_weights = weights.trees[groups] * np.where(is_word_list, config.word_list_name, 1)
        return cls(features, counts.is_dga[groups], sample_weights, groups)

    @classmethod
    def join(cls, parts: Sequence["Matrix"]) -> Self:
        return cls(
            *(np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True))
        )

    def take(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def sample(self, size: int, seed: int = 0) -> Self:
        """Return about `size` rows by importance sampling: drawn by weight, and reweighted to a mean of 1."""
        chance = np.ones(len(self))
        if len(self) > size:
            chance = np.minimum(1, self.weights * size / self.weights.sum())
        drawn = np.random.default_rng(seed).random(len(self)) < chance
        sample = self.take(drawn)
        weights = sample.weights / chance[drawn]
        return replace(sample, weights=weights * len(weights) / weights.sum())

    def __len__(self) -> int:
        return len(self.groups)


def with_other_suffixes(
    domains: StringArray, is_dga: NDArray[np.bool_], share: float, suffixes: dict[str, float], seed: str
) -> StringArray:
    """Return the domains, with this share of the DGA ones under a suffix drawn from `suffixes`."""
    draw = random.Random(seed)
    rows = [row for row in np.flatnonzero(is_dga).tolist() if draw.random() < share]
    picks = draw.choices(list(suffixes), list(suffixes.values()), k=len(rows))
    labels = (domains[row].partition(".")[0] for row in rows)
    return domains.replace(np.array(rows, int), StringArray.of(map("{}.{}".format, labels, picks)))


def out_of_fold(
    shard: int,
    examples: Examples,
    tables: Sequence[FeatureArrays],
    counts: GroupCounts,
    weights: SampleWeights,
    suffixes: dict[str, float],
    config: TrainingConfig,
    jobs: int,
) -> Matrix:
    """Return a shard's training rows, with each fold's features from the tables learned without it."""

    def featurize(fold: int) -> Matrix:
        part = examples.take(examples.folds == fold)
        is_dga = part.where(counts.groups, Role.DGA)
        names = with_other_suffixes(
            part.domains, is_dga, config.moved_suffix_share, suffixes, f"{shard} {fold}"
        )
        matrix = Matrix.of(part, Featurizer(tables[fold]).features(names), counts, weights, config.weights)
        matrix.weights[counts.left_out_fold[part.groups] == fold] *= config.weights.left_out_family
        return matrix.take(
            ~np.isnan(matrix.features[:, 0])
        )  # with another suffix, a name may be a suffix too

    return Matrix.join(map_all(featurize, range(FOLDS), jobs))
