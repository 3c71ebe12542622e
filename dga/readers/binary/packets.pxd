cimport cython
from libc.stdint cimport int64_t

from dga.readers.binary.collector cimport Collector, Metadata
from dga.readers.binary.flows cimport Payload
from dga.readers.binary.fragments cimport Fragments
from dga.readers.binary.tcp cimport TcpStreams


cdef enum Content:
    DNS  # or a fragment, which is counted with its datagram
    OTHER
    ENCRYPTED_DNS
    OTHER_PORT
    UNKNOWN_LINK
    CONTENTS


@cython.final
cdef class PacketDecoder:
    cdef Collector collector
    cdef Fragments fragments
    cdef TcpStreams streams
    cdef Metadata packet  # its source is the client
    cdef int layers  # decoded so far in this packet
    cdef int64_t[<int>CONTENTS] counts

    cdef Content decode(self, int64_t number, double time, int link_type, Payload frame) except CONTENTS
    cdef int decode_datagrams(self) except -1
    cdef int report_counts(self) except -1
    cdef int finish(self) except -1
    cdef Content link(self, int link_type, Payload frame) except CONTENTS
    cdef Content network(self, int ether_type, Payload data) except CONTENTS
    cdef Content ip(self, Payload data) except CONTENTS
    cdef Content transport(self, int protocol, Payload data) except CONTENTS
    cdef Content gre(self, Payload data) except CONTENTS
    cdef Content udp(self, Payload data) except CONTENTS
