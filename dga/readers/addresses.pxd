from libc.stdint cimport uint8_t, uint16_t


cdef bint parse_ipv4(const uint8_t* at, const uint8_t* end, uint16_t* groups, bint padded) noexcept nogil
cdef bint parse_ipv6(const uint8_t* at, const uint8_t* end, uint16_t* groups) noexcept nogil
