"""The kernels that compare names, against their formulas and on random pools."""

import math
import random
import string
from pathlib import Path

import numpy as np
import pytest

import dga
from dga.hunt.signals.constants import fitted_constants
from dga.hunt.signals.pool import TERMS, PoolModel
from dga.hunt.signals.traits import ATTRIBUTES

ORDINARY = [
    line
    for line in (Path(__file__).parents[2] / "samples/ordinary_names.txt").read_text().splitlines()
    if line and not line.startswith("#")
]
MODELS = [pytest.param(pool.model(), id=name) for name, pool in fitted_constants().pools.items()]


def traits_of(names):
    detector = dga.Detector(established=False)
    results = detector.score_many(names)
    p_values = detector.model.false_positive_rates(results.scores)
    return fitted_constants().traits(detector.model, results.names, p_values)


def random_names(draw, count, suffixes=("com", "net", "ru")):
    labels = ("".join(draw.choices(string.ascii_lowercase, k=draw.randint(9, 16))) for _ in range(count))
    return [f"{label}.{draw.choice(suffixes)}" for label in labels]


def best_run(model, names, times=None, window=math.inf):
    times = np.zeros(len(names)) if times is None else np.array(times, float)
    evidence, memberships = model.best_runs(traits_of(names), times, np.array([0]), window)
    return evidence[0], memberships


@pytest.mark.parametrize(
    ("attribute", "alike", "other"),
    [
        ("length", ["abcdefg.com", "1234567.net"], "abcdefgh.com"),
        ("pattern", ["garden12.com", "x7.net"], "12garden.com"),
        ("wording", ["gardenwinter.com", "house-market.net"], "gardenwinterhouse.com"),
        ("short_word", ["gardenwinter.com", "bluehouse.net"], "redhouse.com"),
        ("generic_suffix", ["one.top", "another.top"], "one.xyz"),
        ("local_suffix", ["one.co.uk", "another.co.uk"], "one.de"),
    ],
)
def test_a_trait_is_equal_for_names_that_share_it(attribute, alike, other):
    first, second, third = traits_of([*alike, other]).values()[:, ATTRIBUTES.index(attribute)]
    assert first == second != third


def test_a_term_follows_its_formula():
    term = {"weight": 1.0, "concentration": 2.0, "discount": 0.25, "habit": 0.1}
    model = PoolModel(dict.fromkeys(TERMS, term), "score_band", [], 5)
    traits = traits_of(["aaaaaaa.com", "bbbbbbb.com", "ccccccccc.com", "ddddddd.com", "eeeeeeeeeee.com"])
    found = model.compare(traits, slice(3), slice(3, 5))[0][:, TERMS.index("length")]
    shares = fitted_constants().share_table[ATTRIBUTES.index("length")]
    seen = (2 - 0.25 + (2 + 0.25 * 2) * shares[7]) / (3 + 2) / (0.9 * shares[7] + 0.1 * 2 / 3)
    unseen = (2 + 0.25 * 2) / (3 + 2) / 0.9
    assert found == pytest.approx(np.log([seen, unseen]), abs=1e-5)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(5))
def test_a_member_is_compared_with_the_others_in_any_order(model, seed):
    draw = random.Random(seed)
    traits = traits_of(random_names(draw, 8) + draw.sample(ORDINARY, 8))
    members = np.array(draw.sample(range(16), 10))
    together = model.compare(traits, members, members)[1]
    alone = [model.compare(traits, np.setdiff1d(members, [row]), np.array([row]))[1][0] for row in members]
    assert together == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(5))
def test_each_group_is_judged_alone(model, seed):
    draw = random.Random(seed)
    names = random_names(draw, 40) + draw.sample(ORDINARY, 40) + ["xn--bcher-kva.de", "a" * 63 + ".com"]
    groups = [draw.sample(names, draw.randint(1, 30)) for _ in range(6)]
    starts = np.cumsum([0, *map(len, groups)])
    traits = traits_of([name for group in groups for name in group])
    evidence, memberships = model.best_runs(traits, np.zeros(starts[-1]), starts[:-1], math.inf)
    assert evidence == pytest.approx([best_run(model, group)[0] for group in groups])
    assert ((memberships >= 0) & (memberships <= 1)).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_run_takes_the_generated_names_among_ordinary_ones(seed):
    draw, model = random.Random(seed), fitted_constants().pools["any"].model()
    generated = random_names(draw, 15)
    names = draw.sample(generated + draw.sample(ORDINARY, 15), 30)
    evidence, memberships = best_run(model, names)
    assert evidence > 2 * fitted_constants().min_evidence["failed"]
    members = {name for name, share in zip(names, memberships, strict=True) if share > 0.5}
    assert len(members ^ set(generated)) <= 1


def test_a_new_suffix_on_every_name_hides_no_generator():
    suffixes = ["eu", "sc", "sh", "to", "ru", "co", "ac", "de", "us", "me"]
    names = [random_names(random.Random(seed), 1, [suffix])[0] for seed, suffix in enumerate(suffixes)]
    evidence, _ = best_run(fitted_constants().pools["any"].model(), names)
    assert evidence > fitted_constants().min_evidence["failed"]


def test_a_run_spans_at_most_the_window():
    names, model = random_names(random.Random(0), 20), fitted_constants().pools["any"].model()
    assert np.count_nonzero(best_run(model, names, range(20), window=4)[1]) == 5


def test_groups_that_do_not_match_the_names_are_refused():
    model, traits = fitted_constants().pools["any"].model(), traits_of(ORDINARY[:3])
    with pytest.raises(ValueError, match="do not match"):
        model.best_runs(traits, np.zeros(3), np.array([0, 4]), math.inf)
