"""The kernel that applies learned rules, against their definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dga import FEATURES
from dga._util.strings import StringArray
from dga.model import read_model
from dga.model.rules import RULE_FIELDS, rule_row
from dga.model.scorer import to_logit
from dga.training.features.tables import profile_table

NAMES = StringArray.of(
    ["xjkqwzrtplmvbn.com", "gardenwindow.org", "0123456789abcdef01234567.net", "bakivo.ru"]
)
weights = st.floats(-1, 1, width=32)
fields = dict.fromkeys(RULE_FIELDS, weights) | {"sign": st.sampled_from([-1, 1])}


@pytest.fixture(scope="module")
def model(tiny_model):
    return read_model(tiny_model)


def with_rules(model, rules):
    """Give the model these rules. Their profiles fit every name a little better than the last one's."""
    trained = list(model.arrays["profiles"].T[: len(model.families)])
    profiles = [np.minimum(trained[1], 240) + 4 * number for number in range(len(rules))]
    arrays = {
        "profiles": profile_table(trained + profiles),
        "rules": np.array([rule_row(**r) for r in rules]),
    }
    return model.replace(arrays, families=[*model.families, *["learned"] * len(rules)])


def by_definition(model, rules):
    """Return each name's log-odds, and its fit to the best competing family after the last rule."""
    featurizer = model.scorer.featurizer
    features, fits = featurizer.features(NAMES), featurizer.profile_fits(NAMES)
    logits = base = model.scorer.logits(features)
    competing = features[:, [FEATURES.index("family_letters_suffix"), FEATURES.index("generic_letters")]].max(
        1
    )
    for column, rule in enumerate(rules, featurizer.synthetic_end):
        letters, words = fits.letters[:, column].astype(float), fits.words[:, column].astype(float)
        own = rule["letters_weight"] * letters + rule["words_weight"] * words + rule["bias"]
        own += rule["trees_weight"] * base + rule["competing_weight"] * competing.astype(float)
        own = np.where(own > rule["knee"], rule["knee"] + (own - rule["knee"]) * rule["slope_past_knee"], own)
        own = np.where(letters >= rule["min_letters_fit"], own, logits)
        logits = np.maximum(logits, own) if rule["sign"] > 0 else np.minimum(logits, own)
        competing = np.maximum(competing, letters) if rule["sign"] > 0 else competing
    return logits, competing


@given(st.lists(st.fixed_dictionaries(fields), min_size=1, max_size=4))
def test_scores_and_competing_fits_follow_the_definition(model, rules):
    updated = with_rules(model, rules)
    logits, competing = by_definition(updated, rules)
    for score, logit in zip(updated.scorer.score_many(NAMES)[0].tolist(), logits, strict=True):
        assert score == 0 or to_logit(score - 1) - 1e-4 < logit
        assert logit < to_logit(score) + 1e-4
    np.testing.assert_array_equal(updated.scorer.rules.competing_fits(NAMES), competing)


def test_only_a_familys_rule_counts_as_a_family(model):
    updated = with_rules(model, [{"sign": -1}, {"sign": 1}])
    assert updated.scorer.rules.family_profiles == [len(model.families) + 1]


def test_a_misspelt_field_is_refused():
    with pytest.raises(TypeError, match="no field 'bais'"):
        rule_row(bais=1)
