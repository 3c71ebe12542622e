cimport cython
from libc.stdint cimport int64_t, uint8_t

from dga.readers.binary.collector cimport Metadata


cdef struct Payload:
    const uint8_t* data
    Py_ssize_t captured  # bytes at `data`
    Py_ssize_t size  # bytes that were sent, never fewer


cdef inline Payload after(Payload payload, Py_ssize_t count) noexcept nogil:
    """Return a payload without its first bytes. It is empty if it has too few."""
    cdef Py_ssize_t skipped = min(count, payload.captured)
    return Payload(payload.data + skipped, payload.captured - skipped, max(payload.size - count, 0))


cdef inline Payload first(Payload payload, Py_ssize_t size) noexcept nogil:
    """Return as much of a payload as a header says was sent."""
    return Payload(payload.data, min(payload.captured, size), size)


cdef class Flow:
    cdef Metadata metadata  # of the latest packet
    cdef int64_t position  # the offset of the next byte in order
    cdef bytes unread  # bytes in order that a subclass still needs
    cdef list waiting  # a heap of the pieces after a gap
    cdef Py_ssize_t waiting_size
    cdef double gap_time

    cdef int add(self, const Metadata* metadata, int64_t offset, Payload piece) except -1
    cdef int advance(self, int64_t offset, Payload piece) except -1
    cdef int release(self, bint skips_gap) except -1
    cdef int consume(self, Payload piece) except -1
    cdef int note_gap(self) except -1
    cdef int finish(self) except -1


@cython.final
cdef class FlowTable:
    cdef dict recent, older
    cdef Py_ssize_t recent_size
    cdef double timeout, deadline

    cdef Flow pop(self, bytes key)
    cdef int put(self, bytes key, Flow flow) except -1
    cdef int rotate(self) except -1
    cdef int expire(self, double time) except -1
    cdef int finish(self) except -1
