from libc.stdint cimport uint8_t, uint32_t

# A node is 32 bits: where its children start, its word's rarity (0 if no word ends here), and its letter.
cdef enum:
    LETTER_BITS = 6
    RARITY_BITS = 4
    LETTERS = 1 << LETTER_BITS
    NO_LETTER = LETTERS - 1


cdef inline uint8_t letter_code(uint8_t character) noexcept nogil:
    """Number the letters and digits from 1. Anything else gets a number that no node has."""
    if character >= c'a':
        return character - c'a' + 1
    return character - c'0' + 27 if c'0' <= character <= c'9' else NO_LETTER


cdef inline uint32_t first_child(uint32_t node) noexcept nogil:
    return node >> (LETTER_BITS + RARITY_BITS)


cdef inline uint32_t letter_of(uint32_t node) noexcept nogil:
    return node & (LETTERS - 1)


cdef inline uint32_t rarity_of(uint32_t node) noexcept nogil:
    return (node >> LETTER_BITS) & ((1 << RARITY_BITS) - 1)


cdef check_trie(const uint32_t[::1] nodes)
