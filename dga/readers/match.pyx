"""Match each string of a column against fixed values or a regular expression."""

from libc.stdint cimport int64_t, uint8_t

from dga._util.strings cimport StringArray

import numpy as np


def is_in(StringArray strings not None, values, bint as_prefix=False):
    """Return a mask of the strings that equal one of the values, or start with one. ASCII case is ignored."""
    cdef StringArray choices = StringArray.of(values)
    mask = np.zeros(strings.count, np.bool_)
    cdef uint8_t[::1] out = mask.view(np.uint8)
    cdef Py_ssize_t row, choice, size, at
    cdef bint[256] is_initial  # rules out most strings at their first byte
    for at in range(256):
        is_initial[at] = False
    for choice in range(choices.count):
        if choices.size(choice):
            is_initial[lower(choices.start(choice)[0])] = True
        elif as_prefix:
            return ~mask
    with nogil:
        for row in range(strings.count):
            if strings.size(row) and not is_initial[lower(strings.start(row)[0])]:
                continue
            for choice in range(choices.count):
                size = choices.size(choice)
                if strings.size(row) == size or (as_prefix and strings.size(row) > size):
                    at = 0
                    while at < size and lower(strings.start(row)[at]) == lower(choices.start(choice)[at]):
                        at += 1
                    out[row] |= at == size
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
    spans = np.zeros((len(groups), lines.count, 2), np.int64)
    cdef int64_t[:, :, ::1] out = spans
    cdef Py_ssize_t row, group
    cdef int64_t start, end
    search = pattern.search
    for row in range(lines.count):
        match = search(lines.data, lines.bounds[2 * row], lines.bounds[2 * row + 1])
        if match is not None:
            for group in range(len(groups)):
                start, end = match.span(groups[group])
                if start >= 0:
                    out[group, row, 0], out[group, row, 1] = start, end
    return [StringArray(lines.data, column) for column in spans]
