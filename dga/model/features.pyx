"""Compute a name's features. Training and scoring both use this one implementation."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport INT16_MIN
from libc.string cimport memcpy, memset

from dga._util.prefetch cimport prefetch
from dga.domains.parser cimport MAX_LABEL, SCORED, label_of
from dga.model.tokens cimport (
    FOURGRAMS,
    LENGTH_BIGRAMS,
    LENGTH_ROWS,
    SIXGRAM_BITS,
    SUFFIX_BITS,
    SUFFIX_ROWS,
    SYMBOLS,
    UNITS_PER_NAT,
    WORD_COUNT_ROWS,
    WORD_ROWS,
    fourgram_token,
    length_bigram_token,
    position_bigram_token,
    sixgram_token,
    tokenize,
    word_token,
)
from dga.words.segmenter cimport Match, Segmentations, bits

from collections import namedtuple

import numpy as np

cdef Features ZEROS
FEATURES = tuple(<object>ZEROS)  # Cython turns a struct into a dict of its fields, in order
CHEAP_FEATURE_COUNT = FEATURES.index("word_entropy")
PROFILE_LIMIT = MAX_PROFILES
PROFILE_LANES = LANES

cdef float NATS = 1.0 / <int>UNITS_PER_NAT  # in one unit of the tables

cdef enum:
    BLOCK = 16  # names that go through the steps of `full_features` together

cdef enum:  # kinds of character, as bits
    VOWEL = 1
    CONSONANT = 2
    DIGIT = 4

cdef uint8_t KIND_OF[256]
for kind, characters in (VOWEL, b"aeiouy"), (CONSONANT, b"bcdfghjklmnpqrstvwxz"), (DIGIT, b"0123456789"):
    for character in characters:
        KIND_OF[character] = kind

cdef float EXPECTED_DISTINCT[MAX_LABEL + 1]  # among so many uniform draws from the 37 characters
EXPECTED_DISTINCT = [37 * (37**size - 36**size) / 37**size for size in map(int, range(MAX_LABEL + 1))]

ProfileFits = namedtuple("ProfileFits", "letters words combined", module=__name__)


@cython.final
cdef class Featurizer:
    """Computes FEATURES from a model's `FeatureArrays`.

    A profile is one family's statistical model of its names: for each token, the log of how much likelier it is
    in that family than in benign names. A name's fit to the profile is the sum over its tokens.
    """

    def __cinit__(self, arrays):
        self.parser = NameParser(arrays["suffix_rules"])
        self.segmenter = Segmenter(arrays["trie"], arrays["word_entropies"])
        self.suffix_index = SuffixIndex(arrays["suffix_keys"])
        self.fourgrams = arrays["fourgrams"]
        self.sixgrams = arrays["sixgrams"]
        self.length_bigrams = arrays["length_bigrams"]
        self.suffixes = arrays["suffixes"]
        self.word_rows = arrays["word_rows"]
        self.profiles = arrays["profiles"]
        self.width = self.profiles.shape[1]
        self.known_end, self.synthetic_end = arrays["profile_counts"].tolist()
        if not (
            arrays["fourgrams"].shape == (FOURGRAMS, 2)
            and len(self.sixgrams) == 1 << SIXGRAM_BITS
            and len(self.length_bigrams) == LENGTH_BIGRAMS
            and arrays["suffixes"].shape == (1 << SUFFIX_BITS, 2)
            and len(self.word_rows) == 2 * (SYMBOLS + len(arrays["trie"]))
            and WORD_ROWS + int(arrays["word_rows"].max()) < len(self.profiles)
            and 0 <= self.known_end < self.synthetic_end <= self.width <= MAX_PROFILES
            and self.width % LANES == 0
        ):
            raise ValueError("the feature tables do not fit together")

    cdef void tokenize(self, Extraction* extraction) noexcept nogil:
        """Tokenize the label, and prefetch the table entries that `cheap_features` will read."""
        cdef int at
        extraction.tokens.suffix = self.suffix_index.row(&extraction.name)
        prefetch(&self.suffixes[extraction.tokens.suffix, 0])
        tokenize(&extraction.name, &extraction.tokens)
        for at in range(extraction.tokens.size + 1):
            prefetch(&self.fourgrams[0, 0] + 2 * fourgram_token(&extraction.tokens, at))
            prefetch(&self.sixgrams[0] + sixgram_token(&extraction.tokens, at))

    cdef void cheap_features(self, Extraction* extraction) noexcept nogil:
        """Fill in the features that need no segmentation, after `tokenize`."""
        cdef const Tokens* tokens = &extraction.tokens
        cdef const uint8_t* label = label_of(&extraction.name)
        cdef const int8_t* fourgrams = &self.fourgrams[0, 0]
        cdef const int8_t* sixgrams = &self.sixgrams[0]
        cdef const int8_t* length_bigrams = &self.length_bigrams[0]
        cdef const int8_t* fourgram
        cdef int at, log_ratio = 0, gram_score = 0, digits = 0
        for at in range(tokens.size + 1):
            fourgram = fourgrams + 2 * fourgram_token(tokens, at)
            log_ratio += fourgram[0]
            gram_score += fourgram[1] + sixgrams[sixgram_token(tokens, at)]
            gram_score += length_bigrams[length_bigram_token(tokens, at)]
            digits += <uint8_t>(label[at] - c'0') < 10
        extraction.benign_log_ratio = log_ratio
        cdef Features* features = &extraction.row.named
        features.length = tokens.size
        features.digits = digits
        features.suffix = self.suffixes[tokens.suffix, 0]
        features.suffix_use = self.suffixes[tokens.suffix, 1]
        features.letters_mean = log_ratio * NATS / (tokens.size + 1)
        features.letters_total = log_ratio * NATS
        features.gram_score = gram_score * NATS

    cdef void full_features(self, Extraction** extractions, int count) noexcept nogil:
        """Fill in the other features and the profile fits, after `cheap_features`."""
        cdef Segmentations best[BLOCK]
        cdef WordRows words[BLOCK]
        cdef int index, at, size
        while count:
            size = min(count, <int>BLOCK)
            for index in range(size):
                best[index].label, best[index].size = label_of(&extractions[index].name), extractions[index].tokens.size
            self.segmenter.search_many(best, size)
            # Each loop prefetches what the next will read.
            for index in range(size):
                self.find_word_rows(&extractions[index].tokens, &best[index], &words[index])
                segmentation_features(&best[index], &extractions[index].row.named)
                shape_features(best[index].label, best[index].size, &extractions[index].row.named)
            for index in range(size):
                for at in range(words[index].count):
                    words[index].rows[at] = self.profile_row(WORD_ROWS + words[index].numbers[at][0])
                    prefetch_row(words[index].rows[at], self.width)
                self.letter_features(extractions[index])
            for index in range(size):
                self.word_features(extractions[index], &words[index])
            extractions, count = extractions + size, count - size

    cdef void find_word_rows(self, const Tokens* tokens, const Segmentations* best, WordRows* words) noexcept nogil:
        cdef int at = 0, count = 0
        while at < tokens.size:
            words.numbers[count] = &self.word_rows[word_token(tokens, at, best.by_frequency[at])]
            prefetch(words.numbers[count])
            at += best.by_frequency[at].size
            count += 1
        words.count = count
        for at in range(tokens.size):
            prefetch_row(self.profile_row(position_bigram_token(tokens, at)), self.width)

    cdef void letter_features(self, Extraction* extraction) noexcept nogil:
        cdef const Tokens* tokens = &extraction.tokens
        cdef const uint8_t* rows[MAX_LABEL + 1]
        cdef Features* features = &extraction.row.named
        cdef int16_t* fits = extraction.by_letters
        cdef int at
        for at in range(tokens.size):
            rows[at] = self.profile_row(position_bigram_token(tokens, at))
        rows[tokens.size] = self.profile_row(LENGTH_ROWS + tokens.size)
        add_rows(rows, tokens.size + 1, self.width, -extraction.benign_log_ratio, fits)
        features.family_letters = max_of(fits, self.known_end)
        features.generic_letters = max_of(fits + self.known_end, self.synthetic_end - self.known_end)
        add_row(self.profile_row(SUFFIX_ROWS + tokens.suffix), self.width, fits)
        features.family_letters_suffix = max_of(fits, self.known_end)

    cdef void word_features(self, Extraction* extraction, WordRows* words) noexcept nogil:
        cdef Features* features = &extraction.row.named
        cdef int16_t* fits = extraction.by_words
        words.rows[words.count] = self.profile_row(WORD_COUNT_ROWS + words.count)
        add_rows(words.rows, words.count + 1, self.width, 0, fits)
        features.family_words = max_of(fits, self.known_end)
        add_row(self.profile_row(SUFFIX_ROWS + extraction.tokens.suffix), self.width, fits)
        features.family_words_suffix = max_of(fits, self.known_end)
        features.family_both = max_of_sum(extraction.by_letters, fits, self.known_end)

    cdef bint extract(self, StringArray names, Py_ssize_t row, Extraction* extraction) noexcept nogil:
        """Run every stage on one name. Return False if it cannot be scored."""
        if self.parser.parse(names.start(row), names.size(row), &extraction.name) != SCORED:
            return False
        self.tokenize(extraction)
        self.cheap_features(extraction)
        self.full_features(&extraction, 1)
        return True

    def features(self, StringArray names not None):
        """Return a row of FEATURES for each name, or of NaN if it cannot be scored."""
        matrix = np.full((names.count, len(FEATURES)), NAN, np.float32)
        cdef float[:, ::1] out = matrix
        cdef Py_ssize_t row
        cdef Extraction extraction
        with nogil:
            for row in range(names.count):
                if self.extract(names, row, &extraction):
                    memcpy(&out[row, 0], &extraction.row.named, sizeof(Features))
        return matrix

    def profile_fits(self, StringArray names not None):
        """Return each name's fit to each profile, in nats, or NaN: by letters, by words, and combined."""
        fits = np.full((3, names.count, self.width), NAN, np.float32)
        cdef float[:, :, ::1] out = fits
        cdef Py_ssize_t row
        cdef int profile
        cdef Extraction extraction
        with nogil:
            for row in range(names.count):
                for profile in range(self.width if self.extract(names, row, &extraction) else 0):
                    out[0, row, profile] = extraction.by_letters[profile] * NATS
                    out[1, row, profile] = extraction.by_words[profile] * NATS
                    out[2, row, profile] = combined_fit(&extraction, profile) * NATS / <int>WORDS_DISCOUNT
        return ProfileFits(*fits)


