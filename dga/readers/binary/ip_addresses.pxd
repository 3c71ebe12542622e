from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy

cdef enum:
    MAX_ADDRESS_TEXT = 39


cdef struct Address:
    uint8_t octets[16]  # IPv4 is mapped into IPv6


cdef inline bint is_ipv4(const Address* address) noexcept nogil:
    return memcmp(address.octets, b"\0\0\0\0\0\0\0\0\0\0\xff\xff", 12) == 0


cdef inline void set_address(Address* address, const uint8_t* octets, Py_ssize_t size) noexcept nogil:
    """Set an address from 4 or 16 octets. Any other size leaves it as it is."""
    if size == 4:
        memcpy(address.octets, b"\0\0\0\0\0\0\0\0\0\0\xff\xff", 12)
        memcpy(address.octets + 12, octets, 4)
    elif size == 16:
        memcpy(address.octets, octets, 16)


cdef bint is_unspecified(const Address* address) noexcept nogil
cdef bint is_loopback(const Address* address) noexcept nogil
cdef Py_ssize_t write_address(const Address* address, uint8_t* out) noexcept nogil
