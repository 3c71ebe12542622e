"""Match each string of a column against fixed values or a regular expression."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memset

from dga._util.strings cimport StringArray

import numpy as np

from dga._util.strings import to_bytes


cdef inline uint64_t size_bit(Py_ssize_t size) noexcept nogil:
    return 1ULL << min(size, 63)


def is_in(StringArray strings not None, values, bint as_prefix=False):
    """Return a mask of the strings that equal one of the values, or start with one. ASCII case is ignored."""
    texts = sorted({to_bytes(value).lower() for value in values})
    cdef bint has_empty = b"" in texts
    if has_empty and as_prefix:
        return np.ones(strings.count, np.bool_)
    cdef StringArray choices = StringArray.of(texts[has_empty:])
    mask = np.zeros(strings.count, np.bool_)
    cdef uint8_t[::1] out = mask.view(np.uint8)
    cdef Py_ssize_t row, choice, size, at
    cdef const uint8_t* text
    cdef uint64_t sizes = 0  # these bits rule out most strings without reading them
    cdef int[257] first  # of the choices that start with each byte
    memset(first, 0, sizeof(first))
    for choice in range(choices.count):
        sizes |= -size_bit(choices.size(choice)) if as_prefix else size_bit(choices.size(choice))
        first[choices.start(choice)[0] + 1] += 1
    for at in range(256):
        first[at + 1] += first[at]
    with nogil:
        for row in range(strings.count):
            text = strings.start(row)
            out[row] = has_empty and not strings.size(row)
            if not sizes & size_bit(strings.size(row)):
                continue
            for choice in range(first[lower(text[0])], first[lower(text[0]) + 1]):
                size = choices.size(choice)
                if strings.size(row) == size or (as_prefix and strings.size(row) > size):
                    at = 1
                    while at < size and lower(text[at]) == choices.start(choice)[at]:
                        at += 1
                    out[row] |= at == size
    return mask


def contains_any(StringArray strings not None, parts):
    """Return a mask of the strings that hold one of the parts, none of which is empty."""
    cdef StringArray choices = StringArray.of(parts)
    mask = np.zeros(strings.count, np.bool_)
    cdef uint8_t[::1] out = mask.view(np.uint8)
    initials = np.zeros((256, 256), np.uint8)  # rules out most places at their first two bytes
    cdef const uint8_t[:, ::1] is_initial = initials
    cdef Py_ssize_t row, choice, size, at
    cdef const uint8_t* text
    for choice in range(choices.count):
        initials[tuple(choices.start(choice)[: min(choices.size(choice), 2)])] = True
    with nogil:
        for row in range(strings.count):
            text, size, at = strings.start(row), strings.size(row), 0
            while at < size and not out[row]:
                if is_initial[text[at], text[at + 1]]:  # bytes end in a NUL, so this stays in the buffer
                    for choice in range(choices.count):
                        if choices.size(choice) <= size - at and choices.start(choice)[0] == text[at]:
                            out[row] |= not memcmp(text + at, choices.start(choice), choices.size(choice))
                at += 1
    return mask


def blank_where(StringArray strings not None, mask):
    """Return the strings, with an empty one wherever the mask is true."""
    if not mask.any():
        return strings
    spans = strings.spans.copy()
    cdef int64_t[:, ::1] out = spans
    cdef const uint8_t[:] is_blank = mask.view(np.uint8)
    cdef Py_ssize_t row
    if len(is_blank) != strings.count:
        raise ValueError("the mask and the strings differ in length")
    for row in range(strings.count):
        out[row, 1] = out[row, 0] if is_blank[row] else out[row, 1]
    return StringArray(strings.data, spans)


def capture_groups(pattern, StringArray lines not None, list groups not None):
    """Return a column for each numbered group of the pattern, empty where a line does not match."""
    return capture(lines, [(pattern.search, groups)])


def capture_attributes(list patterns not None, StringArray lines not None, list names not None):
    """Return a column for each named group, from the first of the patterns that matches each line."""
    return capture(lines, [(each.search, [each.groupindex.get(name) for name in names]) for each in patterns])


cdef list capture(StringArray lines, list searches):
    """`searches` has a function for each pattern, with its group for each column, or None."""
    spans = np.zeros((len(searches[0][1]), lines.count, 2), np.int64)
    cdef int64_t[:, :, ::1] out = spans
    cdef Py_ssize_t row, column
    cdef int64_t start, end
    cdef list groups
    for row in range(lines.count):
        for search, groups in searches:
            match = search(lines.data, lines.bounds[2 * row], lines.bounds[2 * row + 1])
            if match is not None:
                for column in range(len(groups)):
                    if groups[column] is not None:
                        start, end = match.span(groups[column])
                        if start >= 0:
                            out[column, row, 0], out[column, row, 1] = start, end
                break
    return [StringArray(lines.data, each) for each in spans]
