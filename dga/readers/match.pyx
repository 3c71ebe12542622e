"""Match each string of a column against fixed values or a regular expression."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from dga._util.strings cimport StringArray

import numpy as np


cdef inline uint64_t size_bit(Py_ssize_t size) noexcept nogil:
    return 1ULL << min(size, 63)


def is_in(StringArray strings not None, values, bint as_prefix=False):
    """Return a mask of the strings that equal one of the values, or start with one. ASCII case is ignored."""
    cdef StringArray choices = StringArray.of(values)
    mask = np.zeros(strings.count, np.bool_)
    cdef uint8_t[::1] out = mask.view(np.uint8)
    cdef Py_ssize_t row, choice, size, at
    cdef bint[256] is_initial  # rules out most strings at their first byte
    cdef uint64_t sizes = 0  # and these bits rule out most without reading it
    for at in range(256):
        is_initial[at] = False
    for choice in range(choices.count):
        sizes |= -size_bit(choices.size(choice)) if as_prefix else size_bit(choices.size(choice))
        if choices.size(choice):
            is_initial[lower(choices.start(choice)[0])] = True
        elif as_prefix:
            return ~mask
    with nogil:
        for row in range(strings.count):
            size = strings.size(row)
            if not sizes & size_bit(size) or (size and not is_initial[lower(strings.start(row)[0])]):
                continue
            for choice in range(choices.count):
                size = choices.size(choice)
                if strings.size(row) == size or (as_prefix and strings.size(row) > size):
                    at = 0
                    while at < size and lower(strings.start(row)[at]) == lower(choices.start(choice)[at]):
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
