"""Split blocks of bytes into lines, cells and JSON records, as spans and without the GIL."""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr

from dga._util.strings cimport StringArray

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
    return StringArray(block, spans[:count])


cdef inline int64_t skip_blanks(const uint8_t* data, int64_t at, int64_t end) noexcept nogil:
    while at < end and (data[at] == c" " or data[at] == c"\t"):
        at += 1
    return at


cdef inline int64_t skip_word(const uint8_t* data, int64_t at, int64_t end) noexcept nogil:
    while at < end and data[at] != c" " and data[at] != c"\t":
        at += 1
    return at


cdef inline bint at_comment_or_end(const uint8_t* data, int64_t at, int64_t end) noexcept nogil:
    return at == end or data[at] == c"#" or data[at] == c";"


cdef inline void narrow_to_name(const uint8_t* data, int64_t* span) noexcept nogil:
    cdef int64_t end = span[1], start = skip_blanks(data, span[0], end), digits_end = start
    cdef int64_t word_end = skip_word(data, start, end), following = skip_blanks(data, word_end, end)
    while digits_end < word_end and c"0" <= data[digits_end] <= c"9":
        digits_end += 1
    if digits_end == word_end and not at_comment_or_end(data, following, end):
        start = following
        word_end = skip_word(data, start, end)
        following = skip_blanks(data, word_end, end)
    if at_comment_or_end(data, following, end):
        span[0], span[1] = start, word_end


def bare_names(StringArray lines not None):
    """Return each line's one word, without blanks, a count before it or a `#` or `;` comment after it.

    A line that has other words is returned whole.
    """
    if b" " not in lines.data and b"\t" not in lines.data:
        return lines
    spans = lines.spans.copy()
    cdef int64_t[:, ::1] out = spans
    cdef Py_ssize_t row
    with nogil:
        for row in range(lines.count):
            narrow_to_name(lines.base, &out[row, 0])
    return StringArray(lines.data, spans)


cdef inline void trim(const uint8_t* data, int64_t* span) noexcept nogil:
    while span[0] < span[1] and data[span[0]] == c" ":
        span[0] += 1
    while span[0] < span[1] and data[span[1] - 1] == c" ":
        span[1] -= 1


cdef inline Py_ssize_t find_delimiters(
    const uint8_t* data, int64_t start, int64_t end, uint8_t delimiter, int64_t* offsets
) noexcept nogil:
    """Write each delimiter's offset to `offsets[1:]`, and return the number of cells."""
    cdef Py_ssize_t width = 1, at
    for at in range(start, end):  # no branch: cells are too short to predict
        offsets[width] = at
        width += data[at] == delimiter
    return width


cdef inline Py_ssize_t find_unquoted_delimiters(
    const uint8_t* data, int64_t start, int64_t end, uint8_t delimiter, int64_t* offsets
) noexcept nogil:
    """Like `find_delimiters`, where quotes may wrap whole cells. Return 0 if they are used any other way."""
    cdef Py_ssize_t width = 1, at = start
    while True:
        while at < end and data[at] == c" ":
            at += 1
        if at < end and data[at] == c'"':
            at = find(data, c'"', at + 1, end) + 1
            if at > end or (at < end and data[at] != delimiter):
                return 0
        else:
            at = find(data, delimiter, at, end)
        if at == end:
            return width
        offsets[width] = at
        width += 1
        at += 1


