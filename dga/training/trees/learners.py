"""The scikit-learn estimators of the ensemble's members, and the combiner of their outputs."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from dga.model.features import FEATURES
from dga.model.schema import TreeArrays
from dga.model.trees import Ensemble
from dga.training.config import MEMBERS, CombinerConfig, Learner, TrainingConfig
from dga.training.features.matrix import Matrix
from dga.training.trees.export import Member, export


def estimator_for(member: Learner, config: TrainingConfig, shards: int = 1, jobs: int = 1) -> Any:
    """Return an unfitted estimator for one of `shards` parts of the data."""
    if member == "forest":
        return RandomForestClassifier(
            n_estimators=-(-config.forest.trees // shards),
            criterion="entropy",
            max_depth=config.forest.depth,
            max_leaf_nodes=config.forest.leaves,
            min_samples_leaf=config.forest.leaf_size,
            max_features=config.forest.features_per_split,
            random_state=config.seed,
            n_jobs=jobs,
        )
    boosting = config.boosted if member == "boosted" else config.memorizing
    return HistGradientBoostingClassifier(
        max_iter=boosting.trees,
        learning_rate=boosting.learning_rate,
        max_depth=boosting.depth,
        max_leaf_nodes=boosting.leaves,
        min_samples_leaf=boosting.leaf_size,
        max_features=boosting.feature_share,
        l2_regularization=boosting.l2_penalty,
        class_weight=boosting.weight_scale and dict.fromkeys([0, 1], boosting.weight_scale),
        early_stopping=boosting.early_stopping,
        tol=boosting.tolerance,
        random_state=config.seed,
    )


def fit_members(rows: Matrix, config: TrainingConfig, shards: int, jobs: int) -> list[Member]:
    rows = rows.sample(config.max_tree_rows, config.seed)
    estimators = [estimator_for(member, config, shards, jobs) for member in MEMBERS[config.learner]]
    return [export(each.fit(rows.features, rows.is_dga, rows.weights)) for each in estimators]


def with_combiner(trees: TreeArrays, held_out: Matrix, config: CombinerConfig) -> TreeArrays:
    """Fit the weights that turn the members' outputs into log-odds, on names that no member has seen."""
    if min(held_out.is_dga.sum(), (~held_out.is_dga).sum()) < 2:
        return trees
    outputs = Ensemble(trees).outputs(held_out.features, as_log_odds=True)[:, 1:]
    columns = list(map(FEATURES.index, config.features))
    inputs = np.column_stack([outputs, held_out.features[:, columns] * config.feature_scale])
    combiner = LogisticRegression(max_iter=500).fit(inputs, held_out.is_dga, held_out.weights)
    member_weights, fitted = np.split(combiner.coef_[0], [outputs.shape[1]])
    feature_weights = np.zeros(len(FEATURES))
    feature_weights[columns] = np.maximum(fitted, config.min_feature_weights) * config.feature_scale
    weights = np.concatenate([member_weights, feature_weights, combiner.intercept_])
    return {**trees, "combiner_weights": weights.astype(np.float32)}
