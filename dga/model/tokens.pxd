from libc.stdint cimport uint8_t, uint32_t

from dga.domains.parser cimport MAX_LABEL, Name
from dga.words.segmenter cimport Match

# The tables see 32 symbols: a label's edge, the letters, the hyphen, and four classes of digit.
cdef enum:
    SYMBOL_BITS = 5
    SYMBOLS = 1 << SYMBOL_BITS
    QUADS = 1 << 4 * SYMBOL_BITS
    LONG_GRAM_BITS = 20
    POSITIONS = 12  # later positions share the last one's rows
    SIZES = 12  # longer labels share the last size's letter pairs
    SIZED_PAIRS = SIZES * SYMBOLS * SYMBOLS
    SUFFIX_BITS = 12
    UNITS_PER_NAT = 16  # a table entry is one byte

cdef enum:  # where each kind of token starts among the rows of the family profiles
    PAIR_ROWS = 0
    LENGTH_ROWS = POSITIONS * SYMBOLS * SYMBOLS
    SUFFIX_ROWS = LENGTH_ROWS + MAX_LABEL + 1
    WORD_COUNT_ROWS = SUFFIX_ROWS + (1 << SUFFIX_BITS)
    WORD_ROWS = WORD_COUNT_ROWS + MAX_LABEL + 1

cdef struct Spelling:
    int size
    uint32_t suffix
    # The six symbols that end at each position, the latest lowest. The last entry ends on the edge.
    uint32_t history[MAX_LABEL + 1]


cdef inline uint32_t quad_token(const Spelling* spelling, int at) noexcept nogil:
    return spelling.history[at] & (QUADS - 1)


cdef inline uint32_t long_gram_token(const Spelling* spelling, int at) noexcept nogil:
    return <uint32_t>(spelling.history[at] * 0x9E3779B1U) >> (32 - LONG_GRAM_BITS)


cdef inline uint32_t pair_token(const Spelling* spelling, int at) noexcept nogil:
    return min(at, <int>POSITIONS - 1) * SYMBOLS * SYMBOLS + (spelling.history[at] & (SYMBOLS * SYMBOLS - 1))


cdef inline uint32_t sized_pair_token(const Spelling* spelling, int at) noexcept nogil:
    """Short labels are often initials, in which other letters are usual than in words."""
    return (min(spelling.size, <int>SIZES) - 1) * SYMBOLS * SYMBOLS + (spelling.history[at] & (SYMBOLS * SYMBOLS - 1))


cdef inline uint32_t word_token(const Spelling* spelling, int at, Match word) noexcept nogil:
    """A label's first word has a token of its own, since generators often draw it from a list of its own."""
    return 2 * (SYMBOLS + word.slot if word.slot else spelling.history[at] & (SYMBOLS - 1)) + (at == 0)


cdef void spell(const Name* name, Spelling* spelling) noexcept nogil
