"""Parse a column of timestamps. The date part, which seldom changes, is left to `dates.DateParser`."""

cimport cython
from libc.math cimport NAN, isnan, pow
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcmp

from dga._util.strings cimport StringArray
from dga.readers.match cimport hex_value, is_digit, lower, starts_with

import numpy as np

from dga.readers.dates import MAX_YEAR, MIN_YEAR, ZONES

cdef enum:
    MAX_PREFIX = 256  # a time further into a line is not its timestamp
    MAX_SYSLOG_HEADER = 64  # from syslog's time to the message, and from there to the message's own time
    MIN_DATE_SIZE = 5
    MAX_DATE_SIZE = 48
    MAX_ZONES = 128

# A number counts as a time only from 2000 to 2099. No two units, and no date in digits, overlap there.
cdef double MIN_EPOCH = 946_684_800, MAX_EPOCH = 4_102_444_800
# An epoch field may also hold a small number, from a lab's clock that started at 0, or a time in the 1990s.
cdef double MAX_UPTIME = 1e8, START_OF_1990 = 631_152_000
cdef double FILETIME_START = -11_644_473_600  # 1601, from which Windows counts tenths of microseconds
cdef int FIRST_YEAR = MIN_YEAR, LAST_YEAR = MAX_YEAR

cdef uint64_t ZONE_KEYS[MAX_ZONES]  # an abbreviation's bytes in lower case
cdef double ZONE_OFFSETS[MAX_ZONES]
cdef int ZONE_COUNT = 0
for zone_hours, zone_names in ZONES.items():
    for zone_name in zone_names.lower().split():
        assert ZONE_COUNT < MAX_ZONES
        ZONE_KEYS[ZONE_COUNT] = int.from_bytes(zone_name.encode())
        ZONE_OFFSETS[ZONE_COUNT] = 3600 * zone_hours
        ZONE_COUNT += 1


cdef struct Cursor:
    const uint8_t* at
    const uint8_t* end


cdef struct Clock:  # a time of day, and what follows it
    int hours
    double seconds  # past the hour
    uint8_t half_day  # "a" for AM, "p" for PM, or 0
    int year  # or 0
    bint has_zone
    double offset  # seconds east of UTC; NaN for an ambiguous abbreviation
    Cursor zone  # its text


cdef struct Date:  # the latest call of `DateParser.parse`
    Cursor text
    int year
    double midnight
    bint has_year


cdef inline uint8_t peek(Cursor text, Py_ssize_t ahead) noexcept nogil:
    return text.at[ahead] if ahead < text.end - text.at else 0


cdef inline bint is_letter(uint8_t byte) noexcept nogil:
    return c"a" <= (byte | 32) <= c"z"


cdef inline bint skip(Cursor* text, uint8_t byte) noexcept nogil:
    if text.at < text.end and lower(text.at[0]) == byte:
        text.at += 1
        return True
    return False


cdef inline bint skip_word(Cursor* text, const char* word) noexcept nogil:
    if not starts_with(text.at, text.end, word):
        return False
    while word[0]:
        text.at, word = text.at + 1, word + 1
    return True


cdef inline bint ends_word(Cursor text) noexcept nogil:
    """Return whether a word ends here, and does not go on as a host name, a file name or an address does."""
    if peek(text, 0) in b".:-_/":
        return peek(text, 1) <= c" "
    return not is_letter(peek(text, 0)) and not is_digit(peek(text, 0))


cdef inline Py_ssize_t count_digits(Cursor text, Py_ssize_t ahead) noexcept nogil:
    cdef Py_ssize_t count = 0
    while is_digit(peek(text, ahead + count)):
        count += 1
    return count


cdef inline uint64_t parse_digits(Cursor* text, int max_digits) noexcept nogil:
    cdef uint64_t value = 0
    while max_digits and text.at < text.end and is_digit(text.at[0]):
        value = value * 10 + (text.at[0] - c"0")
        text.at += 1
        max_digits -= 1
    return value


