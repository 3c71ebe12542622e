"""The prefilter: one small tree over the cheap features, which spares clearly benign names the ensemble."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from dga.model.features import CHEAP_FEATURE_COUNT
from dga.model.trees import Ensemble
from dga.training.config import PrefilterConfig
from dga.training.features.matrix import Matrix
from dga.training.trees.export import Member, Tree, export_tree, pack


@dataclass(frozen=True)
class Prefilter:
    tree: Tree
    threshold: float  # a name with a lower output is scored by this tree alone

    def passes(self, rows: Matrix) -> NDArray[np.bool_]:
        """Tell which rows go on to the ensemble."""
        return probabilities(self.tree, rows.features) >= self.threshold

    def passed(self, rows: Matrix) -> Matrix:
        return rows.take(self.passes(rows))


def fit_prefilter(rows: Matrix, config: PrefilterConfig) -> Prefilter:
    estimator = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=config.leaves, min_samples_leaf=config.leaf_size, random_state=0
    )
    estimator.fit(rows.features[:, :CHEAP_FEATURE_COUNT], rows.is_dga, rows.weights)
    tree = export_tree(estimator, estimator.classes_)
    benign = probabilities(tree, rows.features[~rows.is_dga])
    quantile = np.quantile(benign, 1 - config.benign_pass_share, method="lower")
    return Prefilter(tree, float(np.float32(min(float(quantile), config.max_threshold))))


def probabilities(tree: Tree, features: NDArray[np.float32]) -> NDArray[np.float32]:
    ensemble = Ensemble(pack(tree, [Member([tree], is_boosted=False)]))  # an ensemble needs a member
    return ensemble.outputs(features)[:, 0].astype(np.float32)
