"""Learn the tables that features are read from: once without each fold, and once from all folds."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from dga._util.parallel import map_all
from dga._util.strings import StringArray
from dga.datasets import FOLDS, Examples, Role
from dga.domains.parser import NameParser
from dga.model import UNKNOWN_FAMILY
from dga.model.features import PROFILE_LANES
from dga.model.schema import FeatureArrays, LexiconArrays, TokenArrays
from dga.model.tokens import ALPHABET, FOURGRAM_COUNT, ROWS, SuffixIndex, ngram_tokens, profile_tokens
from dga.training.config import ProfileConfig, TrainingConfig
from dga.training.counts import GroupCounts
from dga.training.features.ngrams import fit_ngrams, ngram_tables
from dga.training.features.smoothing import benign_shares, language_model, profile, quantised, shares
from dga.training.features.suffixes import choose_suffixes
from dga.training.shards import Shards
from dga.training.weights import SampleWeights
from dga.words.segmenter import Segmenter

FIRST_WORD = ROWS["words"].start
CHUNK_SIZE = 1 << 17  # names that one thread counts at once


def token_matrix(lexicon: TokenArrays, names: StringArray) -> csr_array:
    """Return a row for each name, with the counts of its profile tokens. Every word has a column."""
    segmenter = Segmenter(lexicon["trie"], lexicon["word_entropies"])
    parser, suffixes = NameParser(lexicon["suffix_rules"]), SuffixIndex(lexicon["suffix_keys"])
    tokens, offsets = profile_tokens(parser, segmenter, suffixes, names)
    # A word has two tokens: one at a label's start, and one elsewhere.
    width = FIRST_WORD + 2 * (len(ALPHABET) + len(lexicon["trie"]))
    return csr_array((np.ones(len(tokens)), tokens, offsets), shape=(len(names), width))


def count_tokens(examples: Examples, lexicon: TokenArrays, counts: GroupCounts, jobs: int) -> csr_array:
    """Return a row for each fold and group: its profile tokens' counts, then its 4-grams' if it is benign."""
    examples = examples.take(examples.folds < FOLDS)
    parser = NameParser(lexicon["suffix_rules"])

    def count(first: int) -> csr_array:
        chunk = examples.take(slice(first, first + CHUNK_SIZE))
        rows = chunk.folds.astype(int) * len(counts.groups) + chunk.groups
        shape = FOLDS * len(counts.groups), len(chunk)
        sum_by_row = csr_array((np.ones(len(chunk)), (rows, np.arange(len(chunk)))), shape=shape)
        benign = np.flatnonzero(~counts.is_dga[chunk.groups])
        ngrams, offsets = ngram_tokens(parser, chunk.domains.take(benign))
        fourgrams = csr_array((np.ones(len(ngrams)), ngrams[:, 0], offsets), (len(benign), FOURGRAM_COUNT))
        tokens = token_matrix(lexicon, chunk.domains)
        return hstack([sum_by_row @ tokens, sum_by_row[:, benign] @ fourgrams], "csr")

    return sum(map_all(count, range(0, len(examples) or 1, CHUNK_SIZE), jobs))


def choose_vocabulary(
    word_counts: csr_array, counts: GroupCounts, config: ProfileConfig
) -> NDArray[np.uint16]:
    """Return each word's profile row. The words most typical of some family get one, and the rest share 0."""
    benign = shares(word_counts[np.flatnonzero(counts.has_role(Role.BENIGN))].sum(0), 0.5)
    gains = np.zeros(len(benign))
    for group in np.flatnonzero(counts.has_role(Role.DGA)):
        row = word_counts[[group]]
        log_ratios = np.log(np.maximum(shares(row.data) / benign[row.indices], 1))
        per_name = (row.data - config.word_count_discount) / max(
            counts.training[group], config.min_family_size
        )
        gains[row.indices] = np.maximum(gains[row.indices], per_name * log_ratios)
    gains[: 2 * len(ALPHABET)] = np.inf  # the characters that are in no word always have rows
    chosen = np.argsort(-gains, kind="stable")[: min(config.vocabulary_size, np.count_nonzero(gains))]
    word_rows = np.zeros(len(benign), np.uint16)
    word_rows[chosen] = np.arange(1, len(chosen) + 1)
    return word_rows


def by_profile_row(token_counts: csr_array, word_rows: NDArray[np.uint16]) -> csr_array:
    """Merge the columns of words that share a profile row."""
    rows = np.concatenate([np.arange(FIRST_WORD), FIRST_WORD + word_rows.astype(int)])
    return token_counts @ csr_array((np.ones(len(rows)), (np.arange(len(rows)), rows)))