cdef inline double parse_decimals(Cursor* text) noexcept nogil:
    """Parse the digits after a decimal point."""
    cdef const uint8_t* at = text.at
    cdef int64_t value = 0, scale = 1
    while at < text.end and is_digit(at[0]):
        if at - text.at < 18:
            value, scale = value * 10 + (at[0] - c"0"), scale * 10
        at += 1
    text.at = at
    return <double>value / scale


cdef inline double parse_fraction(Cursor* text) noexcept nogil:
    if peek(text[0], 0) not in b".," or not is_digit(peek(text[0], 1)):
        return 0
    cdef Cursor rest = Cursor(text.at + 1, text.end)
    cdef double value = parse_decimals(&rest)
    if text.at[0] == c"," and peek(rest, 0) in b".:" and is_digit(peek(rest, 1)):  # the next cell
        return 0
    text.at = rest.at
    return value


cdef inline double parse_number(Cursor* text) noexcept nogil:
    cdef double value = parse_digits(text, 19), sign
    value += parse_fraction(text)
    if skip(text, c"e"):  # as Java prints it
        sign = -1 if skip(text, c"-") else 1
        skip(text, c"+")
        value *= pow(10, sign * parse_digits(text, 2))
    return value


cdef double epoch_seconds(double value) noexcept nogil:
    """Return an epoch time in s, ms, us or ns, or a Windows FILETIME, as epoch seconds, or else NaN."""
    cdef double unit = 1
    while unit <= 1e9:
        if MIN_EPOCH * unit <= value < MAX_EPOCH * unit:
            return value / unit
        unit *= 1000
    value = value / 1e7 + FILETIME_START
    return value if MIN_EPOCH <= value < MAX_EPOCH else NAN


cdef inline bint parse_offset(Cursor* text, int min_digits, double* offset) noexcept nogil:
    """Parse +02:00, +0200 or +02, if the text starts with such an offset."""
    cdef Cursor rest = text[0]
    cdef int sign = 1 if skip(&rest, c"+") else -1 if skip(&rest, c"-") else 0
    cdef Py_ssize_t digits = count_digits(rest, 0) if sign else 0
    if not min_digits <= digits <= 4:
        return False
    cdef int hours = parse_digits(&rest, 2 - digits % 2)
    if is_digit(peek(rest, 1)):
        skip(&rest, c":")
    cdef int minutes = parse_digits(&rest, 2)
    if hours > 14 or minutes > 59 or (peek(rest, 0) in b".:" and is_digit(peek(rest, 1))):
        return False
    text.at, offset[0] = rest.at, sign * (3600 * hours + 60 * minutes)
    return True


cdef inline bint parse_abbreviation(Cursor* text, bint any_case, double* offset) noexcept nogil:
    """Parse CEST, Z or GMT+2, if the text starts with such a zone."""
    cdef Cursor rest = text[0]
    cdef uint64_t key = 0
    cdef int index
    while is_letter(peek(rest, 0)) and (any_case or rest.at[0] <= c"Z") and rest.at - text.at < 5:
        key, rest.at = key << 8 | lower(rest.at[0]), rest.at + 1
    for index in range(ZONE_COUNT if key else 0):
        if ZONE_KEYS[index] == key:
            if ZONE_OFFSETS[index] or not parse_offset(&rest, 1, offset):
                if not ends_word(rest):
                    return False
                offset[0] = ZONE_OFFSETS[index]
            text.at = rest.at
            return True
    return False


cdef inline void parse_zone(Cursor* text, bint in_line, Clock* clock) noexcept nogil:
    cdef Cursor rest = text[0]
    cdef bint is_apart = skip(&rest, c" ")
    cdef const uint8_t* start = rest.at
    if peek(rest, 0) in b"+-":
        clock.has_zone = parse_offset(&rest, 2, &clock.offset)
    else:  # in a line, a word in lower case is the host's name
        clock.has_zone = parse_abbreviation(&rest, not (in_line and is_apart), &clock.offset)
    if clock.has_zone:
        clock.zone, text.at = Cursor(start, rest.at), rest.at


