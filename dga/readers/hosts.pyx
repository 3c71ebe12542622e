"""Give each client and server one canonical text, however a log writes it."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memchr, memcpy

from dga._util.strings cimport StringArray
from dga.readers.addresses cimport parse_ipv4, parse_ipv6
from dga.readers.match cimport is_digit, lower

import numpy as np

from dga.readers.match import blank_where, is_in

cdef enum:
    MAX_LENGTH = 255  # a longer text is cut
    MAX_ADDRESS_LENGTH = 39
    MIN_CLIENT_PORT = 1024

PLACEHOLDERS = ("-", "--", "?", "\\n", "n/a", "na", "<na>", "nan", "nil", "<nil>", "none", "null", "(null)")
PLACEHOLDERS += ("(empty)", "undefined", "unknown", "(unknown)", "<unknown>", "0.0.0.0", "::")


cdef inline bint is_padding(uint8_t byte) noexcept nogil:
    return byte == c" " or c"\t" <= byte <= c"\r" or byte == c'"' or byte == c"'"


cdef char* write_number(char* out, unsigned value, unsigned base) noexcept nogil:
    cdef const char* digits = "0123456789abcdef"
    if value >= base:
        out = write_number(out, value // base, base)
    out[0] = digits[value % base]
    return out + 1


cdef char* write_ipv4(char* out, const uint16_t* groups) noexcept nogil:
    cdef int part
    for part in range(4):
        if part:
            out[0], out = c".", out + 1
        out = write_number(out, groups[part // 2] & 0xFF if part % 2 else groups[part // 2] >> 8, 10)
    return out


cdef char* write_ipv6(char* out, const uint16_t* groups) noexcept nogil:
    """Write an address as RFC 5952 asks, or as IPv4 if it is a mapped one."""
    cdef int index, zeros = 0, gap = 8, gap_size = 1  # "::" is the first longest run of two or more zeros
    for index in range(8):
        zeros = 0 if groups[index] else zeros + 1
        if zeros > gap_size:
            gap, gap_size = index + 1 - zeros, zeros
    if gap == 0 and gap_size == 5 and groups[5] == 0xFFFF:
        return write_ipv4(out, groups + 6)
    for index in range(8):
        if index == gap:
            out[0], out[1], out = c":", c":", out + 2
        elif not gap < index < gap + gap_size:
            if index and index != gap + gap_size:
                out[0], out = c":", out + 1
            out = write_number(out, groups[index], 16)
    return out


cdef char* write_address(char* out, const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Write an address without its brackets and zone. Return NULL if the text is no address."""
    cdef uint16_t[8] groups
    if end - at > 2 and at[0] == c"[" and (end - 1)[0] == c"]":
        at, end = at + 1, end - 1
    if parse_ipv4(at, end, groups, True):
        return write_ipv4(out, groups)
    # A zone names the logging host's interface, as eth0 in one log and 2 in the next, and not the client.
    cdef const uint8_t* zone = <const uint8_t*>memchr(at, c"%", end - at)
    return write_ipv6(out, groups) if parse_ipv6(at, zone if zone else end, groups) else NULL


cdef const uint8_t* find_port(const uint8_t* at, const uint8_t* end, uint16_t* port) noexcept nogil:
    """Return the separator before a final number that could be a port, or NULL."""
    cdef int value = 0, scale = 1
    while end > at and is_digit((end - 1)[0]) and scale < 100_000:
        value, scale, end = value + scale * ((end - 1)[0] - c"0"), 10 * scale, end - 1
    if scale == 1 or value > 0xFFFF or end - at < 2 or (end - 1)[0] not in b":#@/.":
        return NULL
    port[0] = value
    return end - 1


cdef bint is_host_name(const uint8_t* at, const uint8_t* end) noexcept nogil:
    while at < end and (c"a" <= lower(at[0]) <= c"z" or is_digit(at[0]) or at[0] in b"-._"):
        at += 1
    return at == end


cdef char* write_host(char* out, const uint8_t* at, const uint8_t* end, uint16_t* port) noexcept nogil:
    """Write a host's canonical text, set `port` if the text has one, and return the end of the output."""
    cdef uint16_t[2] groups
    cdef uint16_t number = 0
    cdef bint is_port
    if parse_ipv4(at, end, groups, False):
        memcpy(out, at, end - at)
        return out + (end - at)
    while at < end and is_padding(at[0]):
        at += 1
    while at < end and (is_padding((end - 1)[0]) or (end - 1)[0] == c"."):
        end -= 1
    cdef const uint8_t* separator = find_port(at, end, &number)
    # The whole text is tried first, since the last group of 2001:db8::1:53 is no port. A zone would hide one.
    cdef char* written = NULL if separator and memchr(at, c"%", end - at) else write_address(out, at, end)
    if written:
        return written
    if separator:
        written = write_address(out, at, separator)
        if written:
            port[0] = number
            return written
        # Other numbers tell hosts apart, as in printer#2.
        is_port = separator[0] in b":#" and (number == 53 or number >= MIN_CLIENT_PORT)
        if is_port and is_host_name(at, separator):
            port[0], end = number, separator - ((separator - 1)[0] == c".")
    while at < end:
        out[0], out, at = lower(at[0]), out + 1, at + 1
    return out


def canonical_hosts(StringArray texts not None):
    """Return each host's canonical text, and the port that was written with it, or 0.

    An address loses its port, brackets, zone and ::ffff: prefix, and IPv6 is written as RFC 5952 asks. A host
    name is in lower case, with no final dot. A placeholder, such as "-" or 0.0.0.0, becomes empty.
    """
    cdef Py_ssize_t row, size, capacity = 0
    for row in range(texts.count):
        if texts.size(row):
            capacity += max(min(texts.size(row), MAX_LENGTH), MAX_ADDRESS_LENGTH)
    ports = np.zeros(texts.count, np.uint16)
    if not capacity:
        return texts, ports
    data = PyBytes_FromStringAndSize(NULL, capacity)
    spans = np.empty((texts.count, 2), np.int64)
    cdef char* base = PyBytes_AS_STRING(data)
    cdef char* out = base
    cdef int64_t[:, ::1] bounds = spans
    cdef uint16_t[::1] port = ports
    with nogil:
        for row in range(texts.count):
            bounds[row, 0] = out - base
            size = min(texts.size(row), MAX_LENGTH)
            out = write_host(out, texts.start(row), texts.start(row) + size, &port[row])
            bounds[row, 1] = out - base
    hosts = StringArray(base[:out - base], spans)
    if not hosts.data.isascii():
        hosts = StringArray.of(map(str.lower, hosts))
    return blank_where(hosts, is_in(hosts, PLACEHOLDERS)), ports
