"""Cut blocks of bytes into lines, cells and JSON records, as spans and without the GIL."""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr

from dga.texts cimport Texts

import numpy as np


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    return byte == c" " or byte == c"\t" or byte == c"\r" or byte == c"\n"


cdef inline Py_ssize_t find(const uint8_t* data, uint8_t byte, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    cdef const uint8_t* found = <const uint8_t*>memchr(data + start, byte, end - start)
    return found - data if found else end


def count_lines(bytes block not None):
    """Count the line feeds, several times as fast as `bytes.count`."""
    cdef const uint8_t* data = block
    cdef Py_ssize_t size = len(block), start = 0, at, total = 0
    cdef uint8_t count  # a narrow counter lets the compiler use vectors
    with nogil:
        while start < size:
            count = 0
            for at in range(start, min(start + 240, size)):
                count += data[at] == c"\n"
            total += count
            start += 240
    return total


def split_lines(bytes block not None, bint keep_comments=False):
    """Return the lines without their endings. Blank ones are left out, and so by default are `#` comments."""
    spans = np.empty((count_lines(block) + 1, 2), np.int64)
    cdef int64_t[:, ::1] out = spans
    cdef const uint8_t* data = block
    cdef Py_ssize_t size = len(block), start = 0, end, first, count = 0
    with nogil:
        while start < size:
            end = find(data, c"\n", start, size)
            first = start
            while first < end and is_blank(data[first]):
                first += 1
            if first < end and (keep_comments or data[first] != c"#"):
                out[count, 0] = start
                out[count, 1] = end
                while data[out[count, 1] - 1] == c"\r":
                    out[count, 1] -= 1
                count += 1
            start = end + 1
    return Texts(block, spans[:count])


def split_cells(Texts lines not None, uint8_t delimiter, list columns not None):
    """Return the cells of unquoted lines in the given columns, less outer spaces, and each line's width."""
    cdef Py_ssize_t slots = len(columns), row, slot, at, start, end, width
    cdef int64_t[::1] wanted = np.array(columns, np.int64)
    cdef int64_t[::1] cuts = np.empty(np.diff(lines.spans).max(initial=0) + 2, np.int64)
    spans = np.zeros((slots, lines.count, 2), np.int64)
    widths = np.empty(lines.count, np.int64)
    cdef int64_t[:, :, ::1] out = spans
    cdef int64_t[::1] counted = widths
    cdef const uint8_t* data = lines.base
    with nogil:
        for row in range(lines.count):
            start, end = lines.bounds[2 * row], lines.bounds[2 * row + 1]
            cuts[0] = start - 1
            width = 1
            for at in range(start, end):  # no branch: cells are too short to predict
                cuts[width] = at
                width += data[at] == delimiter
            cuts[width] = end
            counted[row] = width
            for slot in range(slots):
                if 0 <= wanted[slot] < width:
                    start, end = cuts[wanted[slot]] + 1, cuts[wanted[slot] + 1]
                    while start < end and data[start] == c" ":
                        start += 1
                    while start < end and data[end - 1] == c" ":
                        end -= 1
                    out[slot, row, 0], out[slot, row, 1] = start, end
    return [Texts(lines.data, column) for column in spans], widths


cdef enum Place:
    BETWEEN, IN_OBJECT, IN_STRING, IN_ESCAPE, IN_JUNK


@cython.final
cdef class JsonScanner:
    """Finds where the outermost objects of a stream start and end, back to back or inside arrays.

    It only matches brackets. Anything else between objects is reported too, up to the end of its line,
    for the JSON parser to reject.
    """

    cdef Place place
    cdef Py_ssize_t depth
    cdef int64_t position
    cdef readonly int64_t start  # of the unfinished record, or of what is still to come
    cdef readonly Py_ssize_t open_arrays, deepest

    def feed(self, bytes chunk not None):
        """Return the spans of the records that end in this chunk, as offsets into the whole stream."""
        spans = np.empty((len(chunk) // 2 + 1, 2), np.int64)
        cdef int64_t[:, ::1] out = spans
        cdef const uint8_t* data = chunk
        cdef Py_ssize_t size = len(chunk), at, count = 0
        with nogil:
            for at in range(size):
                if self.ends_record(data[at]):
                    out[count, 0], out[count, 1] = self.start, self.position + at + 1
                    count += 1
                    self.place = BETWEEN
                if self.place == BETWEEN:
                    self.start = self.position + at + 1
        self.position += size
        return spans[:count]

    cdef inline bint ends_record(self, uint8_t byte) noexcept nogil:
        if self.place == IN_STRING:
            if byte == c'"':
                self.place = IN_OBJECT
            elif byte == c"\\":
                self.place = IN_ESCAPE
            return byte == c"\n"
        if self.place == IN_OBJECT:
            if byte == c'"':
                self.place = IN_STRING
            elif byte == c"{" or byte == c"[":
                self.depth += 1
                self.deepest = max(self.deepest, self.open_arrays + self.depth)
            elif byte == c"}" or byte == c"]":
                self.depth -= 1
            return self.depth == 0
        if self.place == IN_ESCAPE:
            self.place = IN_STRING
        elif self.place == IN_JUNK:
            return byte == c"\n"
        elif byte == c"{":
            self.place, self.depth = IN_OBJECT, 1
        elif byte == c"[":
            self.open_arrays += 1
            self.deepest = max(self.deepest, self.open_arrays)
        elif byte == c"]" and self.open_arrays:
            self.open_arrays -= 1
        elif byte != c"," and not is_blank(byte):
            self.place = IN_JUNK
        return False