cdef inline void parse_half_day(Cursor* text, Clock* clock) noexcept nogil:
    cdef Cursor rest = text[0]
    if not skip(&rest, c" ") and peek(rest, 0) > 127:  # a no-break space, narrow or not
        rest.at += 3 if peek(rest, 2) == 0xAF else 2 if peek(rest, 1) == 0xA0 else 0
    cdef uint8_t letter = lower(peek(rest, 0))
    if letter in b"ap":
        rest.at += 1
        if (skip(&rest, c"m") or skip_word(&rest, ".m.") or skip_word(&rest, ". m.")) and ends_word(rest):
            clock.half_day, text.at = letter, rest.at


cdef inline bint parse_clock(Cursor* text, bint has_colons, bint in_line, Clock* clock) noexcept nogil:
    """Parse a valid time of day, and any AM, PM, zone and year after it. Return whether there is one."""
    cdef Cursor rest
    cdef int minutes, seconds = 0
    clock[0] = Clock(parse_digits(text, 2), 0, 0, 0, False, 0, Cursor(NULL, NULL))
    text.at += has_colons
    if not is_digit(peek(text[0], 0)) or not is_digit(peek(text[0], 1)):
        return False
    minutes = parse_digits(text, 2)
    if not has_colons:
        seconds = parse_digits(text, 2)
        clock.seconds = parse_decimals(text)
    elif peek(text[0], 0) == c":" and is_digit(peek(text[0], 1)) and is_digit(peek(text[0], 2)):
        text.at += 1
        seconds = parse_digits(text, 2)
        if peek(text[0], 0) == c":" and count_digits(text[0], 1) == 3:  # milliseconds
            text.at += 1
            clock.seconds = parse_decimals(text)
    clock.seconds += 60 * minutes + seconds + parse_fraction(text)
    if clock.hours > 23 or minutes > 59 or seconds > 60:
        return False
    parse_half_day(text, clock)
    parse_zone(text, in_line, clock)
    if peek(text[0], 0) == c" " and count_digits(text[0], 1) == 4:
        rest = Cursor(text.at + 1, text.end)
        clock.year = parse_digits(&rest, 4)
        if not ends_word(rest) or (in_line and not FIRST_YEAR <= clock.year <= LAST_YEAR):
            clock.year = 0
        else:
            text.at = rest.at
            if not clock.has_zone:
                parse_zone(text, in_line, clock)
    return ends_time(text[0])


cdef inline bint ends_time(Cursor text) noexcept nogil:
    """Return whether a time may end here. If not, it is part of an IPv6 address, a MAC or a file's name."""
    cdef Py_ssize_t ahead = 1
    if peek(text, 0) != c":":
        return ends_word(text) and peek(text, 0) != c"+"
    while hex_value(peek(text, ahead)) >= 0:
        ahead += 1
    return peek(text, 1) != c":" and (ahead == 1 or is_letter(peek(text, ahead)))


cdef inline const uint8_t* find(Cursor text, uint8_t byte, Py_ssize_t limit) noexcept nogil:
    return <const uint8_t*>memchr(text.at, byte, max(min(text.end - text.at, limit), 0))


cdef inline Cursor date_before(const uint8_t* start, const uint8_t* clock, Cursor last) noexcept nogil:
    """Return the text between a time of day and the prefix of its line, which may differ in each line."""
    if clock - start == last.end - last.at and not memcmp(start, last.at, clock - start):
        return last  # the same date as before, and no prefix
    cdef const uint8_t* at = clock - 1
    while at > start and clock - at < MAX_DATE_SIZE and (at - 1)[0] not in b">|[:\t":
        at -= 1
    return Cursor(at, clock)


