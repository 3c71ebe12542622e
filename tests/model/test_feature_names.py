"""A model names its features, so it keeps its scores when this package's list grows or changes order."""

import numpy as np
import pytest

from dga import FEATURES, Detector
from dga.model import read_model
from dga.model.trees import LEAF_FEATURE


@pytest.fixture(scope="module")
def model(tiny_model):
    return read_model(tiny_model)


@pytest.fixture(scope="module")
def names(tiny_corpus):
    return [*tiny_corpus.fresh_benign, *(name for names in tiny_corpus.fresh_dga.values() for name in names)]


def stored_with(model, features):
    """Return the model as a release whose features were these would have saved it."""
    columns, members = list(map(FEATURES.index, features)), len(model.arrays["members"])
    numbers = np.full(256, LEAF_FEATURE, np.uint32)
    numbers[columns] = np.arange(len(features))
    nodes, weights = model.arrays["nodes"].copy(), model.arrays["combiner_weights"]
    nodes[:, 1] = nodes[:, 1] >> 8 << 8 | numbers[nodes[:, 1] & 255]
    arrays = {
        "nodes": nodes,
        "combiner_weights": np.concatenate([weights[:members], weights[members:][columns], weights[-1:]]),
        "typical_features": model.arrays["typical_features"][columns],
    }
    return model.replace(arrays, features=list(features))


def without_splits_on(model, feature):
    nodes = model.arrays["nodes"].copy()
    nodes[nodes[:, 1] & 255 == FEATURES.index(feature), 1] -= FEATURES.index(feature)
    return model.replace({"nodes": nodes})


def test_features_in_another_order_give_the_same_scores(model, names):
    reordered = stored_with(model, FEATURES[::-1])
    assert not np.array_equal(reordered.arrays["nodes"], model.arrays["nodes"])
    assert list(Detector(reordered).score_many(names)) == list(Detector(model).score_many(names))


@pytest.mark.parametrize("newer", ["digits", "rarity_rate"])
def test_a_model_from_before_a_feature_scores_explains_and_saves(model, names, tmp_path, newer):
    unused = without_splits_on(model, newer)
    stored_with(unused, [feature for feature in FEATURES if feature != newer]).save(tmp_path / "older.dga")
    older = Detector(tmp_path / "older.dga")
    assert list(older.score_many(names)) == list(Detector(unused).score_many(names))
    effects, expected = older.explain(names[-1]).effects, Detector(unused).explain(names[-1]).effects
    assert {effect.feature for effect in effects} == set(FEATURES) - {newer}
    assert sum(each.effect for each in effects) == pytest.approx(sum(each.effect for each in expected))


def test_a_model_with_an_unknown_feature_asks_for_an_upgrade(model):
    with pytest.raises(ValueError, match=r"'novelty'.*upgrade dga"):
        model.replace(features=[*FEATURES[:-1], "novelty"])