cdef inline void segmentation_features(const Segmentations* best, Features* features) noexcept nogil:
    cdef int at = 0, size = best.size, words = 0, hyphens = 0, matched = 0
    cdef Match word
    while at < size:
        word = best.by_entropy[at]
        hyphens += best.label[at] == c'-'
        matched += word.size * (word.slot != 0)
        at += word.size
        words += 1
    cdef int letters = max(size - hyphens, 1)
    features.word_entropy = bits(best.entropy[0])
    features.metric_entropy = bits(best.entropy[0]) * (words - hyphens) / letters
    features.matched_share = <float>matched / letters
    features.rarity_rate = <float>best.cost[0] / size


cdef inline void shape_features(const uint8_t* label, int size, Features* features) noexcept nogil:
    """Tell apart alphabets and patterns that look equally random, though real names use some far less."""
    cdef uint8_t[256] seen
    cdef uint8_t highest = 0
    cdef int at, kind, previous = 0, vowels = 0, letters = 0, switches = 0, alternations = 0, distinct = 0
    memset(seen, 0, sizeof(seen))
    for at in range(size):
        kind, highest = KIND_OF[label[at]], max(highest, label[at])
        vowels += kind == VOWEL
        letters += kind & (VOWEL | CONSONANT) != 0
        switches += kind | previous > DIGIT
        alternations += kind | previous == VOWEL | CONSONANT
        distinct += not seen[label[at]]
        seen[label[at]], previous = True, kind
    features.highest_character = highest
    features.digit_switches = switches
    features.vowel_share = <float>vowels / max(letters, 1)
    features.alternation = <float>alternations / max(size - 1, 1)
    features.variety = distinct / EXPECTED_DISTINCT[size]


cdef inline void prefetch_row(const uint8_t* row, int width) noexcept nogil:
    prefetch(row)
    prefetch(row + width // 2)
    prefetch(row + width - 1)


cdef inline float max_of(const int16_t* sums, int width) noexcept nogil:
    cdef int16_t best = INT16_MIN
    cdef int column
    for column in range(width):
        best = max(best, sums[column])
    return best * NATS


cdef inline float max_of_sum(const int16_t* first, const int16_t* second, int width) noexcept nogil:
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
    """Sum profile rows, whose entries are stored with an offset of 128. The loops over lanes become vector code."""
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