@cython.final
cdef class TimeScanner:
    """Finds the times in the cells or lines of one column. Each method returns epoch seconds, or NaN."""

    cdef object date_parser
    cdef bint in_lines
    cdef Date[2] dates  # a line's first date, and that of the message inside it
    cdef Cursor doubtful_zone
    cdef Cursor rest  # what follows the latest time
    cdef bint has_year  # whether that time states its year

    def __cinit__(self, date_parser, bint in_lines):
        self.date_parser, self.in_lines = date_parser, in_lines

    cdef double scan(self, Cursor text) except? -1 nogil:
        cdef double inner, time = NAN if is_letter(peek(text, 0)) else self.leading_number(text, self.dates)
        if not isnan(time):
            return time
        time = self.date_and_clock(text, MAX_PREFIX, self.dates)
        if isnan(time):
            return self.number_after_prefix(text) if self.in_lines else self.date_alone(text)
        if self.has_year or not self.in_lines:
            return time
        inner = self.message_time(self.rest)
        return time if isnan(inner) else inner

    cdef double leading_number(self, Cursor text, Date* date) except? -1 nogil:
        """Read an epoch time, or a time in ISO 8601's basic format, with or without its T."""
        cdef Clock clock
        cdef double time
        while peek(text, 0) in b" \t\"'[\\":
            text.at += 1
        cdef bint is_dotnet = skip_word(&text, "/date(")
        cdef Py_ssize_t digits = count_digits(text, 0)
        cdef Cursor day = Cursor(text.at, text.at + min(digits, 8))
        if digits in (12, 14, 17) and text.at[0] != c"9":
            text.at += 8
        elif digits == 8 and peek(text, 8) in b"Tt _-" and count_digits(text, 9) in (4, 6):
            text.at += 9
        elif digits > 8 or (digits == 1 and peek(text, 1) in b".,eE"):
            time = epoch_seconds(parse_number(&text))
            return time if is_dotnet or ends_word(text) else NAN  # .NET's offset does not move the time
        else:
            return NAN
        if not parse_clock(&text, False, self.in_lines, &clock):
            return NAN
        return self.moment(day, &clock, text, date)

    cdef double number_after_prefix(self, Cursor text) except? -1 nogil:
        """Read a number after prefixes such as "file:", "name-1  | " and "12 <13>", and nowhere else."""
        cdef double time = NAN
        cdef const uint8_t* limit = text.at + min(text.end - text.at, MAX_PREFIX)
        while text.at < limit and isnan(time):
            if skip(&text, c" "):
                if peek(text, 0) not in b" |<":
                    break
            elif skip(&text, c"|") or skip(&text, c">") or (skip(&text, c":") and peek(text, 0) != c" "):
                time = self.leading_number(text, self.dates)
            else:
                text.at += text.at < limit and text.at[0] != c" "
        return time

    cdef double date_and_clock(self, Cursor text, Py_ssize_t limit, Date* date) except? -1 nogil:
        """Read the first valid time of day that has a date just before it."""
        cdef Clock clock
        cdef Cursor rest, day
        cdef double time = NAN
        cdef const uint8_t* hours
        cdef const uint8_t* colon = find(text, c":", limit)
        while colon:
            hours = colon
            while hours > text.at and is_digit((hours - 1)[0]) and colon - hours < 3:
                hours -= 1
            if 0 < colon - hours < 3 and hours - text.at >= MIN_DATE_SIZE and (hours - 1)[0] != c".":
                rest, day = Cursor(hours, text.end), date_before(text.at, hours, date.text)
                if day.end - day.at >= MIN_DATE_SIZE and parse_clock(&rest, True, self.in_lines, &clock):
                    time = self.moment(day, &clock, rest, date)
                    if not isnan(time):
                        break
            colon = find(Cursor(colon + 1, text.end), c":", limit - (colon + 1 - text.at))
        return time

    cdef double date_alone(self, Cursor text) except? -1 nogil:
        cdef Cursor number = text
        parse_number(&number)
        if number.at == text.end and count_digits(text, 0) != 8:
            return NAN
        if not MIN_DATE_SIZE <= text.end - text.at <= MAX_DATE_SIZE or find(text, c":", MAX_DATE_SIZE):
            return NAN
        self.read_date(text, False, 0, self.dates)
        return self.dates[0].midnight if self.dates[0].has_year else NAN

    cdef double message_time(self, Cursor text) except? -1 nogil:
        """Read the time of the message that follows syslog's time, if it has the year that syslog lacks."""
        cdef const uint8_t* colon = find(text, c":", MAX_SYSLOG_HEADER)
        if not colon:
            return NAN
        if starts_with(colon, text.end, ": "):
            text.at = colon + 2
            if peek(text, 0) == c"[" and count_digits(text, 1) > 8:
                return self.leading_number(text, self.dates + 1)
            if not is_digit(peek(text, 0)) and not c"A" <= peek(text, 0) <= c"[":
                return NAN
        cdef double time = self.date_and_clock(text, MAX_SYSLOG_HEADER, self.dates + 1)
        return time if self.has_year else NAN

    cdef inline int read_date(self, Cursor text, bint twelve_hour, int year, Date* date) except -1 nogil:
        cdef Py_ssize_t size = text.end - text.at
        if size == date.text.end - date.text.at and (date.has_year or year == date.year):
            if text.at == date.text.at or not memcmp(text.at, date.text.at, size):
                return 0
        date.text, date.year = text, year
        with gil:
            date.midnight, date.has_year = self.date_parser.parse(
                (<const char*>text.at)[:size], twelve_hour, year, self.in_lines
            )
        return 0

    cdef inline double moment(self, Cursor day, Clock* clock, Cursor rest, Date* date) except? -1 nogil:
        """Join a date's text and a time of day. `rest` is what follows them."""
        self.read_date(day, clock.half_day != 0, clock.year, date)
        if isnan(date.midnight):
            return NAN
        self.rest, self.has_year = rest, date.has_year or clock.year
        if clock.half_day and (self.has_year or not self.in_lines):  # or else it is a host's name in syslog
            if clock.hours > 12 and clock.half_day == c"a":
                return NAN
            clock.hours = clock.hours % 12 + 12 * (clock.half_day == c"p")
        if (day.end - 1)[0] == c"=":  # FortiGate: date=2024-05-01 time=10:00:00 ... tz="+0200"
            while rest.at < rest.end and not skip_word(&rest, " tz="):
                rest.at += 1
            skip(&rest, c'"')
            parse_zone(&rest, False, clock)
        elif not self.in_lines and not clock.has_zone:
            while peek(rest, 0) in b" \t\r\"']":
                rest.at += 1
            if rest.at < rest.end:
                clock.zone, clock.offset = rest, NAN
        if isnan(clock.offset):
            clock.offset = 0
            if not self.doubtful_zone.at:
                self.doubtful_zone = clock.zone
        return date.midnight + 3600 * clock.hours + clock.seconds - clock.offset


def parse_seconds(StringArray strings not None):
    """Return each number that an epoch field may hold for a time before 2000, and NaN for other strings."""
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
                if text.at == text.end and (value < MAX_UPTIME or START_OF_1990 <= value < MIN_EPOCH):
                    out[row] = value
    return times


def parse_timestamps(StringArray strings not None, date_parser, bint in_lines):
    """Return the time in each string, as epoch seconds, or NaN.

    `in_lines` says that the strings are a log's whole lines, in which other text stands around the time.
    """
    times = np.empty(strings.count)
    cdef double[::1] out = times
    cdef TimeScanner scanner = TimeScanner(date_parser, in_lines)
    cdef Py_ssize_t row
    with nogil:
        for row in range(strings.count):
            out[row] = scanner.scan(Cursor(strings.start(row), strings.start(row) + strings.size(row)))
    cdef Cursor zone = scanner.doubtful_zone
    if zone.at:
        date_parser.warn_of_zone((<const char*>zone.at)[:zone.end - zone.at].decode("utf-8", "replace"))
    return times
