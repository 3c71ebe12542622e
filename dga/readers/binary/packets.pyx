"""Find the DNS messages in packets, under their link, tunnel, IP and transport headers."""

cimport cython
from libc.stdint cimport uint8_t

from dga.readers.binary.flows cimport after, first
from dga.readers.binary.fragments cimport Datagram
from dga.readers.binary.ip_addresses cimport set_address
from dga.readers.binary.wire cimport read16, read32

cdef enum:
    MAX_LAYERS = 32

cdef enum:  # link types
    LINK_NULL = 0
    LINK_ETHERNET = 1
    LINK_RAW_BSD = 12
    LINK_RAW_OPENBSD = 14
    LINK_RAW = 101
    LINK_LOOP = 108
    LINK_LINUX_SLL = 113
    LINK_IPV4 = 228
    LINK_IPV6 = 229
    LINK_LINUX_SLL2 = 276

cdef enum:  # EtherTypes
    IPV4 = 0x0800
    ERSPAN_3 = 0x22EB
    ETHERNET = 0x6558
    VLAN = 0x8100
    IPV6 = 0x86DD
    MPLS = 0x8847
    PPPOE = 0x8864
    QINQ = 0x88A8
    ERSPAN = 0x88BE
    OLD_QINQ = 0x9100

cdef enum:  # IP protocols
    HOP_BY_HOP = 0
    IPV4_IN_IP = 4
    TCP = 6
    UDP = 17
    IPV6_IN_IP = 41
    ROUTING = 43
    FRAGMENT = 44
    GRE = 47
    AUTHENTICATION = 51
    DESTINATION_OPTIONS = 60

cdef enum:  # ports
    DNS_PORT = 53
    NETBIOS_PORT = 137
    DNS_OVER_TLS_PORT = 853
    VXLAN_PORT = 4789
    MDNS_PORT = 5353
    LLMNR_PORT = 5355
    GENEVE_PORT = 6081

REASONS = {  # for passing over
    OTHER: "other packets",
    ENCRYPTED_DNS: "packets of encrypted DNS",
    OTHER_PORT: "questions to ports other than 53",
}


cdef inline bint has_port(const Metadata* packet, int port) noexcept:
    return packet.server_port == port or packet.client_port == port


cdef bint looks_like_question(Payload data) noexcept:
    """Return whether data starts with the header of a recursive query: one question, and perhaps EDNS."""
    if data.captured < 17 or read16(data.data + 2) & 0xFFCF != 0x0100:
        return False
    return read32(data.data + 4) == 0x10000 and read32(data.data + 8) <= 1


