"""Parse DNS messages in wire format (RFC 1035, section 4)."""

from libc.stdint cimport int64_t, uint8_t, uint16_t

from dga._util.strings cimport StringArray
from dga.readers.binary.buffer cimport Buffer
from dga.readers.binary.ip_addresses cimport (
    MAX_ADDRESS_TEXT, Address, is_loopback, is_unspecified, set_address, write_address
)
from dga.readers.binary.wire cimport read16

from collections import namedtuple

import numpy as np

from dga.readers.batch import Outcome

cpdef enum Kind:
    QUESTION
    REPLY
    NO_QUESTION
    OTHER_OPCODE
    MALFORMED

cdef enum:
    HEADER_SIZE = 12
    RECORD_HEADER_SIZE = 10  # after the owner's name
    MAX_LABEL_SIZE = 63
    MAX_NAME_SIZE = 255
    MAX_ADDRESSES = 8
    # In the header's third byte.
    QR = 0x80
    OPCODE = 0x78
    TC = 0x02
    RCODE_NXDOMAIN = 3
    TYPE_A = 1
    TYPE_AAAA = 28
    TYPE_OPT = 41
    OPTION_EXTENDED_ERROR = 15

cdef uint8_t UNKNOWN = Outcome.UNKNOWN, RESOLVED = Outcome.RESOLVED
cdef uint8_t NXDOMAIN = Outcome.NXDOMAIN, OTHER = Outcome.OTHER

cdef uint8_t[256] TEXT_SIZES  # of each byte of a label, as BIND writes it: a, \. or \032
for byte in range(256):
    TEXT_SIZES[byte] = 4 if not 32 < byte < 127 else 2 if chr(byte) in '"().;\\@$' else 1

Questions = namedtuple("Questions", "kinds names query_types ids")
Replies = namedtuple("Replies", "outcomes answers is_damaged")


def parse_questions(StringArray messages not None):
    """Return each message's `Kind` and id, and the name and type of its first question."""
    kinds, spans = np.empty(messages.count, np.uint8), np.empty((messages.count, 2), np.int64)
    query_types, ids = np.zeros(messages.count, np.uint16), np.zeros(messages.count, np.uint16)
    cdef uint8_t[::1] kind = kinds
    cdef int64_t[:, ::1] span = spans
    cdef uint16_t[::1] query_type = query_types, id = ids
    cdef Buffer names = Buffer()
    cdef const uint8_t* message
    cdef Py_ssize_t row, end
    for row in range(messages.count):
        message, span[row, 0] = messages.start(row), names.size
        if messages.size(row) < HEADER_SIZE:
            kind[row] = MALFORMED
        elif message[2] & OPCODE:
            kind[row] = OTHER_OPCODE
        elif not read16(message + 4):
            kind[row] = NO_QUESTION
        else:
            end = append_question_name(message, messages.size(row), names)
            kind[row] = MALFORMED if not end else REPLY if message[2] & QR else QUESTION
            id[row] = read16(message)
            if end and end + 2 <= messages.size(row):
                query_type[row] = read16(message + end)
        span[row, 1] = names.size
    return Questions(kinds, StringArray(names.take(), spans), query_types, ids)


cdef Py_ssize_t append_question_name(const uint8_t* message, Py_ssize_t size, Buffer names) except -1:
    """Append the first name, and return the offset after it, or 0 if it is malformed.

    It cannot be compressed, as no name comes before it.
    """
    cdef uint8_t* start = names.reserve(4 * MAX_NAME_SIZE)
    cdef uint8_t* out = start
    cdef Py_ssize_t at = HEADER_SIZE, label_end, limit = min(size, HEADER_SIZE + MAX_NAME_SIZE)
    cdef uint8_t byte
    while at < limit and message[at]:
        label_end = at + 1 + message[at]
        if message[at] > MAX_LABEL_SIZE or label_end >= limit:
            return 0
        for byte in message[at + 1 : label_end]:
            if TEXT_SIZES[byte] == 1:
                out[0] = byte
                out += 1
            else:
                out += write_escape(byte, out)
        out[0] = c"."
        out, at = out + 1, label_end
    if at == limit:
        return 0
    out[0] = c"."  # kept only for the root
    names.size += max(out - start - 1, 1)
    return at + 1


