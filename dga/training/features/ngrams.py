"""A logistic model over character n-grams, folded into tables of bytes."""

import warnings
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier

from dga._util.parallel import map_all
from dga._util.strings import StringArray
from dga.datasets import FOLDS, Examples
from dga.domains.parser import NameParser
from dga.model.tokens import ALPHABET, LONG_GRAM_COUNT, QUAD_COUNT, SIZED_PAIR_COUNT, gram_tokens
from dga.training.shards import Shards
from dga.training.weights import GroupCounts

Weights = NDArray[np.float64]

PAIRS, TRIPLES = len(ALPHABET) ** 2, len(ALPHABET) ** 3
SIZES = (QUAD_COUNT, LONG_GRAM_COUNT, SIZED_PAIR_COUNT, TRIPLES, PAIRS)
STARTS = np.cumsum([0, *SIZES]).tolist()
# Short n-grams are met often, so they take smaller steps.
VALUES = np.array([1, 1, 0.4, 0.5, 0.25], np.float32)
LEARNING_RATES = (0.1, 0.06, 0.03, 0.01)  # one pass each
PENALTY = 1.0
CHUNK = 1 << 19  # names whose matrix is in memory at once


def design_matrix(parser: NameParser, names: StringArray) -> csr_array:
    tokens, offsets = gram_tokens(parser, names)
    columns = np.column_stack([tokens, tokens[:, 0] % TRIPLES, tokens[:, 0] % PAIRS])
    columns += np.array(STARTS[:-1], np.int32)
    cells = np.tile(VALUES, len(tokens)), columns.ravel(), (offsets * len(SIZES)).astype(np.int32)
    return csr_array(cells, shape=(len(names), STARTS[-1]))


def one_pass(
    examples: Examples, parser: NameParser, census: GroupCounts, start: csr_array, rate: float, jobs: int
) -> csr_array:
    """Improve each fold's weights, which never see that fold. The last column is the bias."""
    weights = start.astype(np.float32).toarray()
    learner = partial(
        SGDClassifier, "log_loss", learning_rate="constant", eta0=rate, max_iter=1, tol=None, shuffle=False
    )

    def improve(fold: int, chunk: Examples, matrix: csr_array) -> None:
        seen = (chunk.folds < FOLDS) & (chunk.folds != fold) & (census.absent_fold[chunk.groups] != fold)
        labels = census.is_dga[chunk.groups]
        if 0 < labels[seen].sum() < seen.sum():
            model = learner(alpha=PENALTY / max(census.sizes.sum(), 100_000)).fit(
                matrix,
                labels,
                weights[fold, :-1],
                weights[fold, -1:],
                census.table_weights[chunk.groups] * seen,
            )
            weights[fold] = np.append(model.coef_, model.intercept_)

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for first in range(0, len(examples), CHUNK):
            chunk = examples.take(slice(first, first + CHUNK))
            map_all(
                partial(improve, chunk=chunk, matrix=design_matrix(parser, chunk.domains)),
                range(FOLDS + 1),
                jobs,
            )
    # Sparse, as it may cross a network, and on a grid, so that sums are exact.
    return (csr_array(weights).astype(np.float64) * 2**16).rint() / 2**16


def fit_grams(shards: Shards[Examples], parser: NameParser, census: GroupCounts, jobs: int) -> Weights:
    """Return a row of weights for each fold and one for all. Shards' weights are averaged after each pass."""
    weights = csr_array((FOLDS + 1, STARTS[-1] + 1))
    for rate in LEARNING_RATES:
        work = partial(one_pass, parser=parser, census=census, start=weights, rate=rate, jobs=jobs)
        weights = shards.sum(work) / len(shards)
    return np.asarray(weights.toarray())


def gram_tables(weights: Weights) -> tuple[Weights, Weights, Weights]:
    """Return the weights of 4-grams, with the triple and pair that end them, 6-grams and sized pairs."""
    parts = np.split(weights, STARTS[1:])
    quads, long_grams, sized_pairs, triples, pairs = map(np.multiply, parts, VALUES)
    return quads + np.resize(triples, QUAD_COUNT) + np.resize(pairs, QUAD_COUNT), long_grams, sized_pairs
