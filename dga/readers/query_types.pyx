"""Parse a column of DNS query types."""

from libc.stdint cimport uint8_t, uint16_t

from dga._util.strings cimport StringArray
from dga.readers.match cimport hex_value, lower, starts_with

import numpy as np

# IANA's names, the commonest first because they are tried in order. Zeek writes ANY as *, and Windows as ALL.
TYPE_NUMBERS = {
    "A": 1, "AAAA": 28, "HTTPS": 65, "PTR": 12, "SRV": 33, "TXT": 16, "MX": 15, "NS": 2, "SOA": 6, "CNAME": 5,
    "SVCB": 64, "DS": 43, "DNSKEY": 48, "ANY": 255, "*": 255, "ALL": 255, "MD": 3, "MF": 4, "MB": 7, "MG": 8,
    "MR": 9, "NULL": 10, "WKS": 11, "HINFO": 13, "MINFO": 14, "RP": 17, "AFSDB": 18, "X25": 19, "ISDN": 20,
    "RT": 21, "NSAP": 22, "NSAP-PTR": 23, "SIG": 24, "KEY": 25, "PX": 26, "GPOS": 27, "LOC": 29, "NXT": 30,
    "EID": 31, "NIMLOC": 32, "ATMA": 34, "NAPTR": 35, "KX": 36, "CERT": 37, "A6": 38, "DNAME": 39, "SINK": 40,
    "OPT": 41, "APL": 42, "SSHFP": 44, "IPSECKEY": 45, "RRSIG": 46, "NSEC": 47, "DHCID": 49, "NSEC3": 50,
    "NSEC3PARAM": 51, "TLSA": 52, "SMIMEA": 53, "HIP": 55, "NINFO": 56, "RKEY": 57, "TALINK": 58, "CDS": 59,
    "CDNSKEY": 60, "OPENPGPKEY": 61, "CSYNC": 62, "ZONEMD": 63, "DSYNC": 66, "SPF": 99, "NID": 104, "L32": 105,
    "L64": 106, "LP": 107, "EUI48": 108, "EUI64": 109, "TKEY": 249, "TSIG": 250, "IXFR": 251, "AXFR": 252,
    "MAILB": 253, "MAILA": 254, "URI": 256, "CAA": 257, "AVC": 258, "DOA": 259, "AMTRELAY": 260,
    "RESINFO": 261, "WALLET": 262, "TA": 32768, "DLV": 32769,
}

cdef StringArray NAMES = StringArray.of(name.lower() for name in TYPE_NUMBERS)
cdef const uint16_t[::1] NUMBERS = np.array(list(TYPE_NUMBERS.values()), np.uint16)


cdef inline bint ends_value(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Return whether a type may end here. A note may follow, as in `15 (MX)`, or a second question's type."""
    return at == end or at[0] == c"," or at[0] == c"(" or starts_with(at, end, " (")


cdef uint16_t parse_number(const uint8_t* at, const uint8_t* end) noexcept nogil:
    cdef int base = 10, value = 0
    if starts_with(at, end, "0x"):
        at, base = at + 2, 16
    elif starts_with(at, end, "type="):  # dnsmasq
        at += 5
    elif starts_with(at, end, "type"):  # RFC 3597
        at += 4
    elif starts_with(at, end, "query-"):  # Zeek
        at += 6
    while at < end and 0 <= hex_value(at[0]) < base and value <= 0xFFFF:
        value = value * base + hex_value(at[0])
        at += 1
    if starts_with(at, end, ".0"):
        at += 2
        while at < end and at[0] == c"0":
            at += 1
    return value if value <= 0xFFFF and ends_value(at, end) else 0


cdef uint16_t parse_name(const uint8_t* text, const uint8_t* end) noexcept nogil:
    cdef Py_ssize_t index, at, size = 0
    while not ends_value(text + size, end):
        size += 1
    for index in range(NAMES.count):
        if NAMES.size(index) == size:
            at = 0
            while at < size and lower(text[at]) == NAMES.start(index)[at]:
                at += 1
            if at == size:
                return NUMBERS[index]
    return 0


def parse_query_types(StringArray strings not None):
    """Return each type's IANA number, or 0. It may be written as MX, 15, 15.0, 0x000f, TYPE15 or 15 (MX)."""
    types = np.zeros(strings.count, np.uint16)
    cdef uint16_t[::1] out = types
    cdef const uint8_t* start
    cdef const uint8_t* end
    cdef Py_ssize_t row
    with nogil:
        for row in range(strings.count):
            start, end = strings.start(row), strings.start(row) + strings.size(row)
            if start < end:
                out[row] = parse_number(start, end) or parse_name(start, end)
    return types
