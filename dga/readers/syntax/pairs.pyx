"""Split lines of key=value pairs, as firewalls, CEF and LEEF write them."""

from libc.stdint cimport int64_t, uint8_t

from dga._util.strings cimport StringArray
from dga.readers.match cimport lower

import numpy as np

cdef bint IS_SEPARATOR[256]
cdef bint IS_KEY[256]
for code in range(128):
    IS_SEPARATOR[code] = chr(code) in " \t,;|^"
    IS_KEY[code] = chr(code).isalnum() or chr(code) in "_.-"


cdef struct Pair:
    int64_t key, equals, start, end  # offsets of the key, its end, and the value's start and end


cdef inline int64_t find_key(const uint8_t* data, int64_t at, int64_t end, int64_t* equals) noexcept nogil:
    """Return where the next key starts, or `end`. It stands at `at`, a separator or a syslog priority."""
    cdef int64_t first = at, key
    for at in range(first, end):
        if data[at] == c"=":
            key = at
            while key > first and IS_KEY[data[key - 1]]:
                key -= 1
            if key < at and (key == first or IS_SEPARATOR[data[key - 1]] or data[key - 1] == c">"):
                equals[0] = at
                return key
    return end


cdef inline bint next_pair(const uint8_t* data, int64_t at, int64_t end, Pair* pair) noexcept nogil:
    """Find the first pair from `at`. A value is quoted, or else it runs to the next key."""
    cdef int64_t unused
    pair.key = find_key(data, at, end, &pair.equals)
    if pair.key == end:
        return False
    pair.start = pair.equals + 1
    if pair.start < end and data[pair.start] == c'"':
        pair.start = pair.end = pair.start + 1
        while pair.end < end and data[pair.end] != c'"':
            pair.end += 1 + (data[pair.end] == c"\\" and pair.end + 1 < end)
        return True
    pair.end = pair.start
    while pair.end < end and not IS_SEPARATOR[data[pair.end]]:
        pair.end += 1
    pair.end = find_key(data, pair.end, end, &unused)
    while pair.end > pair.start and IS_SEPARATOR[data[pair.end - 1]]:
        pair.end -= 1
    return True


def parse_pairs(bytes line not None):
    """Return a line's values by key."""
    cdef Pair pair = Pair(0, 0, 0, 0)
    pairs = {}
    while next_pair(line, pair.end, len(line), &pair):
        pairs[line[pair.key : pair.equals].decode()] = line[pair.start : pair.end].decode(errors="replace")
    return pairs


def split_pairs(StringArray lines not None, keys):
    """Return a column for each key, with its last value in each line. Letter case is ignored."""
    cdef StringArray wanted = StringArray.of(key.lower() for key in keys)
    spans = np.zeros((wanted.count, lines.count, 2), np.int64)
    cdef int64_t[:, :, ::1] out = spans
    cdef Py_ssize_t row, key, at, size
    cdef Pair pair
    with nogil:
        for row in range(lines.count):
            pair.end = lines.bounds[2 * row]
            while next_pair(lines.base, pair.end, lines.bounds[2 * row + 1], &pair):
                size = pair.equals - pair.key
                for key in range(wanted.count):
                    if wanted.size(key) == size:
                        at = 0
                        while at < size and lower(lines.base[pair.key + at]) == wanted.start(key)[at]:
                            at += 1
                        if at == size:
                            out[key, row, 0], out[key, row, 1] = pair.start, pair.end
    return [StringArray(lines.data, column) for column in spans]
