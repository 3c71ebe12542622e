cimport cython
from libc.stdint cimport uint8_t, uint32_t

from dga.domains.parser cimport MAX_LABEL

cdef enum Attribute:  # in the order of ATTRIBUTES
    GENERIC_SUFFIX
    LOCAL_SUFFIX
    LENGTH
    LENGTH_BAND
    PATTERN
    WORDING
    RARITY
    SHORT_WORD
    SCORE_BAND
    ATTRIBUTE_COUNT

cdef enum:
    MAX_WORDS = 4

cdef struct Traits:  # of one name
    uint32_t values[ATTRIBUTE_COUNT]
    float shares[ATTRIBUTE_COUNT]  # of each value among benign names; 0 where the attribute does not apply
    uint32_t words[MAX_WORDS]  # the trie nodes of its first words
    float word_shares[MAX_WORDS]
    uint8_t word_count
    uint8_t size  # of the label; 0 for a name that has no traits but its score
    uint8_t symbols[MAX_LABEL + 1]  # of the label, and then its boundary
    signed char benign_log_ratios[MAX_LABEL + 1]  # of each symbol, by the model's language model


@cython.final
cdef class NameTraits:
    cdef uint8_t[::1] buffer
    cdef Traits* rows
    cdef Py_ssize_t count

    cdef hold(self, rows)
