"""Reassemble TCP streams, and split them into DNS messages, each of which follows its size."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from dga.readers.binary.flows cimport Flow, after
from dga.readers.binary.ip_addresses cimport Address
from dga.readers.binary.wire cimport read16, read32

cdef enum:
    TIMEOUT_SECONDS = 120
    MAX_WINDOW = 1 << 24  # a segment further from the stream's position is of a new connection
    SYN = 2
    RST = 4
    START_SIZE = 14  # a message's size and header
    MAX_OPCODE = 6


cdef struct Key:
    Address source
    Address destination
    uint16_t source_port
    uint16_t destination_port


@cython.final
cdef class Stream(Flow):
    """One direction of a connection. After a gap, it resumes at the next segment that starts a message."""

    cdef Collector collector
    cdef uint32_t first_sequence
    cdef bint is_aligned  # `unread` follows the SYN or a whole message

    cdef bint starts_message(self, const uint8_t* at) noexcept:
        """Return whether START_SIZE bytes could start a message. Unless aligned, it must be usual."""
        cdef int flags = read16(at + 4), questions = read16(at + 6)
        if read16(at) < 12 or flags >> 11 & 15 > MAX_OPCODE or questions > 1:
            return False
        if self.is_aligned:
            return True
        if not questions or at[8] or at[10] or at[12]:  # the high bytes of the counts of records
            return False
        return flags >> 15 or not (flags & 0x0F or at[9])  # a question has no response code or answer

    cdef int64_t offset_of(self, uint32_t sequence) noexcept:
        return self.position + <int32_t>(sequence - self.first_sequence - <uint32_t>self.position)

    cdef int consume(self, Payload piece) except -1:
        cdef const uint8_t* data = piece.data
        cdef Py_ssize_t at = 0, piece_start = len(self.unread), size = piece_start + piece.captured
        cdef bytes joined
        if piece_start:
            joined = self.unread + piece.data[:piece.captured]
            data = joined
        while at + START_SIZE <= size:
            if not self.starts_message(data + at):
                self.collector.add_damage(self.metadata.number, "the TCP data does not start a DNS message")
                at, self.is_aligned = piece_start if at < piece_start else size, False
            elif at + 2 + read16(data + at) <= size:
                self.collector.add_from_packet(&self.metadata, data + at + 2, read16(data + at))
                at, self.is_aligned = at + 2 + read16(data + at), True
            else:
                break
        self.unread = data[at:size]
        if piece.captured < piece.size:
            self.add_cut_message()
        return 0

    cdef int add_cut_message(self) except -1:
        """Add what there is of the current message, since its question may be whole."""
        cdef Metadata metadata = self.metadata
        cdef bytes message = self.unread[2:]
        metadata.is_cut, self.unread, self.is_aligned = True, b"", False
        return self.collector.add_from_packet(&metadata, message, len(message))

    cdef int note_gap(self) except -1:
        self.collector.add_damage(self.metadata.number, "an earlier TCP segment is missing")
        self.is_aligned = False
        return self.add_cut_message() if self.unread else 0

    cdef int finish(self) except -1:
        Flow.finish(self)
        return self.add_cut_message() if len(self.unread) > 1 else 0  # a keep-alive may hold one byte


cdef Stream new_stream(Collector collector, uint32_t first_sequence):
    cdef Stream stream = Stream.__new__(Stream)
    stream.collector, stream.first_sequence = collector, first_sequence
    return stream


@cython.final
cdef class TcpStreams:
    def __cinit__(self, Collector collector not None):
        self.table, self.collector = FlowTable(TIMEOUT_SECONDS), collector

    cdef bint add(self, const Metadata* packet, Payload segment) except -1:
        """Add a segment with its header, and return whether it holds data."""
        if segment.captured < 14 or segment.data[12] >> 4 < 5 or segment.data[13] & RST:
            return False
        cdef bint is_syn = segment.data[13] & SYN != 0
        cdef uint32_t sequence = read32(segment.data + 4) + is_syn
        cdef Payload data = after(segment, 4 * (segment.data[12] >> 4))
        if not (data.size or is_syn):
            return False
        cdef Key fields = Key(packet.client, packet.server, packet.client_port, packet.server_port)
        cdef bytes key = (<char*>&fields)[:sizeof(Key)]
        cdef Stream stream = self.table.pop(key), earlier
        cdef int64_t distance
        if stream is not None:
            distance = stream.offset_of(sequence) - stream.position
            if (is_syn and sequence != stream.first_sequence) or not -MAX_WINDOW < distance < MAX_WINDOW:
                stream.finish()
                stream = None
        if stream is None:
            stream = new_stream(self.collector, sequence)
            stream.is_aligned = is_syn
        if stream.offset_of(sequence) + data.size <= 0 < data.size:  # sent before the first one captured
            earlier = new_stream(self.collector, sequence)
            earlier.add(packet, 0, data)
            earlier.finish()
        else:
            stream.add(packet, stream.offset_of(sequence), data)
        self.table.put(key, stream)
        return data.size > 0
