"""The loops that run once for each record of a log: pick out its fields, compare them, read its time."""

from cpython.dict cimport PyDict_GetItem
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport NAN, pow
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp

from dga._util.strings cimport StringArray

import numpy as np

cdef enum:
    CLOCK_REACH = 48  # a time of day further into a line is not its time stamp


cdef inline uint8_t lower(uint8_t byte) noexcept nogil:
    return byte | 32 if c"A" <= byte <= c"Z" else byte


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c"0" <= byte <= c"9"


def among(StringArray texts not None, words, bint as_prefix=False):
    """Mark the texts that equal one of the words, or start with one, in any ASCII letter case."""
    cdef StringArray choices = StringArray.of(words)
    marks = np.zeros(texts.count, np.bool_)
    cdef uint8_t[::1] out = marks.view(np.uint8)
    cdef Py_ssize_t row, choice, size, at
    with nogil:
        for row in range(texts.count):
            for choice in range(choices.count):
                size = choices.size(choice)
                if texts.size(row) == size or (as_prefix and texts.size(row) > size):
                    at = 0
                    while at < size and lower(texts.start(row)[at]) == lower(choices.start(choice)[at]):
                        at += 1
                    out[row] |= at == size
    return marks


def capture(pattern, StringArray lines not None, list groups not None):
    """Search each line. Return a column for each numbered group, empty where the line did not match."""
    spans = np.zeros((len(groups), lines.count, 2), np.int64)
    cdef int64_t[:, :, ::1] out = spans
    cdef Py_ssize_t row, slot
    cdef int64_t start, end
    search = pattern.search
    for row in range(lines.count):
        match = search(lines.data, lines.bounds[2 * row], lines.bounds[2 * row + 1])
        if match is not None:
            for slot in range(len(groups)):
                start, end = match.span(groups[slot])
                if start >= 0:
                    out[slot, row, 0], out[slot, row, 1] = start, end
    return [StringArray(lines.data, column) for column in spans]


cdef int collect(node, tuple routes, list found, Py_ssize_t most) except -1:
    """Add the values that the first fruitful route leads to. A route is a key, and the routes below it."""
    cdef PyObject* child
    cdef tuple route
    cdef Py_ssize_t before = len(found)
    if type(node) is list:
        for item in <list>node:
            if len(found) < most:
                collect(item, routes, found, most)
    elif routes:
        if type(node) is dict:
            for route in routes:
                child = PyDict_GetItem(node, route[0])
                if child:
                    collect(<object>child, <tuple>route[1], found, most)
                    if len(found) > before:
                        break
    elif type(node) is str:
        if node:
            found.append(node)
    elif type(node) is int and 0 <= node < 65536:  # ports and codes; C prints them much faster
        found.append(f"{<int>node}")
    elif node is not None and type(node) is not dict:
        found.append(str(node))
    return 0


def pluck(StringArray records not None, parse, list fields not None):
    """Parse JSON records, and follow the routes of each field. A row is made for each value of the first.

    Returns the columns, the record of each row, and the records that are not JSON objects.
    """
    cdef list columns = [[] for _ in fields], owners = [], broken = [], column
    cdef Py_ssize_t row, slot, before, after = 0
    for row in range(records.count):
        try:
            record = parse((<const char*>records.start(row))[:records.size(row)])
        except (ValueError, RecursionError):
            record = None
        if type(record) is not dict:
            broken.append(row)
            continue
        before = len(owners)
        for slot in range(len(fields)):
            column = <list>columns[slot]
            collect(record, <tuple>fields[slot], column, before + 1 if slot else PY_SSIZE_T_MAX)
            if len(column) == before:
                column.append("")
            if slot == 0:
                after = len(column)
            while len(column) < after:
                column.append(column[before])
        while len(owners) < after:
            owners.append(row)
    return [StringArray.of(column) for column in columns], np.array(owners, np.intp), broken


cdef struct Cursor:
    const uint8_t* at
    const uint8_t* end


cdef inline bint skip(Cursor* text, uint8_t byte) noexcept nogil:
    if text.at < text.end and lower(text.at[0]) == byte:
        text.at += 1
        return True
    return False


cdef inline double digits(Cursor* text, int most) noexcept nogil:
    cdef double value = 0
    while most and text.at < text.end and is_digit(text.at[0]):
        value = value * 10 + (text.at[0] - c"0")
        text.at += 1
        most -= 1
    return value


cdef inline double fraction(Cursor* text) noexcept nogil:
    cdef double value = 0, scale = 1
    if skip(text, c"."):
        while text.at < text.end and is_digit(text.at[0]):
            value, scale = value * 10 + (text.at[0] - c"0"), scale * 10
            text.at += 1
    return value / scale


cdef double epoch(Cursor text) noexcept nogil:
    """Read a leading count of seconds, milliseconds, microseconds or nanoseconds."""
    skip(&text, c"[")
    cdef double value = digits(&text, 19)
    value += fraction(&text)
    if skip(&text, c"e"):  # as Java prints it
        skip(&text, c"+")
        value *= pow(10, digits(&text, 2))
    while value > 1e11:
        value /= 1000
    return value if value >= 1e8 else NAN


cdef Py_ssize_t find_clock(Cursor text) noexcept nogil:
    """Return where the time of day starts. 0 means that there is none, or no date before it."""
    cdef Py_ssize_t at
    for at in range(1, min(text.end - text.at - 2, CLOCK_REACH)):
        if text.at[at] == c":" and is_digit(text.at[at - 1]) and is_digit(text.at[at + 1]):
            return at - (2 if at > 1 and is_digit(text.at[at - 2]) else 1)
    return 0


cdef double clock(Cursor text, bint* twelve_hour) noexcept nogil:
    """Read a time of day, with its AM, PM or zone offset, as seconds from midnight UTC."""
    cdef double hours = digits(&text, 2), minutes, seconds, sign
    skip(&text, c":")
    minutes = digits(&text, 2)
    skip(&text, c":")
    seconds = digits(&text, 2)
    seconds += fraction(&text)
    skip(&text, c" ")
    sign = -1 if skip(&text, c"+") else 1 if skip(&text, c"-") else 0
    cdef bint afternoon = skip(&text, c"p")
    twelve_hour[0] = (afternoon or skip(&text, c"a")) and skip(&text, c"m") and (
        text.at == text.end or skip(&text, c" ")
    )
    if twelve_hour[0]:
        hours = hours % 12 + 12 * afternoon
    elif sign:
        hours += sign * digits(&text, 2)
        skip(&text, c":")
        minutes += sign * digits(&text, 2)
    return 3600 * hours + 60 * minutes + seconds


def read_times(StringArray texts not None, midnight):
    """Return the time that each text starts with, as epoch seconds, or NaN.

    `midnight(date, twelve_hour)` reads what comes before the time of day, and is asked only when that changes.
    """
    times = np.empty(texts.count)
    cdef double[::1] out = times
    cdef Cursor text
    cdef const uint8_t* date = NULL
    cdef Py_ssize_t row, time_of_day, size = 0
    cdef bint twelve_hour = False
    cdef double day = NAN
    with nogil:
        for row in range(texts.count):
            text.at, text.end = texts.start(row), texts.start(row) + texts.size(row)
            out[row] = epoch(text)
            time_of_day = 0 if out[row] > 0 else find_clock(text)
            if time_of_day:
                out[row] = clock(Cursor(text.at + time_of_day, text.end), &twelve_hour)
                if time_of_day != size or memcmp(text.at, date, size):
                    date, size = text.at, time_of_day
                    with gil:
                        day = midnight((<const char*>date)[:size], twelve_hour)
                out[row] += day
    return times
