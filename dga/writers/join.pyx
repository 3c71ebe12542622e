"""Join columns of results into lines, with no Python object per ordinary name."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from dga._util.strings cimport StringArray

import numpy as np

cdef enum:
    SCORE_SIZE = 8
    MAX_COLUMNS = 8

cdef bint PLAIN[256]  # the bytes that no format escapes
for code in range(33, 127):
    PLAIN[code] = chr(code) not in "\"\\,;"

cdef struct Column:
    const uint8_t* base
    const int64_t* bounds


def join_rows(list columns not None, StringArray joints not None, const int16_t[:] decision_ids not None):
    """Return a line for each outcome: its row of each column, with a joint before, between and after them.

    `joints` has the joints of outcome 0, then those of outcome 1, and so on.
    """
    cdef Py_ssize_t rows = len(decision_ids), width = len(columns), row, place, first, size = 0
    cdef Column[MAX_COLUMNS] cells
    cdef Column glue = Column(joints.base, joints.bounds)
    cdef StringArray column
    picks = np.asarray(decision_ids)
    if width > MAX_COLUMNS or {*map(len, columns)} != {rows} or not (
        0 <= picks.min(initial=0) <= picks.max(initial=0) < joints.count // (width + 1)
    ):
        raise ValueError("the columns do not fit together")
    for place, column in enumerate(columns):
        cells[place] = Column(column.base, column.bounds)
    with nogil:
        for row in range(rows):
            first = (width + 1) * decision_ids[row]
            for place in range(width):
                size += size_of(glue, first + place) + size_of(cells[place], row)
            size += size_of(glue, first + width)
    lines = PyBytes_FromStringAndSize(NULL, size)
    cdef char* out = PyBytes_AS_STRING(lines)
    with nogil:
        for row in range(rows):
            first = (width + 1) * decision_ids[row]
            for place in range(width):
                out = put(put(out, glue, first + place), cells[place], row)
            out = put(out, glue, first + width)
    return lines


def score_texts(const int32_t[:] millionths not None):
    """Spell scores with six decimals. A missing one is empty."""
    cdef Py_ssize_t rows = len(millionths), row, at
    data, spans = PyBytes_FromStringAndSize(NULL, rows * SCORE_SIZE), np.empty((rows, 2), np.int64)
    cdef int64_t[:, ::1] bounds = spans
    cdef char* out = PyBytes_AS_STRING(data)
    cdef unsigned int left
    with nogil:
        for row in range(rows):
            left = millionths[row]
            for at in range(SCORE_SIZE - 1, 1, -1):
                out[at] = c'0' + left % 10
                left //= 10
            out[0], out[1] = c'0' + left % 10, c'.'
            out += <int>SCORE_SIZE
            bounds[row, 0] = row * SCORE_SIZE
            bounds[row, 1] = (row + (millionths[row] >= 0)) * SCORE_SIZE
    return StringArray(data, spans)


def escaped(StringArray names not None, escape):
    """Return the names after `escape`, which is asked only about those that may need it."""
    rows = np.empty(names.count, np.intp)
    cdef Py_ssize_t[::1] out = rows
    cdef Py_ssize_t row, at, found = 0
    cdef const uint8_t* name
    cdef bint plain
    with nogil:
        for row in range(names.count):
            name = names.start(row)
            plain = names.size(row) == 0 or name[0] not in b"=+-@"
            for at in range(names.size(row)):
                plain &= PLAIN[name[at]]
            out[found] = row
            found += not plain
    return names.replace(rows[:found], StringArray.of(map(escape, names.take(rows[:found]))))


cdef inline Py_ssize_t size_of(Column column, Py_ssize_t row) noexcept nogil:
    return column.bounds[2 * row + 1] - column.bounds[2 * row]


cdef inline char* put(char* out, Column column, Py_ssize_t row) noexcept nogil:
    memcpy(out, column.base + column.bounds[2 * row], size_of(column, row))
    return out + size_of(column, row)
