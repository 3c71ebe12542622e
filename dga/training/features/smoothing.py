"""Turn token counts into log-probabilities: the benign language model and the family profiles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga.model.tokens import ALPHABET, ROWS, SCALE

Floats = NDArray[np.floating[Any]]

SYMBOLS = len(ALPHABET)
GOLDEN_RATIO = (1 + 5**0.5) / 2
DISCOUNT = 0.85
STRENGTHS = 4.0 ** np.arange(-1, 9)
# A family's next variant may use other suffixes and lengths, so neither can rule it out.
SUFFIX_DOUBT = 0.02
LENGTH_DOUBT = 0.003


def quantised(nats: Floats) -> NDArray[np.int8]:
    return np.clip(np.rint(nats * SCALE), -128, 127).astype(np.int8)


def shares(counts: Floats, prior: float = 0.0) -> Floats:
    """Normalise along the last axis."""
    padded = counts + prior
    return np.asarray(padded / np.maximum(padded.sum(-1, keepdims=True), 1e-12))


def language_model(quad_counts: Floats) -> Floats:
    """Return log(32 P(symbol | three before)) for each 4-gram, by interpolated Kneser-Ney."""
    orders = [quad_counts.reshape([SYMBOLS] * 4)]
    while orders[0].ndim > 1:
        orders.insert(0, np.log2(1 + orders[0]).sum(0))
    estimate: Floats = np.full(SYMBOLS, 1 / SYMBOLS)
    for counts in orders:
        kept = np.maximum(counts - DISCOUNT, 0)
        spare = (counts - kept).sum(-1, keepdims=True) + 1
        estimate = shares(kept + spare * estimate)
    return np.log(SYMBOLS * estimate).ravel()


def shrunk(counts: Floats, prior: Floats) -> Floats:
    """Blend counts with a prior, as strongly as best predicts each observation from all the others."""
    prior = np.broadcast_to(prior, counts.shape)
    totals = np.broadcast_to(counts.sum(-1, keepdims=True), counts.shape)
    seen = counts > 0
    times, among, expected = counts[seen], totals[seen], prior[seen]
    fits = [
        times @ np.log((times - 1 + strength * expected) / (among - 1 + strength)) for strength in STRENGTHS
    ]
    return shares(counts + STRENGTHS[np.argmax(fits)] * prior)


def letter_model(pair_counts: Floats) -> Floats:
    """Return log(32 P(symbol | position, symbol before)) for one family."""
    counts = pair_counts.reshape(-1, SYMBOLS, SYMBOLS)
    overall = shares(counts.sum((0, 1)), 0.1)
    by_previous = shrunk(counts.sum(0), overall)
    expected = shares(np.einsum("pa,ab->pb", counts.sum(2), by_previous), 1e-9)
    by_position = shrunk(counts.sum(1), expected)
    prior = shares(by_previous * (by_position / expected)[:, None, :])
    return np.log(SYMBOLS * shrunk(counts, prior)).ravel()


def size_model(counts: Floats) -> Floats:
    nearby = shares(np.convolve(counts, [1, 2, 4, 2, 1], "same"), 1e-6)
    return (1 - LENGTH_DOUBT) * shrunk(counts, nearby) + LENGTH_DOUBT / len(counts)


def profile(counts: Floats, benign: Floats, handicap: float = 0) -> NDArray[np.uint8]:
    """Return one family's column of the profile table, from its token counts and benign names' shares."""
    if not counts.any():
        return np.zeros(len(counts), np.uint8)  # fits nothing
    column = np.empty(len(counts))
    column[ROWS["pairs"]] = letter_model(counts[ROWS["pairs"]])
    # The language model spends one more symbol, the label's edge, where this spends the length.
    column[ROWS["lengths"]] = np.log(SYMBOLS * size_model(counts[ROWS["lengths"]])) - handicap
    rows = ROWS["word counts"]
    column[rows] = np.log(size_model(counts[rows]) / benign[rows])
    rows = ROWS["suffixes"]
    column[rows] = np.log(
        (1 - SUFFIX_DOUBT) * shrunk(counts[rows], benign[rows]) / benign[rows] + SUFFIX_DOUBT
    )
    rows = ROWS["words"]
    column[rows] = np.log(shrunk(counts[rows], benign[rows]) / benign[rows])
    # Plain rounding would err the same way on every letter of an even alphabet, and the errors would add up.
    dither = (np.arange(len(column)) * GOLDEN_RATIO % 1 - 0.5) / SCALE
    return quantised(column + dither).view(np.uint8) ^ np.uint8(128)


def benign_shares(counts: Floats) -> Floats:
    """Return each token's share among tokens of its kind."""
    return np.concatenate([shares(counts[rows], 0.5) for rows in ROWS.values()])
