"""Exported trees give scikit-learn's own output."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from dga.model.features import CHEAP_FEATURE_COUNT, FEATURES
from dga.model.trees import LEAF_FEATURE, Ensemble
from dga.training.config import TrainingConfig
from dga.training.trees.export import export, export_tree, merge, pack
from dga.training.trees.learners import estimator_for

KINDS = ["forest", "boosted", "memorizing"]
LEAF_ROUNDING = 1e-5  # leaves are stored as float32; one wrong turn moves the output far more


@pytest.fixture(scope="module")
def rows():
    draw = np.random.default_rng(0)
    features = draw.normal(size=(1200, len(FEATURES))).astype(np.float32)
    features[:, ::3] = features[:, ::3].round()  # counts, whose thresholds float32 holds exactly
    return features, features[:, 0] + features[:, 1] * features[:, -1] + draw.normal(size=1200) > 0.5


@pytest.fixture(scope="module")
def prefilter(rows):
    features, is_dga = rows
    tree = DecisionTreeClassifier(max_leaf_nodes=40, random_state=0)
    return tree.fit(features[:, :CHEAP_FEATURE_COUNT], is_dga)


def fitted(kind, rows, trees=11, seed=0):
    return estimator_for(kind, TrainingConfig(kind, seed).with_trees(trees=trees, leaves=40)).fit(*rows)


def raw_output(estimator, features):
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(features)
    return estimator.predict_proba(features)[:, 1]


def walked(prefilter, members, features):
    return Ensemble(pack(export_tree(prefilter, prefilter.classes_), members)).outputs(features)


def around_thresholds(trees, features):
    """For each split, some rows set to its threshold and to the floats on either side."""
    probes = []
    for tree in trees:
        splits = tree.features != LEAF_FEATURE
        for column, threshold in zip(tree.features[splits], tree.values[splits], strict=True):
            for value in threshold, *np.nextafter(threshold, np.float32([-np.inf, np.inf])):
                probes.append(features[:25].copy())
                probes[-1][:, column] = value
    return np.concatenate([features, *probes])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("trees", [1, 8, 11])
def test_output_equals_scikit_learns_on_and_around_every_threshold(kind, trees, rows, prefilter):
    estimator = fitted(kind, rows, trees)
    member = export(estimator)
    probes = around_thresholds(member.trees, rows[0])
    expected = raw_output(estimator, probes)
    assert len(np.unique(expected)) > 5
    np.testing.assert_allclose(
        walked(prefilter, [member], probes)[:, 1], expected, rtol=0, atol=LEAF_ROUNDING
    )


def test_the_prefilter_equals_its_tree(rows, prefilter):
    probes = around_thresholds([export_tree(prefilter, prefilter.classes_)], rows[0])
    outputs = walked(prefilter, [export(fitted("forest", rows, 1))], probes)
    expected = raw_output(prefilter, probes[:, :CHEAP_FEATURE_COUNT])
    np.testing.assert_allclose(outputs[:, 0], expected, rtol=0, atol=LEAF_ROUNDING)


def test_stacked_members_keep_their_own_outputs_and_merged_ones_average(rows, prefilter):
    pairs = [[fitted(kind, rows, trees=3, seed=seed) for seed in (0, 1)] for kind in KINDS]
    outputs = walked(prefilter, [merge(list(map(export, pair))) for pair in pairs], rows[0])
    expected = [(raw_output(one, rows[0]) + raw_output(other, rows[0])) / 2 for one, other in pairs]
    np.testing.assert_allclose(outputs[:, 1:].T, expected, rtol=0, atol=LEAF_ROUNDING)


@pytest.mark.parametrize("is_dga", [False, True])
def test_a_tree_that_saw_one_class_is_one_leaf(rows, prefilter, is_dga):
    member = export(fitted("forest", (rows[0], np.full(len(rows[0]), is_dga)), 2))
    assert set(walked(prefilter, [member], rows[0])[:, 1]) == {float(is_dga)}


def test_a_forest_stops_early_only_on_rows_that_its_first_trees_find_clearly_benign(rows, prefilter):
    features = rows[0]
    forest = fitted("forest", (features, features[:, 0] > 0.5), 16)
    ensemble = Ensemble(pack(export_tree(prefilter, prefilter.classes_), [export(forest)]))
    first = np.mean([raw_output(tree, features) for tree in forest.estimators_[:8]], axis=0)
    whole = raw_output(forest, features)
    chance = np.where(first < 0.03, first, whole)
    assert 0 < (chance != whole).mean() < 1
    np.testing.assert_allclose(ensemble.outputs(features)[:, 1], whole, rtol=0, atol=LEAF_ROUNDING)
    log_odds = np.log((chance + 1e-3) / (1 - chance + 1e-3))
    np.testing.assert_allclose(ensemble.outputs(features, as_log_odds=True)[:, 1], log_odds, atol=1e-3)


def test_a_walk_ends_whatever_the_features(rows, prefilter):
    members = [export(fitted("forest", rows, 3))]
    extremes = np.repeat(np.float32([[np.nan], [np.inf], [-np.inf]]), len(FEATURES), axis=1)
    assert np.isfinite(walked(prefilter, members, extremes)).all()
    with pytest.raises(ValueError, match="features"):
        walked(prefilter, members, rows[0][:, 1:])
