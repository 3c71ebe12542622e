"""Pair questions with their replies, in fixed memory."""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

from dga._util.prefetch cimport prefetch
from dga._util.strings cimport StringArray
from dga.readers.binary.collector cimport Metadata

import numpy as np

from dga.readers.binary.messages import Kind

cdef enum:
    BUCKET_BITS = 15
    BUCKET_SIZE = 8  # one cache line
    # The low bits of an entry. The rest is the look-up's fingerprint.
    QUESTION_SEEN = 1
    ONLY_REPLY_SEEN = 2


cdef inline uint64_t mix(uint64_t state, const uint8_t* word, uint64_t case_bits) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, word, 8)
    state = (state ^ (value | case_bits)) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 32


cdef uint64_t fingerprint(
    const Metadata* metadata, uint64_t id, uint64_t query_type, const uint8_t* name, Py_ssize_t size
) noexcept nogil:
    """Hash what a reply shares with its question. The name's letter case may differ."""
    cdef uint64_t case_bits = 0x2020202020202020ULL, short_name = 0
    cdef uint64_t state = (id << 32 | query_type << 16 | metadata.client_port) * 0xBF58476D1CE4E5B9ULL
    cdef Py_ssize_t at
    state = mix(mix(state, metadata.client.octets, 0), metadata.client.octets + 8, 0)
    if size < 8:
        memcpy(&short_name, name, size)
        return mix(state, <const uint8_t*>&short_name, case_bits) << 2
    for at in range(0, size - 8, 8):
        state = mix(state, name + at, case_bits)
    return mix(state, name + size - 8, case_bits) << 2


cdef bint pair(uint64_t* bucket, uint64_t key, bint is_reply) noexcept nogil:
    """Record a message, and return whether the other half of its look-up came before it."""
    cdef int slot
    for slot in range(BUCKET_SIZE):
        if bucket[slot] == key | QUESTION_SEEN:
            return is_reply
        if bucket[slot] == key | ONLY_REPLY_SEEN:
            if not is_reply:
                bucket[slot] = key | QUESTION_SEEN
            return not is_reply
    for slot in range(BUCKET_SIZE - 1, 0, -1):  # the oldest entry is dropped
        bucket[slot] = bucket[slot - 1]
    bucket[0] = key | (ONLY_REPLY_SEEN if is_reply else QUESTION_SEEN)
    return False


@cython.final
cdef class Pairing:
    """Remembers the last 100,000 look-ups or so, by client, port, id, name and type."""

    cdef uint64_t[:, ::1] buckets

    def __cinit__(self):
        self.buckets = np.zeros((1 << BUCKET_BITS, BUCKET_SIZE), np.uint64)

    def follows_its_pair(self, questions, metadata):
        """Return which messages are a reply to an earlier question, or the question of an earlier reply.

        A server with several threads may log the two in either order.
        """
        cdef StringArray names = questions.names
        cdef const uint8_t[::1] is_reply = (questions.kinds == Kind.REPLY.value).view(np.uint8)
        cdef const uint16_t[::1] ids = questions.ids, query_types = questions.query_types
        cdef const uint8_t[::1] raw = metadata.view(np.uint8)
        if len(raw) != names.count * sizeof(Metadata):
            raise ValueError("the columns differ in length")
        cdef const Metadata* rows = <const Metadata*>&raw[0]
        paired = np.zeros(names.count, np.bool_)
        cdef uint8_t[::1] out = paired.view(np.uint8)
        cdef uint64_t[::1] keys = np.empty(names.count, np.uint64)
        cdef Py_ssize_t row
        with nogil:
            for row in range(names.count):
                keys[row] = fingerprint(
                    rows + row, ids[row], query_types[row], names.start(row), names.size(row)
                )
                prefetch(self.bucket(keys[row]))
            for row in range(names.count):
                if names.size(row):
                    out[row] = pair(self.bucket(keys[row]), keys[row], is_reply[row])
        return paired

    cdef inline uint64_t* bucket(self, uint64_t key) noexcept nogil:
        return &self.buckets[key >> (64 - BUCKET_BITS), 0]
