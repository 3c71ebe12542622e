from libc.stdint cimport uint8_t


cdef inline uint8_t lower(uint8_t byte) noexcept nogil:
    return byte | 32 if c"A" <= byte <= c"Z" else byte


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c"0" <= byte <= c"9"


cdef inline int hex_value(uint8_t byte) noexcept nogil:
    """Return a hexadecimal digit's value, or -1."""
    if is_digit(byte):
        return byte - c"0"
    return lower(byte) - c"a" + 10 if c"a" <= lower(byte) <= c"f" else -1


cdef inline bint starts_with(const uint8_t* at, const uint8_t* end, const char* prefix) noexcept nogil:
    """Return whether a text starts with a lower-case prefix, in any case."""
    while prefix[0] and at < end and lower(at[0]) == prefix[0]:
        at, prefix = at + 1, prefix + 1
    return not prefix[0]
