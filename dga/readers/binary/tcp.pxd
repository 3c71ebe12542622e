cimport cython

from dga.readers.binary.collector cimport Collector, Metadata
from dga.readers.binary.flows cimport FlowTable, Payload


@cython.final
cdef class TcpStreams:
    cdef FlowTable table
    cdef Collector collector

    cdef bint add(self, const Metadata* packet, Payload segment) except -1
