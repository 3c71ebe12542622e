cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from dga.domains.parser cimport MAX_LABEL

cdef struct Match:
    uint32_t slot  # the trie node where the word ends, or 0 for a character that is in no word
    uint8_t size
    uint8_t cost  # how rare it is, in units of 0.4 in -log10 of its frequency

cdef struct Segmentations:
    const uint8_t* label
    int size
    # The two best segmentations of the label from each position on: the total, and the first word.
    # One has the lowest entropy, and the other the lowest cost, which means the most frequent words.
    int64_t entropy[MAX_LABEL + 1]
    Match by_entropy[MAX_LABEL]
    int cost[MAX_LABEL + 1]
    Match by_frequency[MAX_LABEL]


cdef inline double bits(int64_t entropy) noexcept nogil:
    # Entropies are fixed-point so that a sum does not depend on its order, and ties are exact.
    return entropy / <double>(1LL << 56)


@cython.final
cdef class Segmenter:
    cdef readonly object trie
    cdef const uint32_t* nodes
    cdef int64_t entropy_by_size[MAX_LABEL + 1]  # entry 0 is for a character in no word

    cdef void search_many(self, Segmentations* labels, int count) noexcept nogil

    cdef inline void search(self, const uint8_t* label, int size, Segmentations* best) noexcept nogil:
        best.label, best.size = label, size
        self.search_many(best, 1)
