"""The scikit-learn estimators behind each learner, the gate before them and the combiner after."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from dga.model.features import FEATURES, QUICK_FEATURE_COUNT
from dga.model.file import Arrays
from dga.model.trees import Ensemble
from dga.training.config import Settings
from dga.training.features.matrix import Matrix
from dga.training.trees.export import Member, Tree, export, export_tree, pack

MEMBERS = {
    "forest": ["forest"],
    "boosted": ["boosted"],
    "memorizing": ["memorizing"],
    "stack": ["forest", "boosted", "memorizing"],
}
MAX_ROWS = 700_000  # for one estimator
GATE_ROWS = 1_000_000
GATE_LEAVES = 400
GATE_PASSES = 0.33  # at least this share of benign names, and nearly all DGA ones
GATE_HIGHEST_CUT = 0.01
# Trees give many names the same output. These carry on where they stop, and break the ties.
COMBINED_FEATURES = [FEATURES.index("gram_score"), FEATURES.index("family_letters_suffix")]
FEATURE_SCALE = 0.05


def estimator_for(kind: str, settings: Settings, shards: int = 1, jobs: int = 1) -> Any:
    """Return an unfitted estimator for one of `shards` parts of the data."""
    if kind == "forest":
        return RandomForestClassifier(
            n_estimators=-(-(settings.trees or 24) // shards),
            criterion="entropy",
            max_depth=settings.depth or 15,
            max_leaf_nodes=settings.leaves or 1400,
            min_samples_leaf=settings.leaf_size or 35,
            max_features=settings.features_per_split or 6,
            random_state=settings.seed,
            n_jobs=jobs,
        )
    regularised = kind == "boosted"
    return HistGradientBoostingClassifier(
        max_iter=settings.trees or 400,
        learning_rate=settings.learning_rate or (0.1 if regularised else 0.2),
        max_depth=settings.depth or (10 if regularised else None),
        max_leaf_nodes=settings.leaves or (63 if regularised else 1500),
        # With no penalty, a leaf of a few rows takes a huge step, and detection at low rates collapses.
        min_samples_leaf=settings.leaf_size or (40 if regularised else 20),
        max_features=0.3 if regularised else 1.0,
        l2_regularization=10 if regularised else 0,
        # scikit-learn splits no node whose hessians sum to under 0.001. Heavy rows put that stall off.
        class_weight=None if regularised else {0: 1e4, 1: 1e4},
        early_stopping=regularised,
        tol=3e-5,
        random_state=settings.seed,
    )


def fit_members(rows: Matrix, settings: Settings, shards: int, jobs: int) -> list[Member]:
    rows = rows.sample(MAX_ROWS, settings.seed)
    kinds = MEMBERS[settings.learner]
    chosen = dict.fromkeys(kinds, settings)
    if settings.learner == "stack":  # limits that suit the others would stop this member from memorising
        chosen["memorizing"] = replace(settings, depth=None, leaf_size=None, learning_rate=None)
    estimators = [estimator_for(kind, chosen[kind], shards, jobs) for kind in kinds]
    return [export(each.fit(rows.features, rows.is_dga, rows.weights)) for each in estimators]


def fit_gate(rows: Matrix) -> tuple[Tree, float]:
    """Return a small tree over the quick features, and the output below which it settles a name as benign."""
    tree = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=GATE_LEAVES, min_samples_leaf=200, random_state=0
    )
    tree.fit(rows.features[:, :QUICK_FEATURE_COUNT], rows.is_dga, rows.weights)
    gate = export_tree(tree, tree.classes_)
    benign = gate_chances(gate, rows.features[~rows.is_dga])
    return gate, min(float(np.quantile(benign, 1 - GATE_PASSES, method="lower")), GATE_HIGHEST_CUT)


def gate_chances(gate: Tree, features: NDArray[np.float32]) -> NDArray[np.float32]:
    alone = Ensemble(pack(gate, [Member([gate], is_boosted=False)]))
    return alone.outputs(features)[:, 0].astype(np.float32)


def with_combiner(trees: Arrays, held_out: Matrix) -> Arrays:
    """Fit the weights that turn the members' outputs into log-odds, on names that no member has seen."""
    if min(held_out.is_dga.sum(), (~held_out.is_dga).sum()) < 2:
        return trees
    outputs = Ensemble(trees).outputs(held_out.features, as_log_odds=True)[:, 1:]
    inputs = np.column_stack([outputs, held_out.features[:, COMBINED_FEATURES] * FEATURE_SCALE])
    combiner = LogisticRegression(max_iter=500).fit(inputs, held_out.is_dga, held_out.weights)
    member_weights, fitted = np.split(combiner.coef_[0], [outputs.shape[1]])
    feature_weights = np.zeros(len(FEATURES))
    feature_weights[COMBINED_FEATURES] = np.maximum(fitted, 0.1) * FEATURE_SCALE
    weights = np.concatenate([member_weights, feature_weights, combiner.intercept_])
    return {**trees, "weights": weights.astype(np.float32)}
