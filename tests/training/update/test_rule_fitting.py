"""A learned rule does in the kernel what fitting it promised."""

import random

import numpy as np
import pytest

from dga import DEFAULT_FPR
from dga._util.strings import StringArray
from dga.datasets import Examples
from dga.model import shipped_model
from dga.model.rules import ANY_FIT
from dga.model.thresholds import RATES
from dga.training.config import UpdateConfig
from dga.training.update import rules
from dga.training.update.surrogates import surrogates_for

CONFIG = UpdateConfig()


def drawn(alphabet, length, suffix, seed=0, count=150):
    draw = random.Random(seed)
    return StringArray.of("".join(draw.choices(alphabet, k=length)) + suffix for _ in range(count))


@pytest.fixture(scope="module")
def model():
    return shipped_model()


@pytest.fixture(scope="module")
def negatives(model):
    return surrogates_for(model, CONFIG.surrogates)


def profile_of(model, names):
    return rules.fit_profile(model, Examples.parse(model.scorer.featurizer.parser, names, 0), CONFIG)


def with_rule(model, new, rule):
    return model.replace(new.added_with(rule), families=[*model.families, "learned"])


def flagged(model, names, fpr=DEFAULT_FPR):
    return model.scorer.score_many(names)[0] > model.threshold(fpr)


@pytest.mark.parametrize("fpr", RATES[:2])
def test_each_set_of_surrogates_is_flagged_at_the_rate_of_real_names(model, negatives, fpr):
    assert negatives.weights @ flagged(model, negatives.names, fpr) == pytest.approx(2 * fpr, rel=0.15)


def test_own_fits_predict_new_names_where_the_whole_profile_flatters(model):
    names = drawn("abdeiklmnorstu", 9, ".net", count=40)
    new = profile_of(model, names)
    fresh = new.fits(drawn("abdeiklmnorstu", 9, ".net", seed=1, count=2000))[:, 0].mean()
    assert abs(new.out_of_fold_fits[:, 0].mean() - fresh) < 1
    assert new.fits(names)[:, 0].mean() > new.out_of_fold_fits[:, 0].mean()


def test_a_profile_changes_no_score_by_itself(model, negatives):
    new = profile_of(
        model, StringArray.of(f"{word}{n}.com" for n in range(50) for word in ("tapestry", "walrus"))
    )
    assert len(new.arrays["profiles"]) > len(model.arrays["profiles"])
    np.testing.assert_array_equal(
        model.replace(new.arrays).scorer.score_many(negatives.names)[0], negatives.scores
    )


@pytest.mark.parametrize("max_budget", [0.002, 0.1])
def test_a_familys_rule_finds_what_it_promised_within_its_budget(model, negatives, max_budget):
    names, fresh = (drawn("aeiklmnorst", 8, ".org", seed, count) for seed, count in ((0, 300), (1, 2000)))
    new = profile_of(model, names)
    fitted = rules.family_rule(model, names, new, negatives, max_budget, CONFIG.rules)
    updated = with_rule(model, new, fitted.rule)
    assert fitted.budget <= max_budget
    assert flagged(updated, fresh).mean() == pytest.approx(fitted.found.mean(), abs=0.08)
    assert flagged(updated, fresh).mean() > flagged(model, fresh).mean() + 0.05
    for fpr in RATES:
        added = flagged(updated, negatives.names, fpr) & ~flagged(model, negatives.names, fpr)
        # The surrogate that lies on the threshold may fall on either side of it.
        assert negatives.weights[added].sum() - negatives.weights[added].max(initial=0) <= fpr * fitted.budget


def test_a_benign_rule_clears_its_pattern_and_no_other(model):
    names, fresh = (drawn("kxvwq", 16, ".top", seed) for seed in (0, 1))
    new = profile_of(model, names)
    rule, cleared = rules.benign_rule(model, names, new, CONFIG.rules)
    updated, others = with_rule(model, new, rule), drawn("abcdefghijklmnopqrstuvwxyz", 16, ".top", count=2000)
    assert flagged(model, fresh).mean() > 0.9 and cleared.mean() > 0.95
    assert flagged(updated, fresh).mean() < 0.05
    np.testing.assert_array_equal(flagged(updated, others), flagged(model, others))


def test_a_family_under_a_new_suffix_is_told_from_other_unknown_suffixes(model, negatives):
    new = profile_of(model, drawn("abcdefgh", 8, ".newroot"))
    own, other = (
        new.fits(drawn("abcdefgh", 8, suffix, seed=1))[:, 0] for suffix in (".newroot", ".otherroot")
    )
    assert (own - other).min() > 5
    names = drawn("abcdefgh", 8, ".newroot")
    np.testing.assert_array_equal(
        model.replace(new.arrays).scorer.score_many(names), model.scorer.score_many(names)
    )


def test_a_rule_changes_no_score_of_a_name_that_fits_too_little(model, negatives):
    names = drawn("aeiklmnorst", 8, ".org")
    new = profile_of(model, names)
    rule = rules.family_rule(model, names, new, negatives, 0.1, CONFIG.rules).rule
    applies = new.fits(negatives.names)[:, 0] >= rule[-1]
    gated, ungated = (
        with_rule(model, new, each).scorer.score_many(negatives.names)[0]
        for each in (rule, np.append(rule[:-1], np.float32(ANY_FIT)))
    )
    assert 0 < applies.mean() < 0.1
    np.testing.assert_array_equal(gated, np.where(applies, ungated, negatives.scores))
