"""Learn the tables that features are read from: once without each fold, and once from all."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from dga._util.parallel import map_all
from dga._util.strings import StringArray
from dga.datasets import FOLDS, Examples, Role
from dga.domains.parser import NameParser
from dga.model.features import PROFILE_LANES
from dga.model.file import Arrays
from dga.model.tokens import ALPHABET, QUAD_COUNT, ROWS, gram_tokens, profile_tokens
from dga.training.features.ngrams import CHUNK, fit_grams, gram_tables
from dga.training.features.smoothing import Floats, benign_shares, language_model, profile, quantised, shares
from dga.training.shards import Shards
from dga.training.weights import GroupCounts
from dga.words.segmenter import Segmenter

VOCABULARY_SIZE = 24_000
CHANCE_COUNT = 0.7  # taken off each word's count, since a word seen once may be chance
MIN_DIVISOR = 500  # so that a tiny family's words do not crowd out all others
FIRST_WORD = ROWS["words"].start
SYNTHETIC_HANDICAP = 1.5  # in nats: a known family that fits about as well is the better hint
SUFFIX_SMOOTHING = 0.3  # bounds how far a suffix alone can speak for benign


def token_matrix(lexicon: Arrays, names: StringArray) -> csr_array:
    """Return each name's profile tokens as a row."""
    segmenter = Segmenter(lexicon["trie"], lexicon["word_entropies"])
    tokens, offsets = profile_tokens(NameParser(lexicon["suffix_rules"]), segmenter, names)
    width = FIRST_WORD + 2 * (len(ALPHABET) + len(lexicon["trie"]))
    return csr_array((np.ones(len(tokens)), tokens, offsets), shape=(len(names), width))


def count_tokens(examples: Examples, lexicon: Arrays, census: GroupCounts, jobs: int) -> csr_array:
    """Return a row for each fold and group: its profile tokens' counts, then its 4-grams' if it is benign."""
    examples = examples.take(examples.folds < FOLDS)
    parser = NameParser(lexicon["suffix_rules"])

    def count(first: int) -> csr_array:
        chunk = examples.take(slice(first, first + CHUNK // 4))
        rows = chunk.folds.astype(int) * len(census.groups) + chunk.groups
        shape = FOLDS * len(census.groups), len(chunk)
        owners = csr_array((np.ones(len(chunk)), (rows, np.arange(len(chunk)))), shape=shape)
        benign = np.flatnonzero(~census.is_dga[chunk.groups])
        grams, offsets = gram_tokens(parser, chunk.domains.take(benign))
        quads = csr_array((np.ones(len(grams)), grams[:, 0], offsets), shape=(len(benign), QUAD_COUNT))
        return hstack([owners @ token_matrix(lexicon, chunk.domains), owners[:, benign] @ quads], "csr")

    return sum(map_all(count, range(0, len(examples) or 1, CHUNK // 4), jobs))


def choose_vocabulary(word_counts: csr_array, census: GroupCounts) -> NDArray[np.uint16]:
    """Give a profile row to the words that say most about some family. The others share row 0."""
    benign = shares(word_counts[np.flatnonzero(census.has_role(Role.BENIGN))].sum(0), 0.5)
    gains = np.zeros(len(benign))
    for group in np.flatnonzero(census.has_role(Role.DGA)):
        row = word_counts[[group]]
        surprise = np.log(np.maximum(shares(row.data) / benign[row.indices], 1))
        gain = (row.data - CHANCE_COUNT) / max(census.sizes[group], MIN_DIVISOR) * surprise
        gains[row.indices] = np.maximum(gains[row.indices], gain)
    gains[: 2 * len(ALPHABET)] = np.inf
    chosen = np.argsort(-gains, kind="stable")[: min(VOCABULARY_SIZE, np.count_nonzero(gains))]
    word_rows = np.zeros(len(benign), np.uint16)
    word_rows[chosen] = np.arange(1, len(chosen) + 1)
    return word_rows


def by_profile_row(counts: csr_array, word_rows: NDArray[np.uint16]) -> csr_array:
    """Merge the columns of words that share a profile row."""
    rows = np.concatenate([np.arange(FIRST_WORD), FIRST_WORD + word_rows.astype(int)])
    return counts @ csr_array((np.ones(len(rows)), (np.arange(len(rows)), rows)))


def profile_table(columns: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """Set profiles side by side, padded to whole lanes."""
    return np.pad(np.column_stack(columns), [(0, 0), (0, -len(columns) % PROFILE_LANES)])


@dataclass(frozen=True)
class Counts:
    tokens: csr_array
    quads: csr_array
    gram_weights: Floats
    census: GroupCounts

    def tables(self, fold: int) -> Arrays:
        """Return the tables learned without `fold`, and without the families that are absent from it."""
        census, size = self.census, len(self.census.groups)
        cells = np.arange(FOLDS * size)
        seen = (cells // size != fold) & (census.absent_fold[cells % size] != fold)
        by_group = csr_array((seen.astype(float), (cells % size, cells)))
        tokens = by_group @ self.tokens
        benign = benign_shares((census.emphasis * census.has_role(Role.BENIGN)) @ tokens)
        letters = language_model(np.asarray(census.has_role(Role.BENIGN) @ (by_group @ self.quads)))
        quads, long_grams, sized_pairs = map(quantised, gram_tables(self.gram_weights[fold]))
        suffix_use = benign[ROWS["suffixes"]]
        suffix_odds = shares(((census.table_weights * census.is_dga) @ tokens)[ROWS["suffixes"]]) / suffix_use
        suffixes = np.log([(1 - SUFFIX_SMOOTHING) * suffix_odds + SUFFIX_SMOOTHING, suffix_use])
        known = census.has_role(Role.DGA)[census.profiled].tolist()
        columns = [
            profile(tokens[[group]].toarray()[0], benign, 0 if is_known else SYNTHETIC_HANDICAP)
            for group, is_known in zip(census.profiled, known, strict=True)
        ]
        return {
            "quads": np.column_stack([quantised(letters), quads]),
            "long_grams": long_grams,
            "sized_pairs": sized_pairs,
            "suffixes": np.ascontiguousarray(suffixes.T, np.float32),
            "profiles": profile_table(columns),
            "trained_profiles": np.array([sum(known), len(columns)], np.int32),
            "benign_tokens": benign.astype(np.float32),
        }


def learn_tables(shards: Shards[Examples], lexicon: Arrays, census: GroupCounts, jobs: int) -> list[Arrays]:
    """Return complete feature tables for each fold, and last the ones that the model keeps."""
    counts = shards.sum(partial(count_tokens, lexicon=lexicon, census=census, jobs=jobs))
    counts.sort_indices()
    tokens, size = counts[:, :-QUAD_COUNT], len(census.groups)
    word_counts = sum(tokens[fold * size : (fold + 1) * size, FIRST_WORD:] for fold in range(FOLDS))
    word_rows = choose_vocabulary(word_counts, census)
    gram_weights = fit_grams(shards, NameParser(lexicon["suffix_rules"]), census, jobs)
    learned = Counts(by_profile_row(tokens, word_rows), counts[:, -QUAD_COUNT:], gram_weights, census)
    shared = {**lexicon, "word_rows": word_rows}
    return [{**shared, **tables} for tables in map_all(learned.tables, range(FOLDS + 1), jobs)]