def profile_table(columns: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """Set profiles side by side, padded to the multiple that the kernel sums at once."""
    return np.pad(np.column_stack(columns), [(0, 0), (0, -len(columns) % PROFILE_LANES)])


def profiled_groups(counts: GroupCounts, config: ProfileConfig) -> list[int]:
    """Return the families and synthetic kinds that get a profile: the largest, in their own order."""
    eligible = np.flatnonzero(counts.is_dga & (counts.training >= config.min_names))
    return sorted(
        eligible[np.argsort(-counts.training[eligible], kind="stable")[: config.max_profiles]].tolist()
    )


def profile_families(counts: GroupCounts, config: ProfileConfig) -> list[str]:
    """Return the family hint that each profile gives."""
    groups = [counts.groups[number] for number in profiled_groups(counts, config)]
    return [group.name if group.role is Role.DGA else UNKNOWN_FAMILY for group in groups]


def learn_tables(
    shards: Shards[Examples],
    lexicon: LexiconArrays,
    counts: GroupCounts,
    weights: SampleWeights,
    config: TrainingConfig,
    jobs: int,
) -> list[FeatureArrays]:
    """Return the tables for each fold's names, and last the ones that the model keeps."""
    parser, min_support = NameParser(lexicon["suffix_rules"]), config.privacy.min_token_support
    suffix_keys = choose_suffixes(shards, parser, counts, config.privacy.min_support)
    token_arrays: TokenArrays = {**lexicon, "suffix_keys": suffix_keys}
    all_counts = shards.sum(partial(count_tokens, lexicon=token_arrays, counts=counts, jobs=jobs))
    all_counts.sort_indices()
    token_counts, fourgram_counts = all_counts[:, :-FOURGRAM_COUNT], all_counts[:, -FOURGRAM_COUNT:]
    group_count, is_benign = len(counts.groups), counts.has_role(Role.BENIGN)
    word_counts = sum(
        token_counts[fold * group_count : (fold + 1) * group_count, FIRST_WORD:] for fold in range(FOLDS)
    )
    word_rows = choose_vocabulary(word_counts, counts, config.profiles)
    token_counts = by_profile_row(token_counts, word_rows)
    coefficients = fit_ngrams(shards, parser, counts, weights.tables, config.ngrams, min_support, jobs)
    profiled = profiled_groups(counts, config.profiles)
    is_known = counts.has_role(Role.DGA)[profiled]
    penalties = np.where(is_known, 0, config.profiles.synthetic_penalty)

    def tables_without(fold: int) -> FeatureArrays:
        """Return the tables learned without a fold's names, and without the families left out of it.

        `FOLDS` is no fold, so for that number nothing is left out.
        """
        rows = np.arange(FOLDS * group_count)
        seen = (rows // group_count != fold) & (counts.left_out_fold[rows % group_count] != fold)
        sum_by_group = csr_array((seen.astype(float), (rows % group_count, rows)))
        tokens = sum_by_group @ token_counts
        benign = benign_shares((weights.files * is_benign) @ tokens * (is_benign @ tokens >= min_support))
        seen_fourgrams = np.asarray(is_benign @ (sum_by_group @ fourgram_counts))
        seen_fourgrams[seen_fourgrams < min_support] = 0
        benign_model = language_model(seen_fourgrams, config.ngrams.discount)
        fourgrams, sixgrams, length_bigrams = map(quantised, ngram_tables(coefficients[fold], config.ngrams))
        suffix_use, smoothing = benign[ROWS["suffixes"]], config.suffix_smoothing
        suffix_odds = shares(((weights.tables * counts.is_dga) @ tokens)[ROWS["suffixes"]]) / suffix_use
        suffixes = np.log([(1 - smoothing) * suffix_odds + smoothing, suffix_use])
        profiles = [
            profile(tokens[[group]].toarray()[0], benign, config.profiles, penalty)
            for group, penalty in zip(profiled, penalties, strict=True)
        ]
        return {
            **token_arrays,
            "fourgrams": np.column_stack([quantised(benign_model), fourgrams]),
            "sixgrams": sixgrams,
            "length_bigrams": length_bigrams,
            "suffixes": np.ascontiguousarray(suffixes.T, np.float32),
            "word_rows": word_rows,
            "profiles": profile_table(profiles),
            "profile_counts": np.array([is_known.sum(), len(profiles)], np.int32),
            "benign_token_shares": benign.astype(np.float32),
        }

    return map_all(tables_without, range(FOLDS + 1), jobs)
