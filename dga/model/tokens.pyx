"""The things that the learned tables count and weigh: character n-grams, words, length and suffix."""

from libc.stdint cimport int32_t

from dga.domains.parser cimport SCORED, NameParser, label_of, label_size
from dga.words.segmenter cimport Cuts, Segmenter
from dga._util.strings cimport StringArray

import numpy as np

ALPHABET = (".", *"abcdefghijklmnopqrstuvwxyz", "-_", "0", "12", "3457", "689")
SCALE = UNITS_PER_NAT
QUAD_COUNT = QUADS
SIZED_PAIR_COUNT = SIZED_PAIRS
LONG_GRAM_COUNT = 1 << LONG_GRAM_BITS
ROWS = {
    "pairs": slice(PAIR_ROWS, LENGTH_ROWS),
    "lengths": slice(LENGTH_ROWS, SUFFIX_ROWS),
    "suffixes": slice(SUFFIX_ROWS, WORD_COUNT_ROWS),
    "word counts": slice(WORD_COUNT_ROWS, WORD_ROWS),
    "words": slice(WORD_ROWS, None),
}

cdef uint8_t SYMBOL_OF[256]
for symbol, characters in enumerate(ALPHABET):
    for character in characters:
        SYMBOL_OF[ord(character)] = symbol


cdef void spell(const Name* name, Spelling* spelling) noexcept nogil:
    cdef const uint8_t* label = label_of(name)
    cdef uint32_t history = 0
    cdef int at, size = label_size(name)
    spelling.size = size
    spelling.suffix = name.zones[name.scored - 1] >> (64 - SUFFIX_BITS)
    for at in range(size + 1):  # the dot that follows the label is its edge
        history = (history << SYMBOL_BITS | SYMBOL_OF[label[at]]) & ((1 << 6 * SYMBOL_BITS) - 1)
        spelling.history[at] = history


def gram_tokens(NameParser parser not None, StringArray names not None):
    """Return a (4-gram, hashed 6-gram, sized pair) row for each position, and where each name's rows start."""
    tokens = np.empty((room_for(names, 1), 3), np.int32)
    offsets = np.zeros(names.count + 1, np.int64)
    cdef int32_t[:, ::1] out = tokens
    cdef long long[::1] ends = offsets
    cdef Py_ssize_t row, used = 0
    cdef int at
    cdef Name name
    cdef Spelling spelling
    with nogil:
        for row in range(names.count):
            if parser.parse(names.start(row), names.size(row), &name) == SCORED:
                spell(&name, &spelling)
                for at in range(spelling.size + 1):
                    out[used, 0] = quad_token(&spelling, at)
                    out[used, 1] = long_gram_token(&spelling, at)
                    out[used, 2] = sized_pair_token(&spelling, at)
                    used += 1
            ends[row + 1] = used
    return tokens[:used], offsets


def profile_tokens(NameParser parser not None, Segmenter segmenter not None, StringArray names not None):
    """Return the profile tokens of all names, and where each name's start. Every word has a token of its own."""
    tokens = np.empty(2 * room_for(names, 2), np.int32)
    offsets = np.zeros(names.count + 1, np.int64)
    cdef int32_t[::1] out = tokens
    cdef long long[::1] ends = offsets
    cdef Py_ssize_t row, used = 0
    cdef int at, words
    cdef Name name
    cdef Spelling spelling
    cdef Cuts cuts
    with nogil:
        for row in range(names.count):
            if parser.parse(names.start(row), names.size(row), &name) == SCORED:
                spell(&name, &spelling)
                segmenter.search(label_of(&name), spelling.size, &cuts)
                for at in range(spelling.size):
                    out[used + at] = pair_token(&spelling, at)
                used += spelling.size
                at = words = 0
                while at < spelling.size:
                    out[used + words] = WORD_ROWS + word_token(&spelling, at, cuts.by_frequency[at])
                    at += cuts.by_frequency[at].size
                    words += 1
                used += words + 3
                out[used - 3] = LENGTH_ROWS + spelling.size
                out[used - 2] = SUFFIX_ROWS + spelling.suffix
                out[used - 1] = WORD_COUNT_ROWS + words
            ends[row + 1] = used
    return tokens[:used], offsets


cdef Py_ssize_t room_for(StringArray names, int extra) except -1:
    # Punycode can be longer than its Unicode. Pages that are never written cost nothing.
    if names.data.isascii():
        return int(np.diff(names.spans).sum()) + extra * names.count
    return (MAX_LABEL + extra) * names.count
