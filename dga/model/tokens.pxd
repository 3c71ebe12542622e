cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from dga._util.hashset cimport HashSet, probe
from dga.domains.parser cimport MAX_LABEL, Name
from dga.words.segmenter cimport Match

# The tables see 32 symbols: a label's boundary, the letters, the hyphen, and four classes of digit.
cdef enum:
    SYMBOL_BITS = 5
    SYMBOLS = 1 << SYMBOL_BITS
    BIGRAMS = SYMBOLS * SYMBOLS
    FOURGRAMS = 1 << 4 * SYMBOL_BITS
    SIXGRAM_BITS = 20
    POSITIONS = 12  # later positions share the last one's rows
    LENGTHS = 12  # longer labels share the last length's bigrams
    LENGTH_BIGRAMS = LENGTHS * BIGRAMS
    SUFFIX_BITS = 12
    UNITS_PER_NAT = 16  # log-probabilities are stored as bytes, in sixteenths of a nat

cdef enum:  # where each kind of token starts among the rows of the family profiles
    BIGRAM_ROWS = 0
    LENGTH_ROWS = POSITIONS * BIGRAMS
    SUFFIX_ROWS = LENGTH_ROWS + MAX_LABEL + 1
    WORD_COUNT_ROWS = SUFFIX_ROWS + (1 << SUFFIX_BITS)
    WORD_ROWS = WORD_COUNT_ROWS + MAX_LABEL + 1

cdef struct Tokens:
    int size  # of the label
    uint32_t suffix  # from a `SuffixIndex`
    # The six symbols up to each position, the last in the lowest bits. One more entry ends on the boundary.
    uint32_t history[MAX_LABEL + 1]


@cython.final
cdef class SuffixIndex:
    cdef object slots  # keeps alive what `hashset` points into
    cdef HashSet hashset
    cdef uint16_t[::1] rows  # for each slot
    cdef bint is_hashed

    cdef inline uint32_t row(self, const Name* name) noexcept nogil:
        cdef uint64_t key = name.zones[name.registrable - 1]
        if self.is_hashed:
            return key >> (64 - SUFFIX_BITS)
        cdef const uint64_t* slot = probe(&self.hashset, key)
        return self.rows[slot - self.hashset.slots] if slot[0] ^ key < 256 else 0


cdef inline uint32_t fourgram_token(const Tokens* tokens, int at) noexcept nogil:
    return tokens.history[at] & (FOURGRAMS - 1)


cdef inline uint32_t sixgram_token(const Tokens* tokens, int at) noexcept nogil:
    return <uint32_t>(tokens.history[at] * 0x9E3779B1U) >> (32 - SIXGRAM_BITS)


cdef inline uint32_t position_bigram_token(const Tokens* tokens, int at) noexcept nogil:
    return min(at, <int>POSITIONS - 1) * BIGRAMS + (tokens.history[at] & (BIGRAMS - 1))


cdef inline uint32_t length_bigram_token(const Tokens* tokens, int at) noexcept nogil:
    """Short labels are often acronyms, whose bigrams differ from those of words."""
    return (min(tokens.size, <int>LENGTHS) - 1) * BIGRAMS + (tokens.history[at] & (BIGRAMS - 1))


cdef inline uint32_t word_token(const Tokens* tokens, int at, Match word) noexcept nogil:
    """A label's first word has a token of its own, since generators often draw it from a list of its own."""
    return 2 * (SYMBOLS + word.slot if word.slot else tokens.history[at] & (SYMBOLS - 1)) + (at == 0)


cdef void tokenize(const Name* name, Tokens* tokens) noexcept nogil
