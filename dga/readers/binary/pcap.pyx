"""Split pcap and pcapng files into packets. Several files of either format may follow one another."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from dga.readers.binary.buffer cimport Buffer
from dga.readers.binary.collector cimport Collector
from dga.readers.binary.flows cimport Payload
from dga.readers.binary.packets cimport UNKNOWN_LINK, PacketDecoder
from dga.readers.binary.wire cimport read16, read32

from dga.errors import InputError
from dga.readers.stream import MAX_RECORD_SIZE

cdef uint32_t PCAP_MICROSECONDS = 0xA1B2C3D4U, PCAP_NANOSECONDS = 0xA1B23C4DU
cdef Py_ssize_t MAX_SIZE = MAX_RECORD_SIZE

cdef enum:
    MAX_INTERFACES = 65536
    MIN_RECORD_SIZE = 12
    PCAP_HEADER_SIZE = 24
    PCAP_RECORD_HEADER_SIZE = 16
    BYTE_ORDER_MAGIC = 0x1A2B3C4D
    # pcapng's blocks and interface options.
    SECTION_HEADER = 0x0A0D0D0A
    INTERFACE_DESCRIPTION = 1
    OBSOLETE_PACKET = 2
    SIMPLE_PACKET = 3
    ENHANCED_PACKET = 6
    IF_TSRESOL = 9
    IF_TSOFFSET = 14


cdef struct Interface:
    int link_type
    uint32_t snap_length
    uint64_t ticks_per_second
    int64_t offset_seconds


cdef inline uint32_t swapped(uint32_t value) noexcept:
    return value << 24 | (value & 0xFF00) << 8 | value >> 8 & 0xFF00 | value >> 24


cdef inline bint is_pcap_magic(uint32_t value) noexcept:
    return value == PCAP_MICROSECONDS or value == PCAP_NANOSECONDS


@cython.final
cdef class CaptureParser:
    cdef PacketDecoder decoder
    cdef Buffer interfaces
    cdef bint is_pcapng, is_big_endian
    cdef readonly int64_t count  # of packets
    cdef readonly int64_t unknown_link_packets
    cdef readonly int unknown_link_type

    def __cinit__(self, Collector collector not None):
        self.decoder, self.interfaces = PacketDecoder(collector), Buffer()

    @property
    def interface_count(self):
        return self.interfaces.size // sizeof(Interface)

    def parse(self, const uint8_t[::1] data not None):
        """Collect the DNS messages of the whole records in `data`, and return the size of those records."""
        cdef Py_ssize_t at = 0, size = 1
        while size and data.shape[0] - at >= MIN_RECORD_SIZE:
            size = self.read_record(&data[at], data.shape[0] - at)
            at += size
        self.decoder.report_counts()
        return at

    def finish(self):
        self.decoder.finish()

    cdef inline uint32_t u16(self, const uint8_t* at) noexcept:
        return read16(at) if self.is_big_endian else at[1] << 8 | at[0]

    cdef inline uint32_t u32(self, const uint8_t* at) noexcept:
        return read32(at) if self.is_big_endian else swapped(read32(at))

    cdef inline uint64_t u64(self, const uint8_t* at) noexcept:
        cdef uint64_t one = self.u32(at), other = self.u32(at + 4)
        return one << 32 | other if self.is_big_endian else other << 32 | one

    cdef int require(self, bint condition, str fault) except -1:
        if not condition:
            raise InputError(f"the capture is corrupt after packet {self.count:,}: {fault}")
        return 0

    cdef const Interface* interface(self, uint32_t index) except NULL:
        self.require(index < self.interfaces.size // sizeof(Interface), "a packet names no known interface")
        return <const Interface*>self.interfaces.data + index

    cdef Py_ssize_t read_record(self, const uint8_t* at, Py_ssize_t available) except -1:
        """Read a header, a record or a block, and return its size, or 0 if it is not all there."""
        cdef uint32_t magic = read32(at)
        if magic == SECTION_HEADER and BYTE_ORDER_MAGIC in (read32(at + 8), swapped(read32(at + 8))):
            self.is_pcapng, self.is_big_endian = True, read32(at + 8) == BYTE_ORDER_MAGIC
            self.interfaces.size = 0
        elif is_pcap_magic(magic) or is_pcap_magic(swapped(magic)):
            return self.read_pcap_header(at) if available >= PCAP_HEADER_SIZE else 0
        return self.read_block(at, available) if self.is_pcapng else self.read_pcap_record(at, available)

    cdef Py_ssize_t read_pcap_header(self, const uint8_t* at) except -1:
        self.is_pcapng, self.is_big_endian, self.interfaces.size = False, is_pcap_magic(read32(at)), 0
        cdef Interface interface = Interface(self.u32(at + 20) & 0xFFFF, self.u32(at + 16), 1_000_000, 0)
        if self.u32(at) == PCAP_NANOSECONDS:
            interface.ticks_per_second = 1_000_000_000
        self.interfaces.append(&interface, sizeof(Interface))
        return PCAP_HEADER_SIZE

    cdef Py_ssize_t read_pcap_record(self, const uint8_t* at, Py_ssize_t available) except -1:
        cdef Py_ssize_t captured = self.u32(at + 8)
        self.require(captured <= MAX_SIZE, "a packet's length is impossible")
        if available < PCAP_RECORD_HEADER_SIZE + captured:
            return 0
        cdef const Interface* interface = self.interface(0)
        cdef double time = self.u32(at) + self.u32(at + 4) / <double>interface.ticks_per_second
        self.add_packet(interface, time, at + PCAP_RECORD_HEADER_SIZE, captured, self.u32(at + 12))
        return PCAP_RECORD_HEADER_SIZE + captured

    cdef Py_ssize_t read_block(self, const uint8_t* at, Py_ssize_t available) except -1:
        cdef uint32_t block_type = self.u32(at)
        cdef Py_ssize_t size = self.u32(at + 4)
        self.require(MIN_RECORD_SIZE <= size <= MAX_SIZE and size % 4 == 0, "a block's length is impossible")
        if available < size:
            return 0
        self.require(self.u32(at + size - 4) == size, "a block's two lengths differ")
        if block_type == INTERFACE_DESCRIPTION:
            self.read_interface(at + 8, size - 12)
        elif block_type == SIMPLE_PACKET:
            self.read_simple_packet(at + 8, size - 12)
        elif block_type in (ENHANCED_PACKET, OBSOLETE_PACKET):
            self.read_packet(at + 8, size - 12, block_type == OBSOLETE_PACKET)
        return size

    cdef int read_interface(self, const uint8_t* body, Py_ssize_t size) except -1:
        self.require(size >= 8, "a block is too short")
        self.require(self.interface_count < MAX_INTERFACES, "a section has too many interfaces")
        cdef Interface interface = Interface(self.u16(body), self.u32(body + 4), 1_000_000, 0)
        cdef Py_ssize_t code, length, at = 8
        while at + 4 <= size:
            code, length, at = self.u16(body + at), self.u16(body + at + 2), at + 4
            self.require(at + length <= size, "an option is longer than its block")
            if code == IF_TSRESOL and length == 1:
                ticks_per_second = pow(<object>(2 if body[at] & 0x80 else 10), <object>(body[at] & 0x7F))
                self.require(ticks_per_second < 2**64, "an interface's time resolution is impossible")
                interface.ticks_per_second = ticks_per_second
            elif code == IF_TSOFFSET and length == 8:
                interface.offset_seconds = <int64_t>self.u64(body + at)
            at += (length + 3) // 4 * 4
        return self.interfaces.append(&interface, sizeof(Interface))

    cdef int read_packet(self, const uint8_t* body, Py_ssize_t size, bint is_obsolete) except -1:
        self.require(size >= 20 and self.u32(body + 12) <= size - 20, "a packet is longer than its block")
        cdef const Interface* interface = self.interface(self.u16(body) if is_obsolete else self.u32(body))
        cdef uint64_t ticks = <uint64_t>self.u32(body + 4) << 32 | self.u32(body + 8)
        cdef uint64_t rate = interface.ticks_per_second
        cdef double time = <double>(ticks // rate) + interface.offset_seconds + ticks % rate / <double>rate
        return self.add_packet(interface, time, body + 20, self.u32(body + 12), self.u32(body + 16))

    cdef int read_simple_packet(self, const uint8_t* body, Py_ssize_t size) except -1:
        self.require(size >= 4, "a block is too short")
        cdef const Interface* interface = self.interface(0)
        cdef Py_ssize_t sent = self.u32(body), snap_length = interface.snap_length
        return self.add_packet(interface, NAN, body + 4, min(size - 4, sent, snap_length or sent), sent)

    cdef int add_packet(
        self, const Interface* interface, double time, const uint8_t* at, Py_ssize_t captured, Py_ssize_t sent
    ) except -1:
        cdef Payload frame = Payload(at, captured, max(captured, sent))
        self.count += 1
        if self.decoder.decode(self.count, time, interface.link_type, frame) == UNKNOWN_LINK:
            self.unknown_link_type = interface.link_type
            self.unknown_link_packets += 1
        return 0
