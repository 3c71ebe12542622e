"""What the trees see of a name. Training and scoring both come here."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport INT16_MIN
from libc.string cimport memcpy

from dga.domains.parser cimport MAX_LABEL, SCORED, label_of
from dga._util.prefetch cimport prefetch
from dga.words.segmenter cimport Cuts, Match, bits
from dga.model.tokens cimport (
    LENGTH_ROWS,
    LONG_GRAM_BITS,
    QUADS,
    SIZED_PAIRS,
    SUFFIX_BITS,
    SUFFIX_ROWS,
    SYMBOLS,
    UNITS_PER_NAT,
    WORD_COUNT_ROWS,
    WORD_ROWS,
    long_gram_token,
    pair_token,
    quad_token,
    sized_pair_token,
    spell,
    word_token,
)

import numpy as np

FEATURES = (
    "length",
    "digits",
    "suffix",
    "suffix_use",
    "letters_mean",
    "letters_total",
    "gram_score",
    "word_entropy",
    "metric_entropy",
    "matched_share",
    "rarity_rate",
    "family_letters",
    "family_letters_suffix",
    "family_words",
    "family_words_suffix",
    "generic_letters",
    "family_both",
)
QUICK_FEATURE_COUNT = QUICK_FEATURES
PROFILE_LIMIT = MAX_PROFILES
PROFILE_LANES = LANES
WORDS_WEIGHT = 1.0 / <int>WORDS_DISCOUNT

cdef float NATS = 1.0 / <int>UNITS_PER_NAT


@cython.final
cdef class Featurizer:
    """Computes FEATURES from a mapping of the arrays that docs/model-file.md describes."""

    def __cinit__(self, tables):
        self.parser = NameParser(tables["suffix_rules"])
        self.segmenter = Segmenter(tables["trie"], tables["word_entropies"])
        self.quads = tables["quads"]
        self.long_grams = tables["long_grams"]
        self.sized_pairs = tables["sized_pairs"]
        self.suffixes = tables["suffixes"]
        self.word_rows = tables["word_rows"]
        self.profiles = tables["profiles"]
        self.width = self.profiles.shape[1]
        self.known, self.trained = tables["trained_profiles"].tolist()
        if not (
            tables["quads"].shape == (QUADS, 2)
            and len(self.long_grams) == 1 << LONG_GRAM_BITS
            and len(self.sized_pairs) == SIZED_PAIRS
            and tables["suffixes"].shape == (1 << SUFFIX_BITS, 2)
            and np.isfinite(tables["suffixes"]).all()
            and len(self.word_rows) == 2 * (SYMBOLS + len(tables["trie"]))
            and WORD_ROWS + int(tables["word_rows"].max()) < len(self.profiles)
            and 0 <= self.known < self.trained <= self.width <= MAX_PROFILES
            and self.width % LANES == 0
        ):
            raise ValueError("the feature tables do not fit together")

    cdef void open(self, const Name* name, Evidence* evidence) noexcept nogil:
        """Spell the label, and send for the table entries that `glance` will read."""
        cdef int at
        spell(name, &evidence.spelling)
        for at in range(evidence.spelling.size + 1):
            prefetch(&self.quads[0, 0] + 2 * quad_token(&evidence.spelling, at))
            prefetch(&self.long_grams[0] + long_gram_token(&evidence.spelling, at))

    cdef void glance(self, const Name* name, Evidence* evidence) noexcept nogil:
        """Fill in the quick features, which need no words."""
        cdef const Spelling* spelling = &evidence.spelling
        cdef const uint8_t* label = label_of(name)
        cdef const int8_t* quads = &self.quads[0, 0]
        cdef const int8_t* long_grams = &self.long_grams[0]
        cdef const int8_t* sized_pairs = &self.sized_pairs[0]
        cdef const int8_t* quad
        cdef int at, fit = 0, weight = 0, digits = 0
        for at in range(spelling.size + 1):
            quad = quads + 2 * quad_token(spelling, at)
            fit += quad[0]
            weight += quad[1] + long_grams[long_gram_token(spelling, at)]
            weight += sized_pairs[sized_pair_token(spelling, at)]
            digits += <uint8_t>(label[at] - c'0') < 10
        evidence.benign_fit = fit
        cdef float* features = evidence.features
        features[<int>LENGTH] = spelling.size
        features[<int>DIGITS] = digits
        features[<int>SUFFIX] = self.suffixes[spelling.suffix, 0]
        features[<int>SUFFIX_USE] = self.suffixes[spelling.suffix, 1]
        features[<int>LETTERS_MEAN] = fit * NATS / (spelling.size + 1)
        features[<int>LETTERS_TOTAL] = fit * NATS
        features[<int>GRAM_SCORE] = weight * NATS

    cdef void fetch_profiles(self, const Evidence* evidence) noexcept nogil:
        """Send for the rows that `study` will read first."""
        cdef int at
        for at in range(evidence.spelling.size):
            fetch_row(self.row(pair_token(&evidence.spelling, at)), self.width)

    cdef void study(self, const Name* name, Evidence* evidence) noexcept nogil:
        """Fill in the rest, after `glance`. Word rows are found early and read late, to give memory time."""
        cdef const Spelling* spelling = &evidence.spelling
        cdef const uint8_t* label = label_of(name)
        cdef const uint8_t* suffix = self.row(SUFFIX_ROWS + spelling.suffix)
        cdef const uint8_t* rows[MAX_LABEL + 1]
        cdef const uint16_t* words[MAX_LABEL]
        cdef float* features = evidence.features
        cdef int at = 0, count = 0, size = spelling.size, width = self.width, known = self.known
        cdef Cuts cuts
        self.segmenter.search(label, size, &cuts)
        while at < size:
            words[count] = &self.word_rows[word_token(spelling, at, cuts.by_frequency[at])]
            prefetch(words[count])
            at += cuts.by_frequency[at].size
            count += 1

        for at in range(size):
            rows[at] = self.row(pair_token(spelling, at))
        rows[size] = self.row(LENGTH_ROWS + size)
        add_rows(rows, size + 1, width, -evidence.benign_fit, evidence.by_letters)
        for at in range(count):
            rows[at] = self.row(WORD_ROWS + words[at][0])
            fetch_row(rows[at], width)
        rows[count] = self.row(WORD_COUNT_ROWS + count)
        describe_cut(label, size, &cuts, features)
        features[<int>FAMILY_LETTERS] = best_of(evidence.by_letters, known)
        features[<int>GENERIC_LETTERS] = best_of(evidence.by_letters + known, self.trained - known)
        add_row(suffix, width, evidence.by_letters)
        features[<int>FAMILY_LETTERS_SUFFIX] = best_of(evidence.by_letters, known)

        add_rows(rows, count + 1, width, 0, evidence.by_words)
        features[<int>FAMILY_WORDS] = best_of(evidence.by_words, known)
        add_row(suffix, width, evidence.by_words)
        features[<int>FAMILY_WORDS_SUFFIX] = best_of(evidence.by_words, known)
        features[<int>FAMILY_BOTH] = best_of_both(evidence.by_letters, evidence.by_words, known)

    def features(self, StringArray names not None):
        """Return a row of FEATURES for each name, or of NaN if it cannot be scored."""
        return self.examine_all(names, 0)[0]

    def family_fits(self, StringArray names not None):
        """Return each name's log-likelihood ratios against benign, by letters and by words, per profile."""
        return self.examine_all(names, self.width)[1]

    cdef tuple examine_all(self, StringArray names, int profiles):
        matrix = np.full((names.count, FEATURE_COUNT), NAN, np.float32)
        table = np.full((names.count, 2, profiles), NAN, np.float32)
        cdef float[:, ::1] features = matrix
        cdef float[:, :, ::1] fits = table
        cdef Py_ssize_t row
        cdef int column
        cdef Name name
        cdef Evidence evidence
        with nogil:
            for row in range(names.count):
                if self.parser.parse(names.start(row), names.size(row), &name) != SCORED:
                    continue
                self.open(&name, &evidence)
                self.glance(&name, &evidence)
                self.study(&name, &evidence)
                for column in range(<int>FEATURE_COUNT):
                    features[row, column] = evidence.features[column]
                for column in range(profiles):
                    fits[row, 0, column] = evidence.by_letters[column] * NATS
                    fits[row, 1, column] = evidence.by_words[column] * NATS
        return matrix, table


