"""Describe names by the traits that one generator's names share: suffix, length, pattern, words and score."""

cimport cython
from libc.math cimport exp
from libc.string cimport memcmp

from dga._util.strings cimport StringArray
from dga.domains.parser cimport SCORED, Name, label_of, label_size
from dga.model.features cimport Featurizer
from dga.model.tokens cimport SYMBOLS, Tokens, fourgram_token, tokenize
from dga.words.segmenter cimport Match, Segmentations

import numpy as np

ATTRIBUTES = (
    "generic_suffix",
    "local_suffix",
    "length",
    "length_band",
    "pattern",
    "wording",
    "rarity",
    "short_word",
    "score_band",
)
VALUE_COUNT = 512  # every value is below this, but for the suffixes'

cdef enum:
    MIN_WORD_SIZE = 3  # shorter words are found in any string
    LETTER = 1
    DIGIT = 2
    HYPHEN = 3

cdef uint8_t LENGTH_BANDS[MAX_LABEL + 1]
for size in range(MAX_LABEL + 1):
    LENGTH_BANDS[size] = sum([size >= edge for edge in (6, 8, 10, 13, 17, 23)])


@cython.final
cdef class NameTraits:
    """The traits of registrable domains, whose scores lie in the bands `score_bands`.

    `shares[attribute, value]` is a value's share among benign names, and `word_shares[cost]` that of one word
    with the segmenter's cost. The suffixes' shares come from the model.
    """

    def __init__(
        self,
        Featurizer featurizer not None,
        StringArray names not None,
        const uint8_t[::1] score_bands not None,
        const float[:, ::1] shares not None,
        const float[::1] word_shares not None,
    ):
        if (len(score_bands), shares.shape[0], shares.shape[1], len(word_shares)) != (
            names.count, len(ATTRIBUTES), VALUE_COUNT, 32
        ):
            raise ValueError("the tables do not match the names")
        self.hold(np.zeros((names.count, sizeof(Traits)), np.uint8))
        cdef Py_ssize_t row
        cdef int attribute
        cdef Name name
        cdef Traits* traits
        with nogil:
            for row in range(names.count):
                if featurizer.parser.parse(names.start(row), names.size(row), &name) != SCORED:
                    continue
                traits = &self.rows[row]
                traits.values[<int>SCORE_BAND] = score_bands[row]
                if label_size(&name) > 4 and memcmp(label_of(&name), b"xn--", 4) == 0:
                    continue  # punycode makes any two names look alike
                describe_characters(featurizer, &name, traits)
                describe_words(featurizer, label_of(&name), &word_shares[0], traits)
                for attribute in range(<int>LENGTH, <int>ATTRIBUTE_COUNT):
                    traits.shares[attribute] = shares[attribute, traits.values[attribute]]

    def __len__(self):
        return self.count

    def take(self, rows):
        """Return the traits of the names that an index array picks."""
        cdef NameTraits taken = NameTraits.__new__(NameTraits)
        taken.hold(np.asarray(self.buffer).reshape(-1, sizeof(Traits))[: self.count][rows])
        return taken

    cdef hold(self, rows):
        self.buffer, self.count = rows.ravel(), len(rows)
        self.rows = <Traits*>&self.buffer[0]

    def values(self):
        """Return a row for each name, with its value of each of ATTRIBUTES."""
        rows = [self.rows[row].values for row in range(self.count)]
        return np.array(rows, np.int64).reshape(-1, len(ATTRIBUTES))

    def words(self):
        """Return the trie node and the share of every word of every name."""
        return [
            (self.rows[row].words[at], self.rows[row].word_shares[at])
            for row in range(self.count)
            for at in range(self.rows[row].word_count)
        ]


cdef void describe_characters(Featurizer featurizer, const Name* name, Traits* traits) noexcept nogil:
    cdef Tokens tokens
    cdef int at
    tokenize(name, &tokens)
    for at in range(tokens.size + 1):
        traits.symbols[at] = tokens.history[at] & (SYMBOLS - 1)
        traits.benign_log_ratios[at] = featurizer.fourgrams[fourgram_token(&tokens, at), 0]
    traits.size = traits.values[<int>LENGTH] = tokens.size
    traits.values[<int>LENGTH_BAND] = LENGTH_BANDS[tokens.size]
    traits.values[<int>PATTERN] = pattern_of(label_of(name), tokens.size)
    # Clean clients visit many sites of one country or one hosting zone, so sharing such a suffix says less.
    cdef int suffix = LOCAL_SUFFIX if name.size - name.starts[0] == 2 or name.registrable > 1 else GENERIC_SUFFIX
    traits.values[suffix] = name.zones[name.registrable - 1] >> 32
    traits.shares[suffix] = exp(featurizer.suffixes[featurizer.suffix_index.row(name), 1])


cdef int pattern_of(const uint8_t* label, int size) noexcept nogil:
    """Return a number for the label's runs of letters, digits and hyphens, such as letters and then digits."""
    cdef int at, kind, runs = 0, pattern = 0
    cdef bint is_hex = size >= 8, has_hyphen = False, has_digit = False
    for at in range(size):
        kind = LETTER if label[at] >= c'a' else DIGIT if c'0' <= label[at] <= c'9' else HYPHEN
        is_hex &= kind == DIGIT or c'a' <= label[at] <= c'f'
        has_hyphen |= kind == HYPHEN
        has_digit |= kind == DIGIT
        if kind != pattern & 3:
            pattern, runs = (pattern << 2 | kind) & 255, runs + 1
    if is_hex and runs > 1:
        return 256
    return pattern if runs <= 3 else 257 + has_hyphen + 2 * has_digit


cdef void describe_words(
    Featurizer featurizer, const uint8_t* label, const float* word_shares, Traits* traits
) noexcept nogil:
    cdef Segmentations best
    cdef Match word
    cdef int at = 0, other_letters = 0, rarest = 0, shortest = MAX_LABEL
    featurizer.segmenter.search(label, traits.size, &best)
    while at < traits.size:
        word = best.by_frequency[at]
        if word.size < MIN_WORD_SIZE:
            other_letters += word.size * (label[at] >= c'a')
        else:
            rarest, shortest = max(rarest, <int>word.cost), min(shortest, <int>word.size)
            if traits.word_count < MAX_WORDS:
                traits.words[traits.word_count] = word.slot
                traits.word_shares[traits.word_count] = word_shares[word.cost]
                traits.word_count += 1
        at += word.size
    if other_letters > 2:  # then its words are likely to be chance
        traits.word_count = 0
    # The wording is how many words there are, and whether one or two other letters, or more, are left over.
    traits.values[<int>WORDING] = 3 * traits.word_count + (other_letters > 0) + (other_letters > 2)
    if traits.word_count and not other_letters:
        traits.values[<int>RARITY] = rarest // 2
        traits.values[<int>SHORT_WORD] = min(shortest, MIN_WORD_SIZE + 1)
