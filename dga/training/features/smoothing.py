"""Turn token counts into smoothed log-probabilities: the benign language model and the family profiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga.model.tokens import ALPHABET, ROWS, SCALE
from dga.training.config import ProfileConfig

Floats = NDArray[np.floating[Any]]

SYMBOLS = len(ALPHABET)
GOLDEN_RATIO = (1 + 5**0.5) / 2


def quantised(nats: Floats) -> NDArray[np.int8]:
    """Return the values in table units, clipped to a byte."""
    return np.clip(np.rint(nats * SCALE), -128, 127).astype(np.int8)


def shares(counts: Floats, pseudocount: float = 0.0) -> Floats:
    """Normalise along the last axis."""
    padded = counts + pseudocount
    return np.asarray(padded / np.maximum(padded.sum(-1, keepdims=True), 1e-12))


def language_model(fourgram_counts: Floats, discount: float) -> Floats:
    """Return log(32 P(symbol | three before)) for each 4-gram, by interpolated Kneser-Ney."""
    orders = [fourgram_counts.reshape([SYMBOLS] * 4)]
    while orders[0].ndim > 1:
        orders.insert(0, np.log2(1 + orders[0]).sum(0))  # a soft count of the contexts that an n-gram follows
    estimate: Floats = np.full(SYMBOLS, 1 / SYMBOLS)
    for counts in orders:
        discounted = np.maximum(counts - discount, 0)
        backoff_mass = (counts - discounted).sum(-1, keepdims=True) + 1
        estimate = shares(discounted + backoff_mass * estimate)
    return np.log(SYMBOLS * estimate).ravel()


def dirichlet_smoothed(counts: Floats, prior: Floats, strengths: Sequence[float]) -> Floats:
    """Return probabilities along the last axis, from counts plus a multiple of the prior.

    That multiple is the one of `strengths` with the highest leave-one-out likelihood.
    """
    prior = np.broadcast_to(prior, counts.shape)
    seen = counts > 0
    times, expected = counts[seen], prior[seen]
    totals = np.broadcast_to(counts.sum(-1, keepdims=True), counts.shape)[seen]
    likelihoods = [times @ np.log((times - 1 + each * expected) / (totals - 1 + each)) for each in strengths]
    return shares(counts + strengths[int(np.argmax(likelihoods))] * prior)


def letter_model(bigram_counts: Floats, strengths: Sequence[float]) -> Floats:
    """Return log(32 P(symbol | position, symbol before)) for one family.

    It backs off to P(symbol | symbol before), corrected for the symbols that are commoner at that position.
    """
    counts = bigram_counts.reshape(-1, SYMBOLS, SYMBOLS)
    overall = shares(counts.sum((0, 1)), 0.1)
    by_previous = dirichlet_smoothed(counts.sum(0), overall, strengths)
    expected = shares(np.einsum("pa,ab->pb", counts.sum(2), by_previous), 1e-9)
    by_position = dirichlet_smoothed(counts.sum(1), expected, strengths)
    prior = shares(by_previous * (by_position / expected)[:, None, :])
    return np.log(SYMBOLS * dirichlet_smoothed(counts, prior, strengths)).ravel()


def length_model(counts: Floats, config: ProfileConfig) -> Floats:
    """Return the probability of each length, smoothed towards its neighbours."""
    nearby = shares(np.convolve(counts, [1, 2, 4, 2, 1], "same"), 1e-6)
    smoothed = dirichlet_smoothed(counts, nearby, config.prior_strengths)
    return (1 - config.other_lengths) * smoothed + config.other_lengths / len(counts)


def profile(counts: Floats, benign: Floats, config: ProfileConfig, penalty: float = 0) -> NDArray[np.uint8]:
    """Return one family's column of the profile table, from its token counts and the benign token shares.

    `penalty`, in nats, lowers every name's fit by letters.
    """
    if not counts.any():
        return np.zeros(len(counts), np.uint8)  # the lowest fit, for every name
    column, strengths = np.empty(len(counts)), config.prior_strengths
    # Letters and length are set against the benign language model when a name is scored, and not here.
    column[ROWS["bigrams"]] = letter_model(counts[ROWS["bigrams"]], strengths)
    # That model has one more factor of 32, for the label's boundary, whose place the length takes here.
    column[ROWS["lengths"]] = np.log(SYMBOLS * length_model(counts[ROWS["lengths"]], config)) - penalty
    rows = ROWS["word counts"]
    column[rows] = np.log(length_model(counts[rows], config) / benign[rows])
    rows, floor = ROWS["suffixes"], config.other_suffixes
    smoothed = dirichlet_smoothed(counts[rows], benign[rows], strengths)
    column[rows] = np.log((1 - floor) * smoothed / benign[rows] + floor)
    rows = ROWS["words"]
    column[rows] = np.log(dirichlet_smoothed(counts[rows], benign[rows], strengths) / benign[rows])
    # Plain rounding would err the same way on every letter of a uniform alphabet, and the errors add up.
    dither = (np.arange(len(column)) * GOLDEN_RATIO % 1 - 0.5) / SCALE
    return quantised(column + dither).view(np.uint8) ^ np.uint8(128)


def benign_shares(counts: Floats) -> Floats:
    """Return each token's share among tokens of its kind."""
    return np.concatenate([shares(counts[rows], 0.5) for rows in ROWS.values()])
