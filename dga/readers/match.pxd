from libc.stdint cimport uint8_t


cdef inline uint8_t lower(uint8_t byte) noexcept nogil:
    return byte | 32 if c"A" <= byte <= c"Z" else byte