@cython.final
cdef class PacketDecoder:
    """Each layer's method takes the data from its header on, and returns what the packet holds."""

    def __cinit__(self, Collector collector not None):
        self.collector, self.fragments, self.streams = collector, Fragments(), TcpStreams(collector)

    cdef Content decode(self, int64_t number, double time, int link_type, Payload frame) except CONTENTS:
        if time > self.fragments.table.deadline:
            self.fragments.table.expire(time)
            self.decode_datagrams()
        if time > self.streams.table.deadline:
            self.streams.table.expire(time)
        self.packet.number, self.packet.time, self.layers = number, time, 0
        cdef Content content = self.link(link_type, frame)
        self.counts[<int>content] += 1
        if self.fragments.finished:
            self.decode_datagrams()
        return content

    cdef int decode_datagrams(self) except -1:
        cdef Datagram datagram
        cdef Content content
        for datagram in self.fragments.finished:  # a tunnel's datagram may add to the list
            self.packet, self.layers = datagram.metadata, 0
            content = self.transport(datagram.protocol, datagram.payload())
            self.counts[<int>content] += 1
        self.fragments.finished.clear()
        return 0

    cdef int report_counts(self) except -1:
        cdef int content
        for content, reason in REASONS.items():
            self.collector.skipped.pass_over(reason, self.counts[content])
            self.counts[content] = 0
        return 0

    cdef int finish(self) except -1:
        """Collect what there is of the unfinished datagrams and streams."""
        self.fragments.table.finish()
        while self.fragments.finished:
            self.decode_datagrams()
            self.fragments.table.finish()
        self.streams.table.finish()
        return self.report_counts()

    cdef Content link(self, int link_type, Payload frame) except CONTENTS:
        if link_type == LINK_ETHERNET:
            return self.network(ETHERNET, frame)
        if link_type == LINK_LINUX_SLL:
            return self.network(read16(frame.data + 14), after(frame, 16)) if frame.captured > 16 else OTHER
        if link_type == LINK_LINUX_SLL2:
            return self.network(read16(frame.data), after(frame, 20)) if frame.captured > 20 else OTHER
        if link_type in (LINK_RAW, LINK_RAW_BSD, LINK_RAW_OPENBSD, LINK_IPV4, LINK_IPV6):
            return self.ip(frame)
        if link_type in (LINK_NULL, LINK_LOOP):
            return self.ip(after(frame, 4))
        return UNKNOWN_LINK

    cdef Content network(self, int ether_type, Payload data) except CONTENTS:
        cdef const uint8_t* at
        while data.captured >= 20:  # the size of an IP header, which must follow
            at = data.data
            if ether_type in (IPV4, IPV6):
                return self.ip(data)
            if ether_type == ETHERNET:
                ether_type, data = read16(at + 12), after(data, 14)
            elif ether_type in (VLAN, QINQ, OLD_QINQ):
                ether_type, data = read16(at + 2), after(data, 4)
            elif ether_type == PPPOE and read16(at + 6) in (0x21, 0x57):
                return self.ip(after(data, 8))
            elif ether_type == MPLS and not at[2] & 1:  # more labels follow
                data = after(data, 4)
            elif ether_type == MPLS and at[4] >> 4:
                return self.ip(after(data, 4))
            elif ether_type in (MPLS, ERSPAN):  # for MPLS, a pseudowire's label and control word
                ether_type, data = ETHERNET, after(data, 8)
            elif ether_type == ERSPAN_3:
                ether_type, data = ETHERNET, after(data, 20 if at[11] & 1 else 12)
            else:
                break
        return OTHER

    cdef Content ip(self, Payload data) except CONTENTS:
        # A size of 0 is left by segmentation offload.
        cdef const uint8_t* at = data.data
        cdef int fragment
        if data.captured >= 20 and 0x45 <= at[0] <= 0x4F:
            set_address(&self.packet.client, at + 12, 4)
            set_address(&self.packet.server, at + 16, 4)
            data = after(first(data, read16(at + 2) or data.size), 4 * (at[0] & 15))
            fragment = read16(at + 6) & 0x3FFF
            if not fragment:
                return self.transport(at[9], data)
            self.fragments.add(
                &self.packet, at[9], read16(at + 4), 8 * (fragment & 0x1FFF), not fragment & 0x2000, data
            )
            return DNS
        if data.captured >= 40 and at[0] >> 4 == 6:
            set_address(&self.packet.client, at + 8, 16)
            set_address(&self.packet.server, at + 24, 16)
            data = after(data, 40)
            return self.transport(at[6], first(data, read16(at + 4) or data.size))
        return OTHER

    cdef Content transport(self, int protocol, Payload data) except CONTENTS:
        cdef const uint8_t* at = data.data
        self.layers += 1
        if data.captured < 8 or self.layers > MAX_LAYERS:
            return OTHER
        if protocol in (UDP, TCP):
            self.packet.client_port, self.packet.server_port = read16(at), read16(at + 2)
            if not has_port(&self.packet, DNS_PORT) and has_port(&self.packet, DNS_OVER_TLS_PORT):
                return ENCRYPTED_DNS
            if protocol == UDP:
                return self.udp(after(first(data, read16(at + 4) or data.size), 8))
            return DNS if has_port(&self.packet, DNS_PORT) and self.streams.add(&self.packet, data) else OTHER
        if protocol in (HOP_BY_HOP, ROUTING, DESTINATION_OPTIONS):
            return self.transport(at[0], after(data, 8 * (at[1] + 1)))
        if protocol == AUTHENTICATION:
            return self.transport(at[0], after(data, 4 * (at[1] + 2)))
        if protocol == FRAGMENT:
            self.fragments.add(
                &self.packet, at[0], read32(at + 4), read16(at + 2) & 0xFFF8, not at[3] & 1, after(data, 8)
            )
            return DNS
        if protocol in (IPV4_IN_IP, IPV6_IN_IP):
            return self.ip(data)
        return self.gre(data) if protocol == GRE else OTHER

    cdef Content gre(self, Payload data) except CONTENTS:
        cdef int flags = data.data[0], ether_type = read16(data.data + 2)
        cdef bint has_checksum = flags >> 7, has_key = flags >> 5 & 1, has_sequence = flags >> 4 & 1
        if ether_type == ERSPAN and not has_sequence:  # type I has no header of its own
            ether_type = ETHERNET
        return self.network(ether_type, after(data, 4 * (1 + has_checksum + has_key + has_sequence)))

    cdef Content udp(self, Payload data) except CONTENTS:
        cdef int port = self.packet.server_port
        if has_port(&self.packet, DNS_PORT) and data.size:
            self.packet.is_cut = data.captured < data.size
            self.collector.add_from_packet(&self.packet, data.data, data.captured)
            self.packet.is_cut = False
            return DNS
        if port == VXLAN_PORT:
            return self.network(ETHERNET, after(data, 8))
        if port == GENEVE_PORT and data.captured >= 8:
            return self.network(read16(data.data + 2), after(data, 8 + 4 * (data.data[0] & 63)))
        if port in (NETBIOS_PORT, LLMNR_PORT) or port == self.packet.client_port == MDNS_PORT:
            return OTHER
        return OTHER_PORT if looks_like_question(data) else OTHER
