"""Classify binary IP addresses, and write them as canonical text."""

from dga.readers.binary.wire cimport read16, read32

cdef uint8_t[16] ZEROS
cdef const char* HEX_DIGITS = "0123456789abcdef"
cdef uint8_t[256][4] DECIMALS  # each octet's digits and a dot
cdef uint8_t[256] DECIMAL_SIZES
for octet in range(256):
    for index, character in enumerate(b"%d." % octet):
        DECIMALS[octet][index], DECIMAL_SIZES[octet] = character, index + 1


cdef bint is_unspecified(const Address* address) noexcept nogil:
    return read32(address.octets + 12) == 0 and (is_ipv4(address) or memcmp(address.octets, ZEROS, 12) == 0)


cdef bint is_loopback(const Address* address) noexcept nogil:
    if is_ipv4(address):
        return address.octets[12] == 127
    return address.octets[15] == 1 and memcmp(address.octets, ZEROS, 15) == 0


cdef Py_ssize_t write_address(const Address* address, uint8_t* out) noexcept nogil:
    """Write an address to a space of MAX_ADDRESS_TEXT bytes, and return the size of the text."""
    cdef Py_ssize_t at, size = 0
    if not is_ipv4(address):
        return write_ipv6(address.octets, out)
    for at in range(12, 16):
        memcpy(out + size, DECIMALS[address.octets[at]], 4)
        size += DECIMAL_SIZES[address.octets[at]]
    return size - 1


cdef Py_ssize_t write_ipv6(const uint8_t* octets, uint8_t* out) noexcept nogil:
    """Follow RFC 5952: the first of the longest runs of two or more zero groups becomes "::"."""
    cdef int group, shift, value, zeros = 0, run_start = 8, run_end = 9
    cdef Py_ssize_t size = 0
    for group in range(8):
        zeros = 0 if read16(octets + 2 * group) else zeros + 1
        if zeros > run_end - run_start:
            run_start, run_end = group + 1 - zeros, group + 1
    for group in range(8):
        if group == run_start:
            out[size] = out[size + 1] = c":"
            size += 2
        elif not run_start < group < run_end:
            if group and group != run_end:
                out[size] = c":"
                size += 1
            value = read16(octets + 2 * group)
            for shift in range(12, -1, -4):
                if value >> shift or not shift:
                    out[size] = HEX_DIGITS[value >> shift & 15]
                    size += 1
    return size