cdef inline void describe_cut(const uint8_t* label, int size, const Cuts* cuts, float* features) noexcept nogil:
    cdef int at = 0, words = 0, hyphens = 0, matched = 0
    cdef Match word
    while at < size:
        word = cuts.by_entropy[at]
        hyphens += label[at] == c'-'
        matched += word.size * (word.slot != 0)
        at += word.size
        words += 1
    cdef int letters = max(size - hyphens, 1)
    features[<int>WORD_ENTROPY] = bits(cuts.entropy[0])
    features[<int>METRIC_ENTROPY] = bits(cuts.entropy[0]) * (words - hyphens) / letters
    features[<int>MATCHED_SHARE] = <float>matched / letters
    features[<int>RARITY_RATE] = <float>cuts.cost[0] / size


cdef inline void fetch_row(const uint8_t* row, int width) noexcept nogil:
    prefetch(row)
    prefetch(row + width // 2)
    prefetch(row + width - 1)


cdef inline float best_of(const int16_t* sums, int width) noexcept nogil:
    cdef int16_t best = INT16_MIN
    cdef int column
    for column in range(width):
        best = max(best, sums[column])
    return best * NATS


cdef inline float best_of_both(const int16_t* first, const int16_t* second, int width) noexcept nogil:
    cdef int16_t best = INT16_MIN
    cdef int column
    for column in range(width):
        best = max(best, <int16_t>(first[column] + second[column]))
    return best * NATS


cdef inline void add_row(const uint8_t* row, int width, int16_t* sums) noexcept nogil:
    cdef uint8_t entries[LANES]  # a copy, which the compiler knows that `sums` cannot overlap
    cdef Py_ssize_t block, lane
    for block in range(width // LANES):
        memcpy(entries, row + block * LANES, sizeof(entries))
        for lane in range(<Py_ssize_t>LANES):
            sums[block * LANES + lane] += entries[lane] - 128


cdef inline void add_rows(const uint8_t** rows, int count, int width, int start, int16_t* sums) noexcept nogil:
    """Sum profile rows, whose entries are stored 128 too high. The loops over lanes become vector code."""
    cdef int16_t lanes[LANES]
    cdef uint8_t entries[LANES]
    cdef Py_ssize_t block, lane, row
    for block in range(width // LANES):
        for lane in range(<Py_ssize_t>LANES):
            lanes[lane] = start - 128 * count
        for row in range(count):
            memcpy(entries, rows[row] + block * LANES, sizeof(entries))
            for lane in range(<Py_ssize_t>LANES):
                lanes[lane] += entries[lane]
        memcpy(sums + block * LANES, lanes, sizeof(lanes))
