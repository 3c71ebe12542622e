cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t

from dga.readers.binary.buffer cimport Buffer
from dga.readers.binary.ip_addresses cimport Address


cdef struct Metadata:  # the same layout as METADATA in collector.pyx
    Address client
    Address server
    double time
    int64_t number  # of the packet or frame, from 1
    uint16_t client_port
    uint16_t server_port
    uint8_t is_cut  # the end of the message was not captured
    uint8_t is_blocked
    uint8_t is_upstream  # between a resolver and the servers that it asks


@cython.final
cdef class Collector:
    cdef Buffer messages, spans, metadata
    cdef readonly object skipped
    cdef readonly str unit

    cdef int add(self, const Metadata* metadata, const uint8_t* message, Py_ssize_t size) except -1
    cdef int add_from_packet(self, const Metadata* packet, const uint8_t* message, Py_ssize_t size) except -1
