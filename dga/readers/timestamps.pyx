"""Parse a column of timestamps. The date part, which seldom changes, is left to `dates.DateParser`."""

from libc.math cimport NAN, pow
from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from dga._util.strings cimport StringArray
from dga.readers.match cimport is_digit, lower

import numpy as np

cdef enum:
    MAX_TIME_OFFSET = 48  # a time of day further into a line is not its timestamp


cdef struct Cursor:
    const uint8_t* at
    const uint8_t* end


cdef inline bint skip(Cursor* text, uint8_t byte) noexcept nogil:
    if text.at < text.end and lower(text.at[0]) == byte:
        text.at += 1
        return True
    return False


cdef inline double parse_digits(Cursor* text, int max_digits) noexcept nogil:
    cdef double value = 0
    while max_digits and text.at < text.end and is_digit(text.at[0]):
        value = value * 10 + (text.at[0] - c"0")
        text.at += 1
        max_digits -= 1
    return value


cdef inline double parse_fraction(Cursor* text) noexcept nogil:
    cdef double value = 0, scale = 1
    if skip(text, c"."):
        while text.at < text.end and is_digit(text.at[0]):
            value, scale = value * 10 + (text.at[0] - c"0"), scale * 10
            text.at += 1
    return value / scale


cdef inline double parse_number(Cursor* text) noexcept nogil:
    cdef double value = parse_digits(text, 19), sign
    value += parse_fraction(text)
    if skip(text, c"e"):  # as Java prints it
        sign = -1 if skip(text, c"-") else 1
        skip(text, c"+")
        value *= pow(10, sign * parse_digits(text, 2))
    return value


cdef double parse_epoch(Cursor text) noexcept nogil:
    """Return a leading epoch time in seconds, or NaN. It may be written in s, ms, us or ns."""
    skip(&text, c"[")
    cdef double value = parse_number(&text)
    while value > 1e11:
        value /= 1000
    return value if value >= 1e8 else NAN


cdef Py_ssize_t find_time_of_day(Cursor text) noexcept nogil:
    """Return where the time of day starts. 0 means that there is none, or no date before it."""
    cdef Py_ssize_t at
    for at in range(1, min(text.end - text.at - 2, MAX_TIME_OFFSET)):
        if text.at[at] == c":" and is_digit(text.at[at - 1]) and is_digit(text.at[at + 1]):
            return at - (2 if at > 1 and is_digit(text.at[at - 2]) else 1)
    return 0


cdef double parse_time_of_day(Cursor text, bint* twelve_hour) noexcept nogil:
    """Parse a time of day, with its AM, PM or zone offset, as seconds from midnight UTC."""
    cdef double hours = parse_digits(&text, 2), minutes, seconds, sign
    skip(&text, c":")
    minutes = parse_digits(&text, 2)
    skip(&text, c":")
    seconds = parse_digits(&text, 2)
    seconds += parse_fraction(&text)
    skip(&text, c" ")
    sign = -1 if skip(&text, c"+") else 1 if skip(&text, c"-") else 0
    cdef bint afternoon = skip(&text, c"p")
    twelve_hour[0] = (afternoon or skip(&text, c"a")) and skip(&text, c"m") and (
        text.at == text.end or skip(&text, c" ")
    )
    if twelve_hour[0]:
        hours = hours % 12 + 12 * afternoon
    elif sign:
        hours += sign * parse_digits(&text, 2)
        skip(&text, c":")
        minutes += sign * parse_digits(&text, 2)
    return 3600 * hours + 60 * minutes + seconds


def parse_seconds(StringArray strings not None):
    """Return each string that is a number, however small, as epoch seconds, and NaN for the others."""
    times = np.full(strings.count, np.nan)
    cdef double[::1] out = times
    cdef Cursor text
    cdef Py_ssize_t row
    cdef double value
    with nogil:
        for row in range(strings.count):
            text.at, text.end = strings.start(row), strings.start(row) + strings.size(row)
            if text.at < text.end and is_digit(text.at[0]):
                value = parse_number(&text)
                if text.at == text.end:
                    out[row] = value
    return times


def parse_timestamps(StringArray strings not None, parse_date):
    """Return the time that each string starts with, as epoch seconds, or NaN.

    `parse_date(date, twelve_hour)` returns midnight UTC for the text before the time of day. It is called
    only when that text changes.
    """
    times = np.empty(strings.count)
    cdef double[::1] out = times
    cdef Cursor text
    cdef const uint8_t* date = NULL
    cdef Py_ssize_t row, time_offset, size = 0
    cdef bint twelve_hour = False
    cdef double midnight = NAN
    with nogil:
        for row in range(strings.count):
            text.at, text.end = strings.start(row), strings.start(row) + strings.size(row)
            out[row] = parse_epoch(text)
            time_offset = 0 if out[row] > 0 else find_time_of_day(text)
            if time_offset:
                out[row] = parse_time_of_day(Cursor(text.at + time_offset, text.end), &twelve_hour)
                if time_offset != size or memcmp(text.at, date, size):
                    date, size = text.at, time_offset
                    with gil:
                        midnight = parse_date((<const char*>date)[:size], twelve_hour)
                out[row] += midnight
    return times
