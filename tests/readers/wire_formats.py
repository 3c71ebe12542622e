"""Build DNS messages, packets, captures and dnstap files, and read them back as rows."""

import struct
from ipaddress import ip_address
from typing import NamedTuple

from test_readers import Drip

from dga.errors import InputError
from dga.readers import Reader

CLIENT, SERVER = "192.0.2.1", "198.51.100.53"
CLIENT6, SERVER6 = "2001:db8::1", "2001:db8::53"
START = 1714557600


def wire_name(name):
    labels = name.encode().split(b".") if isinstance(name, str) else name
    return b"".join(bytes([len(label)]) + label for label in labels) + b"\0"


def question(name, id=1, qtype=1, flags=0x0100, counts=(0, 0, 0)):
    return struct.pack(">6H", id, flags, 1, *counts) + wire_name(name) + struct.pack(">HH", qtype, 1)


def record(rtype, data):
    return b"\xc0\x0c" + struct.pack(">HHIH", rtype, 1, 60, len(data)) + data


def address_record(address):
    return record(28 if ":" in address else 1, ip_address(address).packed)


def reply(name, *answers, id=1, qtype=1, rcode=0, flags=0x8180, additional=()):
    records = [address_record(each) if isinstance(each, str) else each for each in [*answers, *additional]]
    return question(name, id, qtype, flags | rcode, (len(answers), 0, len(additional))) + b"".join(records)


def ip(payload, protocol=17, source=CLIENT, destination=SERVER, id=0, fragment=0):
    addresses = ip_address(source).packed + ip_address(destination).packed
    if ":" in source:
        return struct.pack(">IHBB", 6 << 28, len(payload), protocol, 64) + addresses + payload
    return (
        struct.pack(">BxHHHBBxx", 0x45, 20 + len(payload), id, fragment, 64, protocol) + addresses + payload
    )


def udp(payload, source=40000, destination=53):
    return struct.pack(">HHHxx", source, destination, 8 + len(payload)) + payload


def tcp(payload, sequence, flags=0x18, source=40000, destination=53):
    return struct.pack(">HHIIBBH4x", source, destination, sequence % 2**32, 1, 0x50, flags, 65535) + payload


def with_sizes(*messages):
    return b"".join(struct.pack(">H", len(message)) + message for message in messages)


def datagram(message, client=CLIENT, server=SERVER, port=40000):
    """Return an IP packet that carries a question to the server, or a reply to the client."""
    if message[2] & 0x80:
        return ip(udp(message, 53, port), 17, server, client)
    return ip(udp(message, port), 17, client, server)


def fragments(payload, size, source=CLIENT, destination=SERVER, id=7):
    for at in range(0, len(payload), size):
        piece, more = payload[at : at + size], at + size < len(payload)
        if ":" in source:
            yield ip(struct.pack(">BxHI", 17, at | more, id) + piece, 44, source, destination)
        else:
            yield ip(piece, 17, source, destination, id, more << 13 | at // 8)


def ethernet(payload, ether_type=0x0800):
    return b"\2" * 6 + b"\4" * 6 + struct.pack(">H", ether_type) + payload


def pcap(packets, link=101, order="<", ticks=10**6, snap=65535, step=0):
    """Return a capture whose packets are `step` seconds apart, from START + 0.25."""
    magic = 0xA1B2C3D4 if ticks == 10**6 else 0xA1B23C4D
    return struct.pack(f"{order}IHH8xII", magic, 2, 4, snap, link) + b"".join(
        struct.pack(f"{order}4I", START + step * index, ticks // 4, min(len(each), snap), len(each))
        + each[:snap]
        for index, each in enumerate(packets)
    )


def block(block_type, layout, *values, data=b"", order="<"):
    body = struct.pack(order + layout, *values) + data + bytes(-len(data) % 4)
    size = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", block_type) + size + body + size


def section(order="<"):
    return block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1, order=order)


def interface(link=101, resolution=6, offset=0, order="<"):
    return block(1, "HxxI HHB3x HHq 4x", link, 0, 9, 1, resolution, 14, 8, offset, order=order)


def enhanced_packet(packet, index=0, ticks=START * 10**6, order="<"):
    return block(6, "5I", index, *divmod(ticks, 2**32), len(packet), len(packet), data=packet, order=order)


def varint(value):
    return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])


def protobuf(fields):
    return b"".join(
        varint(number << 3 | 2) + varint(len(value)) + value
        if isinstance(value, bytes)
        else varint(number << 3) + varint(value)
        for number, value in fields.items()
    )


def dnstap_frame(message_type, message, client=CLIENT, server=SERVER, action=0):
    """Return a frame of a type in dnstap.proto: queries are odd, and responses even."""
    is_query = message_type % 2
    fields = {1: message_type, 4: ip_address(client).packed, 5: ip_address(server).packed, 6: 40000}
    fields |= {8: START, 10: message} if is_query else {8: START, 12: START + 1, 14: message}
    if action:
        fields[15] = protobuf({1: b"RPZ", 3: action})
    return protobuf({1: b"resolver", 14: protobuf(fields), 15: 1, 99: b"a later field"})


def dnstap(frames):
    start = struct.pack(">5I", 0, 34, 2, 1, 22) + b"protobuf:dnstap.Dnstap"
    return (
        start + b"".join(struct.pack(">I", len(each)) + each for each in frames) + struct.pack(">3I", 0, 4, 3)
    )


class Row(NamedTuple):
    name: str
    client: str
    server: str
    time: float
    outcome: int
    is_reply: bool
    query_type: int
    answers: str


class Reading(NamedTuple):
    names: list  # without details
    rows: list
    damage: tuple
    passed_over: dict  # without details
    error: str

    def column(self, field):
        return [getattr(row, field) for row in self.rows]


def read_chunks(chunks):
    plain, detailed = Reader(Drip(chunks)), Reader(Drip(chunks), details=True)
    names, rows, error = [], [], ""
    for reader in plain, detailed:
        try:
            for batch in reader:
                if reader is plain:
                    names += batch.names
                    continue
                times = [None if time != time else time for time in batch.times]
                columns = batch.outcomes, batch.is_reply, batch.query_types, batch.answers
                rows += map(
                    Row._make, zip(batch.names, batch.clients, batch.servers, times, *columns, strict=True)
                )
        except InputError as raised:
            error = str(raised).removeprefix("input: ")
    damage = (detailed.damaged, str(detailed.first_damage)) if detailed.damaged else ()
    return Reading(names, rows, damage, dict(plain.passed_over), error)


def read(data, chunk_size=None):
    """Read with and without details, and check that the look-ups are the same, however the data is split."""
    whole = read_chunks([data])
    size = chunk_size or len(data) // 300 + 1
    assert read_chunks([data[at : at + size] for at in range(0, len(data), size)]) == whole
    assert whole.names == [row.name for row in whole.rows if not row.is_reply]
    return whole
