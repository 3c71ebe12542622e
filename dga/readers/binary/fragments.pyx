"""Reassemble fragmented IPv4 and IPv6 datagrams."""

cimport cython

from dga.readers.binary.ip_addresses cimport Address, is_ipv4

cdef enum:
    TIMEOUT_SECONDS = 30
    MAX_DATAGRAM_SIZE = 65535


cdef struct Key:
    Address source
    Address destination
    uint32_t id
    uint32_t protocol


@cython.final
cdef class Datagram(Flow):
    """Keeps the bytes before the first gap. A filter such as "port 53" captures only the first fragment."""

    cdef int consume(self, Payload piece) except -1:
        if not self.is_cut:
            self.unread += piece.data[:piece.captured]
            self.is_cut = piece.captured < piece.size
        return 0

    cdef int note_gap(self) except -1:
        self.is_cut = True
        return 0

    cdef int finish(self) except -1:
        self.finished.append(self)
        return 0

    cdef Payload payload(self):
        return Payload(self.unread, len(self.unread), max(self.size, len(self.unread)))


@cython.final
cdef class Fragments:
    def __cinit__(self):
        self.table, self.finished = FlowTable(TIMEOUT_SECONDS), []

    cdef int add(
        self, const Metadata* packet, int protocol, uint32_t id, int offset, bint is_last, Payload fragment
    ) except -1:
        # In IPv6, only the first fragment's protocol counts.
        cdef Key fields = Key(packet.client, packet.server, id, protocol if is_ipv4(&packet.client) else 0)
        cdef bytes key = (<char*>&fields)[:sizeof(Key)]
        cdef Datagram datagram = self.table.pop(key)
        if datagram is None:
            datagram = Datagram()
            datagram.finished = self.finished
        if not offset:
            datagram.protocol = protocol
        if is_last:
            datagram.size = offset + fragment.size
        datagram.add(packet, offset, fragment)
        if datagram.position >= (datagram.size or MAX_DATAGRAM_SIZE):
            return datagram.finish()
        return self.table.put(key, datagram)
