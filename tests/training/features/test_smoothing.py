"""Smoothed estimates are probabilities, follow their counts, and leave room for what was not seen."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dga.model.tokens import FOURGRAM_COUNT, ROWS, SCALE
from dga.training.config import ProfileConfig
from dga.training.features import smoothing
from dga.training.features.smoothing import SYMBOLS

CONFIG = ProfileConfig()
STRENGTHS = CONFIG.prior_strengths
BIGRAM_ROWS = ROWS["bigrams"].stop
counts = st.lists(st.integers(0, 500), min_size=2, max_size=12).map(lambda each: np.array(each, float))


def probabilities(log_ratios, shape):
    return np.exp(log_ratios).reshape(shape) / SYMBOLS


def test_quantising_rounds_and_clips():
    assert smoothing.quantised(np.array([0, 1, -0.53, 100, -100])).tolist() == [0, SCALE, -8, 127, -128]


@given(counts)
def test_dirichlet_smoothing_matches_a_literal_leave_one_out(counts):
    prior = smoothing.shares(np.arange(1.0, len(counts) + 1))

    def likelihood(strength):
        left_out = ((kind, counts - (np.arange(len(counts)) == kind)) for kind in np.flatnonzero(counts))
        return sum(
            counts[kind] * np.log(smoothing.shares(rest + strength * prior)[kind]) for kind, rest in left_out
        )

    best = max(map(likelihood, STRENGTHS))
    tied = [smoothing.shares(counts + each * prior) for each in STRENGTHS if likelihood(each) > best - 1e-9]
    assert any(np.allclose(smoothing.dirichlet_smoothed(counts, prior, STRENGTHS), each) for each in tied)


def test_the_prior_is_trusted_as_far_as_it_explains_the_counts():
    uniform = np.full(100, 0.01)
    sample = np.random.default_rng(0).multinomial(150, uniform).astype(float)
    assert abs(smoothing.dirichlet_smoothed(sample, uniform, STRENGTHS) - uniform).max() < 0.004
    peaked = np.append([75.0, 75], np.zeros(98))
    assert smoothing.dirichlet_smoothed(peaked, uniform, STRENGTHS)[:2].sum() > 0.99


def test_the_language_model_is_uniform_without_counts():
    np.testing.assert_allclose(smoothing.language_model(np.zeros(FOURGRAM_COUNT), 0.85), 0, atol=1e-12)


def test_the_language_model_follows_its_counts_and_backs_off():
    counts = np.zeros([SYMBOLS] * 4)
    counts[1, 2, 3, 4], counts[1, 2, 3, 5] = 3000, 1000
    model = probabilities(smoothing.language_model(counts.ravel(), 0.85), counts.shape)
    np.testing.assert_allclose(model.sum(-1), 1)
    np.testing.assert_allclose(model[1, 2, 3, 4:6], [0.75, 0.25], atol=0.001)
    # The more of a context was seen, the likelier what followed it, and nothing is impossible.
    assert model[9, 2, 3, 4] > model[9, 9, 3, 4] > model[9, 9, 9, 4] > 1 / SYMBOLS > model[9, 9, 9, 6] > 0
    assert model.min() > 0


def test_the_letter_model_learns_a_letter_that_one_position_always_has():
    counts = np.random.default_rng(0).poisson(20, BIGRAM_ROWS).astype(float).reshape(-1, SYMBOLS, SYMBOLS)
    counts[3] = 0
    counts[3, 1:, 7] = 600
    model = probabilities(smoothing.letter_model(counts.ravel(), STRENGTHS), counts.shape)
    np.testing.assert_allclose(model.sum(-1), 1)
    assert model[3, :, 7].min() > 0.9  # even after symbol 0, which that position never followed
    assert model[4, :, 7].max() < 0.1


def test_other_lengths_keep_some_probability_and_near_ones_more():
    counts = np.zeros(64)
    counts[12] = 50
    model = smoothing.length_model(counts, CONFIG)
    assert model.sum() == pytest.approx(1)
    assert model[12] > 0.98 and model[13] > model[14] > model[40] >= CONFIG.other_lengths / 64


@pytest.fixture
def benign():
    return smoothing.benign_shares(np.ones(ROWS["words"].start + 1000))


def in_nats(column):
    return (column.astype(float) - 128) / SCALE


def test_a_profile_holds_log_likelihood_ratios(benign):
    counts = np.ones(len(benign))
    counts[ROWS["words"]] = np.append(np.full(10, 100), np.zeros(990))
    counts[ROWS["suffixes"]][1:] = 0
    counts[ROWS["suffixes"]][0] = 1000
    column = in_nats(smoothing.profile(counts, benign, CONFIG))
    np.testing.assert_allclose(column[ROWS["words"]][:10], np.log(0.1 / 0.001), atol=1 / SCALE)
    assert column[ROWS["words"]][10:].max() < -5
    np.testing.assert_allclose(column[ROWS["suffixes"]][1:], np.log(CONFIG.other_suffixes), atol=2 / SCALE)


def test_the_penalty_is_paid_once_through_the_length(benign):
    plain, penalised = (
        in_nats(smoothing.profile(np.ones(len(benign)), benign, CONFIG, each)) for each in (0, 2)
    )
    expected = np.zeros(len(benign))
    expected[ROWS["lengths"]] = 2
    np.testing.assert_array_equal(plain - penalised, expected)


def test_rounding_errors_do_not_add_up_over_a_uniform_alphabet(benign):
    counts = np.ones(len(benign))
    bigrams = counts[ROWS["bigrams"]].reshape(-1, SYMBOLS)
    bigrams[:, :26], bigrams[:, 26:] = 1000, 0
    letters = in_nats(smoothing.profile(counts, benign, CONFIG))[ROWS["bigrams"]].reshape(-1, SYMBOLS)[:, :26]
    assert letters.mean() == pytest.approx(np.log(SYMBOLS / 26), abs=0.002)  # plain rounding is 0.02 off


def test_a_family_with_no_names_fits_nothing(benign):
    assert not smoothing.profile(np.zeros(len(benign)), benign, CONFIG).any()
