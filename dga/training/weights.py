"""Sample weights: how much one name of each group counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.datasets import Examples, Role
from dga.training.config import WeightConfig
from dga.training.counts import GroupCounts
from dga.training.features.smoothing import shares


@dataclass(frozen=True)
class SampleWeights:
    """Each array has an entry for each group."""

    files: NDArray[np.float64]  # from `file_weights`
    trees: NDArray[np.float64]
    tables: NDArray[np.float64]  # flatter, because one heavy name would skew the weights of its n-grams

    @classmethod
    def of(cls, counts: GroupCounts, files: NDArray[np.float64], config: WeightConfig) -> Self:
        sizes, trees = counts.training, np.zeros(len(files))
        for role, total, each in (
            (Role.BENIGN, 1, files),
            (Role.DGA, config.dga, 1 / (sizes + config.small_family)),
            (Role.SYNTHETIC, config.dga * config.synthetic, np.ones(len(files))),
        ):
            rows = counts.has_role(role)
            trees[rows] = total * each[rows] / (each[rows] @ sizes[rows])
        trees *= float(sizes[counts.has_role(Role.BENIGN)].sum())

        families = counts.has_role(Role.DGA)
        boost = np.minimum(config.tables_max_family_boost, np.sqrt(sizes[families].max() / (sizes + 1)))
        tables = np.where(families, boost, np.sqrt(files)) * np.where(
            counts.is_dga, config.tables_dga_name, 1
        )
        return cls(files, trees, tables)


def file_weights(
    benign: Examples, calibration: StringArray, groups: int, config: WeightConfig
) -> NDArray[np.float64]:
    """Return a weight for each benign file, higher if it is like the calibration names. Other groups get 1.

    The false-positive rate is set on those names, so names like them matter most. Their suffixes are modelled
    as a mixture of the files' suffix distributions, and a file's weight follows its share of that mixture.
    """
    suffixes = [domain.partition(".")[2] for names in (benign.domains, calibration) for domain in names]
    suffix_ids = np.unique(suffixes, return_inverse=True)[1]
    files, file_ids = np.unique(benign.groups, return_inverse=True)
    by_file = np.full((len(files), suffix_ids.max() + 1), 0.01)
    np.add.at(by_file, (file_ids, suffix_ids[: len(benign)]), 1)
    by_file = shares(by_file)
    target = shares(np.bincount(suffix_ids[len(benign) :], minlength=by_file.shape[1]).astype(float))
    mixture = sizes = shares(np.bincount(file_ids).astype(float))
    for _ in range(50):  # expectation-maximisation
        mixture = mixture * (by_file @ (target / (mixture @ by_file)))
    weights, share = np.ones(groups), config.similar_files_share
    weights[files] = 1 - share + share * np.minimum(mixture / sizes, config.max_file_weight)
    return weights
