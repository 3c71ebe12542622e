from libc.stdint cimport uint8_t, uint16_t, uint32_t


cdef inline uint16_t read16(const uint8_t* at) noexcept nogil:
    """Return a big-endian number."""
    return at[0] << 8 | at[1]


cdef inline uint32_t read32(const uint8_t* at) noexcept nogil:
    return <uint32_t>read16(at) << 16 | read16(at + 2)