cdef Py_ssize_t write_escape(uint8_t byte, uint8_t* out) noexcept:
    out[0], out[1] = c"\\", byte
    if TEXT_SIZES[byte] == 4:
        out[1], out[2], out[3] = c"0" + byte // 100, c"0" + byte // 10 % 10, c"0" + byte % 10
    return TEXT_SIZES[byte]


cdef struct RecordSummary:
    int addresses
    bint is_blocked
    bint has_all_answers


def parse_replies(StringArray messages not None):
    """Return each reply's `Outcome` and addresses. Any other message has neither."""
    outcomes, is_damaged = np.full(messages.count, UNKNOWN, np.uint8), np.zeros(messages.count, np.bool_)
    spans = np.empty((messages.count, 2), np.int64)
    cdef uint8_t[::1] outcome = outcomes, damaged = is_damaged.view(np.uint8)
    cdef int64_t[:, ::1] span = spans
    cdef Buffer answers = Buffer()
    cdef const uint8_t* message
    cdef RecordSummary records
    cdef Py_ssize_t row
    for row in range(messages.count):
        message, span[row, 0] = messages.start(row), answers.size
        if messages.size(row) >= HEADER_SIZE and message[2] & (QR | TC) == QR:
            records = RecordSummary(0, False, False)
            read_records(message, messages.size(row), &records, answers)
            outcome[row] = outcome_of(message, &records)
            damaged[row] = outcome[row] == UNKNOWN
        span[row, 1] = answers.size
    return Replies(outcomes, StringArray(answers.take(), spans), is_damaged)


cdef uint8_t outcome_of(const uint8_t* message, const RecordSummary* records) noexcept:
    cdef int rcode = message[3] & 15
    if records.is_blocked:
        return OTHER
    if rcode or not read16(message + 6):
        return NXDOMAIN if rcode == RCODE_NXDOMAIN else OTHER
    return RESOLVED if records.addresses or records.has_all_answers else UNKNOWN


cdef int read_records(
    const uint8_t* message, Py_ssize_t size, RecordSummary* records, Buffer answers
) except -1:
    """Summarise the records as far as they are whole, and append the answers' addresses."""
    cdef int index, record_type, answer_count = read16(message + 6)
    cdef Py_ssize_t data_size, at = HEADER_SIZE
    for index in range(read16(message + 4)):
        at = skip_name(message, size, at) + 4
        if at > size:
            return 0
    for index in range(answer_count + read16(message + 8) + read16(message + 10)):
        at = skip_name(message, size, at) + RECORD_HEADER_SIZE
        if at > size:
            break
        record_type, data_size = read16(message + at - RECORD_HEADER_SIZE), read16(message + at - 2)
        if at + data_size > size:
            break
        if record_type == TYPE_OPT:
            records.is_blocked |= reports_blocking(message + at, data_size)
        elif index < answer_count and records.addresses < MAX_ADDRESSES:
            if (record_type == TYPE_A and data_size == 4) or (record_type == TYPE_AAAA and data_size == 16):
                append_address(message + at, data_size, records, answers)
        records.has_all_answers = index + 1 >= answer_count
        at += data_size
    return 0


cdef Py_ssize_t skip_name(const uint8_t* message, Py_ssize_t size, Py_ssize_t at) noexcept:
    """Return the offset after a name's empty label or pointer, or `size` if it is malformed."""
    while at < size and 0 < message[at] <= MAX_LABEL_SIZE:
        at += message[at] + 1
    if at >= size or 0 < message[at] < 0xC0:
        return size
    return at + (2 if message[at] else 1)


cdef int append_address(
    const uint8_t* octets, Py_ssize_t size, RecordSummary* records, Buffer answers
) except -1:
    cdef Address address
    set_address(&address, octets, size)
    if records.addresses:
        answers.append(b",", 1)
    else:
        records.is_blocked |= is_unspecified(&address) or is_loopback(&address)
    size = write_address(&address, answers.reserve(MAX_ADDRESS_TEXT))
    answers.size += size
    records.addresses += 1
    return 0


cdef bint reports_blocking(const uint8_t* options, Py_ssize_t size) noexcept:
    """Return whether EDNS options hold the extended error Forged Answer, Blocked, Censored or Filtered."""
    cdef Py_ssize_t at = 0
    while at + 6 <= size:
        if read16(options + at) == OPTION_EXTENDED_ERROR and read16(options + at + 2) >= 2:
            if read16(options + at + 4) in (4, 15, 16, 17):  # RFC 8914
                return True
        at += 4 + read16(options + at + 2)
    return False
