"""The logistic model over n-grams: what each fold learns, and that its tables give the model's own output."""

import random

import numpy as np
import pytest

from dga._util.strings import StringArray
from dga.datasets import FOLDS, Examples, Group, Role, shard_by_label
from dga.model.tokens import ngram_tokens
from dga.training.config import NgramConfig
from dga.training.counts import GroupCounts
from dga.training.features.ngrams import BLOCK_STARTS, design_matrix, fit_ngrams, ngram_tables
from dga.training.shards import LocalShards

CONFIG = NgramConfig()
GROUPS = [Group("sites", Role.BENIGN), Group("first", Role.DGA), Group("second", Role.DGA)]
ALPHABETS = ["abcdefgh", "ijklmnop", "qrstuvwx"]


def drawn(alphabet, count, seed=0):
    draw = random.Random(f"{alphabet} {seed}")
    return StringArray.of("".join(draw.choices(alphabet, k=10)) + ".com" for _ in range(count))


def fitted(parser, names, shards=1, weights=(1, 1, 1)):
    examples = Examples.join([Examples.parse(parser, each, group) for group, each in enumerate(names)])
    examples = examples.take(np.random.default_rng(0).permutation(len(examples)))
    parts = LocalShards(part for _, part in shard_by_label(examples, shards))
    counts = GroupCounts.of(parts, GROUPS)
    return (
        fit_ngrams(parts, parser, counts, np.array(weights, float), CONFIG, min_support=1, jobs=1),
        examples,
        counts,
    )


def logits(parser, coefficients, names):
    return design_matrix(parser, names, CONFIG) @ coefficients[:-1] + coefficients[-1]


def test_the_tables_add_up_to_the_design_matrix_times_the_coefficients(parser):
    coefficients = np.append(np.random.default_rng(0).normal(size=BLOCK_STARTS[-1]), 0)
    names = StringArray.of(["a.com", "garden-window2.co.uk", "x" * 63 + ".net"])
    tokens, offsets = ngram_tokens(parser, names)
    by_position = sum(
        table[column] for table, column in zip(ngram_tables(coefficients, CONFIG), tokens.T, strict=True)
    )
    np.testing.assert_allclose(
        np.add.reduceat(by_position, offsets[:-1]), logits(parser, coefficients, names)
    )


@pytest.mark.parametrize("shards", [1, 3])
def test_new_names_are_separated_but_for_the_family_left_out_of_a_fold(parser, shards):
    coefficients, _, counts = fitted(parser, [drawn(each, 400) for each in ALPHABETS], shards)
    benign, first, second = (drawn(each, 100, seed=1) for each in ALPHABETS)
    assert logits(parser, coefficients[FOLDS], benign).max() < -2
    assert min(logits(parser, coefficients[FOLDS], names).min() for names in (first, second)) > 2
    without_first = coefficients[counts.left_out_fold[1]]
    assert abs(logits(parser, without_first, first)).max() < 1.5 < logits(parser, without_first, second).min()


def test_a_fold_does_not_memorise_its_own_names(parser):
    """All groups come from one generator, so only memorising can tell them apart."""
    coefficients, examples, counts = fitted(
        parser, [drawn("".join(ALPHABETS), 600, seed) for seed in range(3)]
    )
    own = examples.take(examples.folds == 0)

    def gap(row):
        scores, is_dga = logits(parser, row, own.domains), counts.is_dga[own.groups]
        return scores[is_dga].mean() - scores[~is_dga].mean()

    assert abs(gap(coefficients[0])) < 0.2 < 2 < gap(coefficients[FOLDS])


def test_sample_weights_move_the_odds(parser):
    names, fresh = [drawn("abcdefgh", 600, seed) for seed in range(3)], drawn("abcdefgh", 200, seed=3)
    even, light = (fitted(parser, names, weights=(1, each, each))[0][FOLDS] for each in (0.5, 0.05))
    assert logits(parser, light, fresh).mean() < logits(parser, even, fresh).mean() - 1.5
