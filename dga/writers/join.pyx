"""Join columns of results into lines, with no Python object per ordinary name."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from dga._util.strings cimport StringArray

import numpy as np

cdef enum:
    SCORE_SIZE = 8
    MAX_COLUMNS = 8
    WINDOW = 32  # bytes that are checked at once, as vectors

cdef uint8_t FIRST_BYTES[2 * WINDOW]
FIRST_BYTES = [1] * WINDOW + [0] * WINDOW

cdef struct Column:
    const uint8_t* base
    const int64_t* bounds


def join_rows(list columns not None, StringArray separators not None, const int16_t[:] decision_ids not None):
    """Return the rows as lines: each row's cells, with its decision's separators before, between and after.

    `separators` has `len(columns) + 1` strings for decision 0, as many for decision 1, and so on.
    """
    cdef Py_ssize_t rows = len(decision_ids), width = len(columns), row, index, first, size = 0
    cdef Column[MAX_COLUMNS] cells
    cdef Column between = Column(separators.base, separators.bounds)
    cdef StringArray column
    ids = np.asarray(decision_ids)
    if width > MAX_COLUMNS or {*map(len, columns)} != {rows} or not (
        0 <= ids.min(initial=0) <= ids.max(initial=0) < separators.count // (width + 1)
    ):
        raise ValueError("the columns do not fit together")
    for index, column in enumerate(columns):
        cells[index] = Column(column.base, column.bounds)
    with nogil:
        for row in range(rows):
            first = (width + 1) * decision_ids[row]
            for index in range(width):
                size += cell_size(between, first + index) + cell_size(cells[index], row)
            size += cell_size(between, first + width)
    lines = PyBytes_FromStringAndSize(NULL, size)
    cdef char* out = PyBytes_AS_STRING(lines)
    with nogil:
        for row in range(rows):
            first = (width + 1) * decision_ids[row]
            for index in range(width):
                out = copy_cell(copy_cell(out, between, first + index), cells[index], row)
            out = copy_cell(out, between, first + width)
    return lines


def format_scores(const int32_t[:] millionths not None):
    """Return the scores as text with six decimals. A negative one is missing, and gives an empty string."""
    cdef Py_ssize_t rows = len(millionths), row, at
    data, spans = PyBytes_FromStringAndSize(NULL, rows * SCORE_SIZE), np.empty((rows, 2), np.int64)
    cdef int64_t[:, ::1] bounds = spans
    cdef char* out = PyBytes_AS_STRING(data)
    cdef unsigned int remaining
    with nogil:
        for row in range(rows):
            remaining = millionths[row]
            for at in range(SCORE_SIZE - 1, 1, -1):
                out[at] = c'0' + remaining % 10
                remaining //= 10
            out[0], out[1] = c'0' + remaining % 10, c'.'
            out += <int>SCORE_SIZE
            bounds[row, 0] = row * SCORE_SIZE
            bounds[row, 1] = (row + (millionths[row] >= 0)) * SCORE_SIZE
    return StringArray(data, spans)


def escape_names(StringArray names not None, escape):
    """Return the names with `escape` applied to those that may need it.

    Those are the names that start like a spreadsheet formula, or hold a byte that `may_be_escaped`.
    """
    rows = np.empty(names.count, np.intp)
    cdef Py_ssize_t[::1] out = rows
    cdef Py_ssize_t row, at, size, found = 0
    cdef const uint8_t* name
    cdef const uint8_t* window
    cdef const uint8_t* end = names.base + len(names.data)
    cdef uint8_t[WINDOW] last_window
    cdef bint plain
    with nogil:
        for row in range(names.count):
            name = names.start(row)
            plain = names.size(row) == 0 or name[0] not in b"=+-@"
            at = 0
            while at < names.size(row):
                window, size = name + at, min(names.size(row) - at, <Py_ssize_t>WINDOW)
                if end - window < WINDOW:
                    window = <const uint8_t*>memcpy(last_window, window, size)
                plain &= is_plain(window, size)
                at += size
            out[found] = row
            found += not plain
    return names.replace(rows[:found], StringArray.of(map(escape, names.take(rows[:found]))))


cdef inline bint is_plain(const uint8_t* window, uint8_t size) noexcept nogil:
    """Tell that no format escapes a window's first bytes. The fixed length spares a mispredicted branch."""
    cdef const uint8_t* is_used = &FIRST_BYTES[WINDOW - size]
    cdef uint8_t found = 0
    cdef Py_ssize_t at
    for at in range(<Py_ssize_t>WINDOW):
        found |= may_be_escaped(window[at]) & is_used[at]
    return not found


cdef inline uint8_t may_be_escaped(uint8_t byte) noexcept nogil:
    cdef uint8_t found = <uint8_t>(byte - c'!') > c'~' - c'!'
    found += byte == c'"'
    found += byte == c'\\'
    found += byte == c','
    found += byte == c';'
    return found


cdef inline Py_ssize_t cell_size(Column column, Py_ssize_t row) noexcept nogil:
    return column.bounds[2 * row + 1] - column.bounds[2 * row]


cdef inline char* copy_cell(char* out, Column column, Py_ssize_t row) noexcept nogil:
    memcpy(out, column.base + column.bounds[2 * row], cell_size(column, row))
    return out + cell_size(column, row)
