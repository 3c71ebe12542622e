"""Fit the logistic model over character n-grams that gives the feature `gram_score`."""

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
from dga.model.tokens import ALPHABET, FOURGRAM_COUNT, LENGTH_BIGRAM_COUNT, SIXGRAM_COUNT, ngram_tokens
from dga.training.config import NgramConfig
from dga.training.counts import GroupCounts
from dga.training.shards import Shards

Floats = NDArray[np.float64]

BIGRAMS, TRIGRAMS = len(ALPHABET) ** 2, len(ALPHABET) ** 3
# The design matrix has a block of columns for each kind of n-gram, in the order of `input_scales`.
BLOCK_SIZES = (FOURGRAM_COUNT, SIXGRAM_COUNT, LENGTH_BIGRAM_COUNT, TRIGRAMS, BIGRAMS)
BLOCK_STARTS = np.cumsum([0, *BLOCK_SIZES]).tolist()
CHUNK_SIZE = 1 << 19  # names whose matrix is in memory at once


def design_matrix(parser: NameParser, names: StringArray, config: NgramConfig) -> csr_array:
    """Return a row for each name, with an entry for each n-gram at each position."""
    tokens, offsets = ngram_tokens(parser, names)
    columns = np.column_stack([tokens, tokens[:, 0] % TRIGRAMS, tokens[:, 0] % BIGRAMS])
    columns += np.array(BLOCK_STARTS[:-1], np.int32)
    values = np.tile(np.array(config.input_scales, np.float32), len(tokens))
    cells = values, columns.ravel(), (offsets * len(BLOCK_SIZES)).astype(np.int32)
    return csr_array(cells, shape=(len(names), BLOCK_STARTS[-1]))


def fit_ngrams(
    shards: Shards[Examples],
    parser: NameParser,
    counts: GroupCounts,
    sample_weights: Floats,
    config: NgramConfig,
    min_support: int,
    jobs: int,
) -> Floats:
    """Return a row of coefficients that never saw each fold, and then one that saw all. A bias comes last.

    `sample_weights` has an entry for each group. The shards' coefficients are averaged after each epoch.
    Benign names do not train the n-grams that they use under `min_support` times, which would reveal them.
    """
    alpha = config.l2_penalty / max(counts.training.sum(), 100_000)
    sgd = partial(SGDClassifier, "log_loss", alpha=alpha, learning_rate="constant", max_iter=1, tol=None)

    def benign_uses(examples: Examples) -> NDArray[np.int64]:
        benign = examples.domains.take(~counts.is_dga[examples.groups] & (examples.folds < FOLDS))
        uses = np.zeros(BLOCK_STARTS[-1], np.int64)
        for first in range(0, len(benign), CHUNK_SIZE):
            columns = design_matrix(parser, benign.take(slice(first, first + CHUNK_SIZE)), config).indices
            uses += np.bincount(columns, minlength=len(uses))
        return uses

    is_rare = shards.sum(benign_uses) < min_support if min_support > 1 else None

    def chunk_matrix(chunk: Examples) -> csr_array:
        matrix = design_matrix(parser, chunk.domains, config)
        if is_rare is not None:
            is_benign = np.repeat(~counts.is_dga[chunk.groups], np.diff(matrix.indptr))
            matrix.data[is_benign & is_rare[matrix.indices]] = 0
        return matrix

    def epoch(examples: Examples, start: csr_array, learning_rate: float) -> csr_array:
        coefficients = start.astype(np.float32).toarray()

        def fit_fold(fold: int, chunk: Examples, matrix: csr_array) -> None:
            seen = (
                (chunk.folds < FOLDS) & (chunk.folds != fold) & (counts.left_out_fold[chunk.groups] != fold)
            )
            is_dga, own = counts.is_dga[chunk.groups], coefficients[fold]
            if 0 < is_dga[seen].sum() < seen.sum():
                model = sgd(eta0=learning_rate, shuffle=False)
                model.fit(matrix, is_dga, own[:-1], own[-1:], sample_weights[chunk.groups] * seen)
                coefficients[fold] = np.append(model.coef_, model.intercept_)

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for first in range(0, len(examples), CHUNK_SIZE):
                chunk = examples.take(slice(first, first + CHUNK_SIZE))
                fit_chunk = partial(fit_fold, chunk=chunk, matrix=chunk_matrix(chunk))
                map_all(fit_chunk, range(FOLDS + 1), jobs)
                del fit_chunk  # or two matrices would be in memory at once
        # Sparse, as it may cross a network, and rounded to fixed point, so that sums are exact.
        return (csr_array(coefficients).astype(np.float64) * 2**16).rint() / 2**16

    averaged = csr_array((FOLDS + 1, BLOCK_STARTS[-1] + 1))
    for learning_rate in config.learning_rates:
        averaged = shards.sum(partial(epoch, start=averaged, learning_rate=learning_rate)) / len(shards)
    return np.asarray(averaged.toarray())


def ngram_tables(coefficients: Floats, config: NgramConfig) -> tuple[Floats, Floats, Floats]:
    """Return the weights of 4-grams, 6-grams and bigrams by length, from one row of coefficients.

    A 4-gram's weight includes those of the trigram and the bigram that end it, so scoring reads one entry.
    """
    blocks, values = np.split(coefficients, BLOCK_STARTS[1:]), np.array(config.input_scales, np.float32)
    fourgrams, sixgrams, length_bigrams, trigrams, bigrams = map(np.multiply, blocks, values)
    fourgrams = fourgrams + np.resize(trigrams, FOURGRAM_COUNT) + np.resize(bigrams, FOURGRAM_COUNT)
    return fourgrams, sixgrams, length_bigrams