def split_cells(StringArray lines not None, uint8_t delimiter, list columns not None, bint quoted=False):
    """Return the cells in the given columns, stripped of spaces, and each line's width in cells.

    With `quoted`, a line whose quotes need a CSV parser has width 0.
    """
    cdef Py_ssize_t column_count = len(columns), row, index, width
    cdef int64_t start, end
    cdef int64_t[::1] wanted = np.array(columns, np.int64)
    cdef int64_t[::1] offsets = np.empty(np.diff(lines.spans).max(initial=0) + 2, np.int64)
    spans = np.zeros((column_count, lines.count, 2), np.int64)
    widths = np.empty(lines.count, np.int64)
    cdef int64_t[:, :, ::1] out = spans
    cdef int64_t[::1] out_widths = widths
    cdef const uint8_t* data = lines.base
    cdef int64_t* cell
    with nogil:
        for row in range(lines.count):
            start, end = lines.bounds[2 * row], lines.bounds[2 * row + 1]
            if quoted:
                width = find_unquoted_delimiters(data, start, end, delimiter, &offsets[0])
            else:
                width = find_delimiters(data, start, end, delimiter, &offsets[0])
            offsets[0], offsets[width], out_widths[row] = start - 1, end, width
            for index in range(column_count):
                if 0 <= wanted[index] < width:
                    cell = &out[index, row, 0]
                    cell[0], cell[1] = offsets[wanted[index]] + 1, offsets[wanted[index] + 1]
                    trim(data, cell)
                    if quoted and cell[1] - cell[0] >= 2 and data[cell[0]] == c'"':
                        cell[0], cell[1] = cell[0] + 1, cell[1] - 1
                        trim(data, cell)
    return [StringArray(lines.data, column) for column in spans], widths


cdef bint IS_JSON_STRUCTURE[256]
for character in '"\\\n{}[]':
    IS_JSON_STRUCTURE[ord(character)] = True


cdef enum:
    NESTING_LIMIT = 512

MAX_NESTING = NESTING_LIMIT


cdef enum State:
    BETWEEN, IN_OBJECT, IN_STRING, IN_ESCAPE, IN_INVALID


@cython.final
cdef class JsonScanner:
    """Finds where the outermost objects of a stream start and end, back to back or inside arrays.

    It only matches brackets. Anything else between objects is reported too, up to the end of its line,
    for the JSON parser to reject.
    """

    cdef State state
    cdef Py_ssize_t depth
    cdef int64_t position
    cdef readonly int64_t start  # the stream offset of the unfinished record, or of the next byte
    cdef readonly Py_ssize_t open_arrays, max_depth

    def feed(self, bytes chunk not None):
        """Return the spans of the records that end in this chunk, as offsets into the whole stream.

        Scanning stops for good once `max_depth` is over `MAX_NESTING`.
        """
        spans = np.empty((len(chunk) // 2 + 2, 2), np.int64)
        cdef int64_t[:, ::1] out = spans
        cdef const uint8_t* data = chunk
        cdef Py_ssize_t size = len(chunk), at, count = 0
        with nogil:
            for at in range(size):
                if not IS_JSON_STRUCTURE[data[at]] and (self.state == IN_STRING or self.state == IN_OBJECT):
                    continue
                if self.max_depth > NESTING_LIMIT:
                    break
                if self.ends_record(data[at]):
                    out[count, 0], out[count, 1] = self.start, self.position + at + 1
                    count += 1
                    self.state = BETWEEN
                if self.state == BETWEEN:
                    self.start = self.position + at + 1
        self.position += size
        return spans[:count]

    cdef inline bint ends_record(self, uint8_t byte) noexcept nogil:
        if self.state == IN_STRING:
            if byte == c'"':
                self.state = IN_OBJECT
            elif byte == c"\\":
                self.state = IN_ESCAPE
            return byte == c"\n"
        if self.state == IN_OBJECT:
            if byte == c'"':
                self.state = IN_STRING
            elif byte == c"{" or byte == c"[":
                self.depth += 1
                self.max_depth = max(self.max_depth, self.open_arrays + self.depth)
            elif byte == c"}" or byte == c"]":
                self.depth -= 1
            return self.depth == 0
        if self.state == IN_ESCAPE:
            self.state = IN_STRING
        elif self.state == IN_INVALID:
            return byte == c"\n"
        elif byte == c"{":
            self.state, self.depth = IN_OBJECT, 1
        elif byte == c"[":
            self.open_arrays += 1
            self.max_depth = max(self.max_depth, self.open_arrays)
        elif byte == c"]" and self.open_arrays:
            self.open_arrays -= 1
        elif byte != c"," and not is_blank(byte):
            self.state = IN_INVALID
        return False
