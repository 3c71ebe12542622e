cimport cython
from libc.stdint cimport uint8_t, uint64_t

from dga._util.hashset cimport HashSet

cdef enum:
    MAX_LABEL = 63
    MAX_NAME = 253
    MAX_LABELS = 128

cdef enum Status:  # in the order of REASONS
    SCORED  # it has a registrable label, for the model to score
    ESTABLISHED
    ALLOWED
    FIRST_SKIPPED
    IP_ADDRESS = FIRST_SKIPPED
    SPECIAL_USE
    BARE_SUFFIX
    SINGLE_LABEL
    FIRST_INVALID
    EMPTY = FIRST_INVALID
    EMPTY_LABEL
    LONG_LABEL
    LONG_NAME
    BAD_CHARACTER
    BAD_UNICODE
    NUMERIC_SUFFIX
    STATUS_COUNT

cdef struct Name:
    uint8_t host[MAX_NAME + 3]  # lower-case ASCII
    int size  # of `host`
    int labels  # how many
    # Both arrays index labels from the right: the top-level domain is label 0.
    uint8_t starts[MAX_LABELS]  # where each label starts in `host`
    uint64_t zones[MAX_LABELS]  # fingerprint of the name from that label on
    int registrable  # index of the label left of the public suffix


cdef inline const uint8_t* label_of(const Name* name) noexcept nogil:
    return &name.host[name.starts[name.registrable]]


cdef inline int label_size(const Name* name) noexcept nogil:
    return name.starts[name.registrable - 1] - name.starts[name.registrable] - 1


@cython.final
cdef class NameParser:
    cdef readonly object rules
    cdef HashSet table

    cdef Status parse(self, const uint8_t* text, Py_ssize_t size, Name* name) noexcept nogil
    cdef Status read(self, const uint8_t* text, Py_ssize_t size, Name* name) noexcept nogil
    cdef Status find_suffix(self, Name* name) noexcept nogil
