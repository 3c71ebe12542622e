"""Parse IP addresses, and find them in the text of DNS answers."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memmove, memset

from dga._util.strings cimport StringArray
from dga.readers.match cimport hex_value, is_digit, starts_with

import numpy as np

cdef enum:
    MAX_ADDRESSES = 8

cdef bint IS_SEPARATOR[256]
for character in " \t\r\n,;|\"'\\[](){}":
    IS_SEPARATOR[ord(character)] = True


cdef bint parse_ipv4(const uint8_t* at, const uint8_t* end, uint16_t* groups, bint padded) noexcept nogil:
    """Return whether a text is an IPv4 address, and write it as two groups. `padded` allows leading zeros."""
    cdef const uint8_t* start
    cdef int part, value
    cdef uint32_t address = 0
    for part in range(4):
        if part:
            if at == end or at[0] != c".":
                return False
            at += 1
        start, value = at, 0
        while at < end and is_digit(at[0]) and value < 256:
            value = value * 10 + at[0] - c"0"
            at += 1
        if at == start or value > 255 or (start[0] == c"0" and at - start > 1 and not padded):
            return False
        address = address << 8 | value
    groups[0], groups[1] = address >> 16, address & 0xFFFF
    return at == end


cdef bint parse_ipv6(const uint8_t* at, const uint8_t* end, uint16_t* groups) noexcept nogil:
    """Return whether a text is an IPv6 address, and write its eight groups."""
    cdef const uint8_t* start
    cdef int count = 0, gap = -1  # the number of groups before "::"
    if starts_with(at, end, "::"):
        gap, at = 0, at + 2
    while at < end:
        if count == 8:
            return False
        start, groups[count] = at, 0
        while at < end and hex_value(at[0]) >= 0:
            groups[count] = groups[count] << 4 | hex_value(at[0])
            at += 1
        if at < end and at[0] == c"." and count < 7 and parse_ipv4(start, end, groups + count, False):
            count += 2
            break
        if not 0 < at - start <= 4:
            return False
        count += 1
        if gap < 0 and starts_with(at, end, "::"):
            gap, at = count, at + 2
        elif at < end:
            if at[0] != c":" or at + 1 == end:
                return False
            at += 1
    if gap < 0:
        return count == 8
    memmove(groups + 8 - count + gap, groups + gap, 2 * (count - gap))
    memset(groups + gap, 0, 2 * (8 - count))
    return count < 8


cdef const uint8_t* find_address(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Return where a word's address starts, or NULL if it is none. A mapped IPv4 address loses its prefix."""
    cdef uint16_t[8] groups
    if parse_ipv4(at, end, groups, False):
        return at
    if starts_with(at, end, "::ffff:") and parse_ipv4(at + 7, end, groups, False):
        return at + 7
    return at if parse_ipv6(at, end, groups) else NULL


cdef Py_ssize_t copy_addresses(const uint8_t* at, const uint8_t* end, char* out) noexcept nogil:
    """Write a text's addresses, each followed by a comma, and return the number of bytes written."""
    cdef const uint8_t* start
    cdef Py_ssize_t size = 0, count = 0
    while at < end and count < MAX_ADDRESSES:
        start = at
        while at < end and not IS_SEPARATOR[at[0]] and at[0] != c"=":
            at += 1
        if at < end and at[0] == c"=":  # a parameter, such as ipv4hint="192.0.2.1,192.0.2.2"
            while at < end and at[0] > c" " and at[0] != c";":
                at += 1
        else:
            start = find_address(start, at)
            if start:
                memcpy(out + size, start, at - start)
                size += at - start + 1
                out[size - 1] = c","
                count += 1
        at += at < end
    return size


def extract_addresses(StringArray answers not None):
    """Return the first 8 IPv4 and IPv6 addresses in each string, joined by commas.

    An address counts only as a whole word, between blanks, commas, semicolons, pipes, quotes or brackets.
    """
    cdef Py_ssize_t row, size, total = 0, capacity = answers.count
    for row in range(answers.count):
        capacity += answers.size(row)
    data = PyBytes_FromStringAndSize(NULL, capacity)
    spans = np.empty((answers.count, 2), np.int64)
    cdef char* text = PyBytes_AS_STRING(data)
    cdef int64_t[:, ::1] out = spans
    with nogil:
        for row in range(answers.count):
            size = copy_addresses(answers.start(row), answers.start(row) + answers.size(row), text + total)
            out[row, 0], out[row, 1] = total, total + max(size - 1, 0)
            total += size
    return StringArray(text[:total], spans)
