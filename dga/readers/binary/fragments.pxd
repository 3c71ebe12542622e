cimport cython
from libc.stdint cimport int64_t, uint32_t

from dga.readers.binary.collector cimport Metadata
from dga.readers.binary.flows cimport Flow, FlowTable, Payload


@cython.final
cdef class Datagram(Flow):
    cdef list finished
    cdef int protocol
    cdef int64_t size  # 0 until the last fragment is seen
    cdef bint is_cut

    cdef Payload payload(self)


@cython.final
cdef class Fragments:
    cdef FlowTable table
    cdef list finished  # the datagrams that are whole or given up, for the caller to take

    cdef int add(
        self, const Metadata* packet, int protocol, uint32_t id, int offset, bint is_last, Payload fragment
    ) except -1
