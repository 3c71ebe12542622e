"""Turn a name into the tokens that index the learned tables: character n-grams, words, length and suffix."""

cimport cython
from libc.stdint cimport int32_t

from dga._util.hashset cimport view_hashset
from dga.domains.parser cimport SCORED, NameParser, label_of, label_size
from dga.words.segmenter cimport Segmentations, Segmenter
from dga._util.strings cimport StringArray

import numpy as np

from dga._util.hashset import build_hashset

ALPHABET = (".", *"abcdefghijklmnopqrstuvwxyz", "-_", "0", "12", "3457", "689")
SCALE = UNITS_PER_NAT  # table units in a nat
FOURGRAM_COUNT = FOURGRAMS
LENGTH_BIGRAM_COUNT = LENGTH_BIGRAMS
SIXGRAM_COUNT = 1 << SIXGRAM_BITS
ROWS = {
    "bigrams": slice(BIGRAM_ROWS, LENGTH_ROWS),
    "lengths": slice(LENGTH_ROWS, SUFFIX_ROWS),
    "suffixes": slice(SUFFIX_ROWS, WORD_COUNT_ROWS),
    "word counts": slice(WORD_COUNT_ROWS, WORD_ROWS),
    "words": slice(WORD_ROWS, None),
}

cdef uint8_t SYMBOL_OF[256]
for symbol, characters in enumerate(ALPHABET):
    for character in characters:
        SYMBOL_OF[ord(character)] = symbol


@cython.final
cdef class SuffixIndex:
    """Finds a name's row in the suffix tables. `keys` has the fingerprint of each row's suffix.

    Row 0 is for every other suffix. With no keys, as in a format 1 model, the row is a hash of the suffix.
    """

    def __cinit__(self, keys):
        if len(keys) > 1 << SUFFIX_BITS or (keys & np.uint64(255)).any():
            raise ValueError("the suffix keys do not match the suffix tables")
        self.is_hashed = not len(keys)
        self.slots = build_hashset(keys)
        self.hashset = view_hashset(self.slots)
        self.rows = np.zeros(len(self.slots), np.uint16)
        cdef uint64_t key
        cdef int row
        for row, key in enumerate(keys.tolist()):
            self.rows[probe(&self.hashset, key) - self.hashset.slots] = row


cdef void tokenize(const Name* name, Tokens* tokens) noexcept nogil:
    cdef const uint8_t* label = label_of(name)
    cdef uint32_t history = 0
    cdef int at, size = label_size(name)
    tokens.size = size
    for at in range(size + 1):  # the dot that follows the label is its boundary
        history = (history << SYMBOL_BITS | SYMBOL_OF[label[at]]) & ((1 << 6 * SYMBOL_BITS) - 1)
        tokens.history[at] = history


def ngram_tokens(NameParser parser not None, StringArray names not None):
    """Return a (4-gram, hashed 6-gram, bigram by length) row for each position, and where each name's rows start."""
    found = np.empty((max_positions(names, 1), 3), np.int32)
    offsets = np.zeros(names.count + 1, np.int64)
    cdef int32_t[:, ::1] out = found
    cdef long long[::1] ends = offsets
    cdef Py_ssize_t row, used = 0
    cdef int at
    cdef Name name
    cdef Tokens tokens
    with nogil:
        for row in range(names.count):
            if parser.parse(names.start(row), names.size(row), &name) == SCORED:
                tokenize(&name, &tokens)
                for at in range(tokens.size + 1):
                    out[used, 0] = fourgram_token(&tokens, at)
                    out[used, 1] = sixgram_token(&tokens, at)
                    out[used, 2] = length_bigram_token(&tokens, at)
                    used += 1
            ends[row + 1] = used
    return found[:used], offsets


def profile_tokens(
    NameParser parser not None, Segmenter segmenter not None, SuffixIndex suffixes not None, StringArray names not None
):
    """Return the profile tokens of all names, and where each name's start. Words are not yet mapped to rows."""
    found = np.empty(2 * max_positions(names, 2), np.int32)
    offsets = np.zeros(names.count + 1, np.int64)
    cdef int32_t[::1] out = found
    cdef long long[::1] ends = offsets
    cdef Py_ssize_t row, used = 0
    cdef int at, words
    cdef Name name
    cdef Tokens tokens
    cdef Segmentations best
    with nogil:
        for row in range(names.count):
            if parser.parse(names.start(row), names.size(row), &name) == SCORED:
                tokenize(&name, &tokens)
                segmenter.search(label_of(&name), tokens.size, &best)
                for at in range(tokens.size):
                    out[used + at] = position_bigram_token(&tokens, at)
                used += tokens.size
                at = words = 0
                while at < tokens.size:
                    out[used + words] = WORD_ROWS + word_token(&tokens, at, best.by_frequency[at])
                    at += best.by_frequency[at].size
                    words += 1
                used += words + 3
                out[used - 3] = LENGTH_ROWS + tokens.size
                out[used - 2] = SUFFIX_ROWS + suffixes.row(&name)
                out[used - 1] = WORD_COUNT_ROWS + words
            ends[row + 1] = used
    return found[:used], offsets


cdef Py_ssize_t max_positions(StringArray names, int extra) except -1:
    # Punycode can be longer than its Unicode. Pages that are never written cost nothing.
    if names.data.isascii():
        return int(np.diff(names.spans).sum()) + extra * names.count
    return (MAX_LABEL + extra) * names.count
