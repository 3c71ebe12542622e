"""Captures give their look-ups, whatever the file format, link, tunnel and transport."""

import gzip
import io
import random
import shutil
import struct
import subprocess
import tracemalloc
from itertools import chain, pairwise

import pytest
from test_readers import SAMPLES, SHARED, Drip, column, reading
from wire_formats import (
    CLIENT,
    CLIENT6,
    SERVER,
    SERVER6,
    START,
    Row,
    block,
    datagram,
    enhanced_packet,
    ethernet,
    fragments,
    interface,
    ip,
    pcap,
    question,
    read,
    reply,
    section,
    tcp,
    udp,
    with_sizes,
)

from dga.errors import InputError
from dga.hunt import hunt
from dga.readers import Outcome, Reader

NAME = "a.example"
NAMES = [f"host{number}.example" for number in range(6)]
PACKET, PACKET6 = datagram(question(NAME)), datagram(question(NAME), CLIENT6, SERVER6)
PACKETS = [datagram(question(name)) for name in NAMES]
MESSAGES = [with_sizes(question(name)) for name in NAMES]
SYN = ip(tcp(b"", -1, flags=2), 6)


def tunnel(payload, protocol):
    return ethernet(ip(payload, protocol, "203.0.113.1", "203.0.113.2"))


LINKS = {
    "ethernet": (1, ethernet(PACKET) + b"trailer"),
    "vlan": (1, ethernet(b"\0\5\x08\0" + PACKET, 0x8100)),
    "qinq": (1, ethernet(b"\0\5\x81\0\0\6\x86\xdd" + PACKET6, 0x88A8)),
    "cooked": (113, b"\0\0\0\1\0\6" + bytes(8) + b"\x08\0" + PACKET),
    "cooked v2": (276, b"\x86\xdd" + bytes(6) + b"\0\1\0\6" + bytes(8) + PACKET6),
    "raw": (101, PACKET6),
    "ipv4": (228, PACKET),
    "ipv6": (229, PACKET6),
    "null": (0, b"\x1e\0\0\0" + PACKET6),
    "loop": (108, b"\0\0\0\2" + PACKET),
    "mpls": (1, ethernet(b"\0\2\0\x40\0\3\1\x40" + PACKET, 0x8847)),
    "pseudowire": (1, ethernet(b"\0\3\1\x40" + bytes(4) + ethernet(PACKET), 0x8847)),
    "pppoe": (1, ethernet(b"\x11\0\0\1" + struct.pack(">HH", len(PACKET) + 2, 0x21) + PACKET, 0x8864)),
    "6in4": (1, tunnel(PACKET6, 41)),
    "gre": (1, tunnel(b"\x20\0\x08\0" + bytes(4) + PACKET, 47)),
    "gre bridge": (1, tunnel(b"\0\0\x65\x58" + ethernet(PACKET), 47)),
    "erspan 1": (1, tunnel(b"\0\0\x88\xbe" + ethernet(PACKET), 47)),
    "erspan 2": (1, tunnel(b"\x10\0\x88\xbe" + bytes(4) + b"\x10" + bytes(7) + ethernet(PACKET), 47)),
    "erspan 3": (1, tunnel(b"\0\0\x22\xeb\x20" + bytes(10) + b"\1" + bytes(8) + ethernet(PACKET), 47)),
    "vxlan": (1, tunnel(udp(b"\x08" + bytes(7) + ethernet(PACKET), 50000, 4789), 17)),
    "geneve": (1, tunnel(udp(b"\1\0\x08\0" + bytes(8) + PACKET, 50000, 6081), 17)),
    "ip options": (101, b"\x46" + ip(b"\1" * 4 + udp(question(NAME)))[1:]),
    "offload": (101, PACKET[:2] + b"\0\0" + PACKET[4:]),
    "extensions": (101, ip(b"\x3c\0" + bytes(6) + b"\x11\1" + bytes(14) + PACKET6[40:], 0, CLIENT6, SERVER6)),
}


def segments(*spans, first=0):
    stream = b"".join(MESSAGES)
    return [ip(tcp(stream[start:end], first + start), 6) for start, end in spans]


def tshark_names(data):
    questions = "dns && dns.flags.response == 0 && !icmp && !icmpv6"
    command = ["tshark", "-nr", "-", "-Y", questions, "-T", "fields", "-e", "dns.qry.name"]
    output = subprocess.run(command, input=data, capture_output=True, check=True).stdout
    return output.decode().replace(",", "\n").split()


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("ticks", [10**6, 10**9])
def test_a_question_and_its_reply(order, ticks):
    packets = [PACKET, datagram(reply("A.example", "192.0.2.9"))]
    result = read(pcap(packets, order=order, ticks=ticks, step=1))
    assert result.rows == [
        Row(NAME, CLIENT, SERVER, START + 0.25, Outcome.UNKNOWN, False, 1, ""),
        Row("A.example", CLIENT, SERVER, START + 1.25, Outcome.RESOLVED, True, 1, "192.0.2.9"),
    ]
    assert result[2:] == ((), {"replies": 1}, "")


def test_tcpdump_and_unbound_agree_on_the_same_traffic():
    captured, logged = (read((SAMPLES / file).read_bytes()) for file in ("tcpdump.pcap", "unbound.dnstap"))
    assert len(captured.names) == 7
    assert captured.column("time") == pytest.approx(logged.column("time"), abs=0.01, rel=0)
    assert [row._replace(time=0) for row in captured.rows] == [row._replace(time=0) for row in logged.rows]


def test_records_come_with_details():
    (batch,) = reading(pcap([PACKET]), records=True)
    assert (list(batch.clients), list(batch.times)) == ([CLIENT], [START + 0.25])


def test_pcapng_sections_interfaces_and_blocks():
    size = len(PACKET)
    data = section() + interface(1, 9) + interface(101, 0x80 | 10, START) + block(4, "4x")
    data += enhanced_packet(ethernet(PACKET), 0, START * 10**9 + 5 * 10**8) + enhanced_packet(PACKET, 1, 256)
    data += section(">") + interface(101, 3, -10, ">") + enhanced_packet(PACKET, 0, 11_000, ">")
    data += block(2, "HH4I", 0, 9, 0, 12_000, size, size, data=PACKET, order=">")
    data += block(3, "I", size, data=PACKET, order=">")
    assert read(data, 1).column("time") == [START + 0.5, START + 0.25, 1, 2, None]


def test_files_may_follow_one_another():
    pcapng = section() + interface() + enhanced_packet(PACKETS[1])
    files = [pcap(PACKETS[:1]), pcapng, pcap([ethernet(PACKETS[2])], 1, ">")]
    assert read(b"".join(files)).names == NAMES[:3]
    assert read(b"".join([*map(gzip.compress, files[:2]), files[2]])).names == NAMES[:3]


@pytest.mark.parametrize("chunk_size", [999, 4096, 5000, 30_000])
def test_large_packets_span_chunks(chunk_size):
    packets = [datagram(question(name) + bytes(size)) for size in (20_000, 0, 4000) for name in NAMES]
    assert read(pcap(packets), chunk_size).names == NAMES * 3


@pytest.mark.parametrize("link", LINKS)
def test_links_and_tunnels(link):
    link_type, frame = LINKS[link]
    (row,) = read(pcap([frame], link_type)).rows
    assert row[:3] in [(NAME, CLIENT, SERVER), (NAME, CLIENT6, SERVER6)]


def test_an_unknown_link_type_is_named_at_once():
    def chunks():
        yield pcap([PACKET], 127)
        pytest.fail("the reader waited for more")

    with pytest.raises(InputError, match=r"link type 127 \(802.11"):
        column(Reader(Drip(chunks())))


def test_the_other_interfaces_are_read_before_that_error():
    result = read(
        section() + interface(220) + interface() + enhanced_packet(b"usb") + enhanced_packet(PACKET, 1)
    )
    assert result.names == [NAME]
    assert "link type 220 cannot" in result.error


def test_what_is_no_look_up_is_counted():
    packets = [
        PACKET,
        ip(b"\3\3" + bytes(6) + PACKET, 1),
        ip(b"\1\4" + bytes(6) + PACKET6, 58, SERVER6, CLIENT6),
        *[ip(udp(question("wpad"), port, port)) for port in (137, 5353, 5355)],
        ip(udp(gzip.compress(b"b.example\n"), 1000, 1000)),
        datagram(question(NAME, flags=5 << 11)),
        datagram(bytes(12)),
        ip(udp(question(NAME), 40000, 5335)),
        ip(tcp(b"\x16\3\1", 0, destination=853), 6),
        datagram(question(NAME)[:15]),
    ]
    result = read(pcap(packets))
    assert (result.names, result.damage) == ([NAME], (1, "packet 12: the DNS message is malformed"))
    assert result.passed_over == {
        "other packets": 6,
        "updates and other opcodes": 1,
        "messages with no question": 1,
        "questions to ports other than 53": 1,
        "packets of encrypted DNS": 1,
    }


def test_a_capture_with_no_dns_is_an_error():
    assert "other packets: 1" in read(pcap([SYN])).error


def test_a_reply_from_before_the_capture_gives_its_outcome_and_is_no_look_up():
    result = read(pcap([datagram(reply("b.example", rcode=3)), PACKET, PACKET, datagram(reply(NAME, id=2))]))
    assert (result.names, result.passed_over) == ([NAME, NAME], {"replies to questions not captured": 2})
    assert result.rows[0] == Row("b.example", CLIENT, SERVER, START + 0.25, Outcome.NXDOMAIN, True, 1, "")


@pytest.mark.parametrize("count", [1, 99, 100])
def test_a_one_way_capture_counts_its_replies(count):
    replies = [datagram(reply("b.example", rcode=3))] * count
    assert read(pcap(replies)).names == ["b.example"] * count
    assert read(pcap([*replies, PACKET])[:-1]).names == ["b.example"] * count
    later = read(pcap([*replies, PACKET, datagram(reply(NAME))]))
    assert later.names == ["b.example"] * count * (count >= 100) + [NAME]


@pytest.mark.parametrize("with_questions", [True, False])
def test_a_hunt_blames_the_client_and_not_its_resolver(with_questions):
    rng, packets = random.Random(0), []
    for _ in range(20):
        name = "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=16)) + ".com"
        hops = [(CLIENT, SERVER), (SERVER, "203.0.113.1")]
        packets += [datagram(question(name), *hop) for hop in hops if with_questions]
        packets += [datagram(reply(name, rcode=3), *hop) for hop in reversed(hops)]
    assert [finding.client for finding in hunt(io.BytesIO(pcap(packets)))] == [CLIENT]


def test_the_snap_length():
    long_name = "b" * 40 + ".example"
    messages = [
        question(NAME),
        reply(NAME, "192.0.2.9"),
        question(long_name),
        reply(NAME, rcode=3) + bytes(40),
    ]
    result = read(pcap(map(datagram, messages), snap=60))
    assert result.column("outcome") == [Outcome.UNKNOWN, Outcome.UNKNOWN, Outcome.NXDOMAIN]
    assert result.damage == (2, "packet 2: the reply's answers are cut short, as by the snap length")
    padded = with_sizes(question(NAME) + bytes(50))
    packets = [ip(tcp(padded, 0), 6), ip(tcp(MESSAGES[0], len(padded)), 6)]
    assert read(pcap(packets, snap=80))[::2] == ([NAME, NAMES[0]], (), "")


@pytest.mark.parametrize("hosts", [(CLIENT, SERVER), (CLIENT6, SERVER6)])
@pytest.mark.parametrize("seed", range(5))
def test_fragments_in_any_order(hosts, seed):
    packets = [
        each for id, name in enumerate(NAMES) for each in fragments(udp(question(name)), 8, *hosts, id)
    ]
    random.Random(seed).shuffle(packets)
    result = read(pcap(packets))
    assert (sorted(result.names), result.damage, result.passed_over) == (NAMES, (), {})


def test_a_first_fragment_alone_is_read_after_its_timeout():
    first = next(fragments(udp(question(NAME) + bytes(99)), 48))
    assert read(pcap([first])).names == [NAME]
    assert read(pcap([first, PACKETS[0]], step=61)).names == [NAME, NAMES[0]]


@pytest.mark.parametrize("seed", range(30))
def test_tcp_segments_split_repeated_and_in_any_order(seed):
    rng, size = random.Random(seed), sum(map(len, MESSAGES))
    first = rng.choice([1000, 2**32 - 50])
    spans = list(pairwise([0, *sorted(rng.sample(range(1, size), rng.randrange(20))), size]))
    spans += [sorted(rng.sample(range(size), 2)) for _ in range(3)]
    rng.shuffle(spans)
    result = read(pcap([ip(tcp(b"", first - 1, flags=2), 6), *segments(*spans, first=first)]))
    assert (result.names, result.damage) == (NAMES, ())


def test_a_tcp_reply_goes_to_the_client():
    data = with_sizes(reply(NAMES[0], rcode=3))
    pieces = [
        ip(tcp(data[at : at + 2], at, 0x18, 53, 40000), 6, SERVER, CLIENT) for at in range(0, len(data), 2)
    ]
    rows = read(pcap([*segments((0, len(MESSAGES[0]))), *pieces])).rows
    assert rows[1] == Row(NAMES[0], CLIENT, SERVER, START + 0.25, Outcome.NXDOMAIN, True, 1, "")


def test_tcp_resumes_after_a_lost_segment_or_a_late_start():
    size = len(MESSAGES[0])
    lost = [SYN, *segments((0, size), (2 * size, 3 * size), (3 * size, 4 * size))]
    assert read(pcap(lost))[::2] == (
        [NAMES[0], *NAMES[2:4]],
        (1, "packet 4: an earlier TCP segment is missing"),
        "",
    )
    assert read(pcap([*lost, PACKET], step=11)).names == [NAMES[0], *NAMES[2:4], NAME]
    for start in range(1, size):
        result = read(pcap(segments((start, size), (size, 2 * size))))
        assert (result.names, result.damage[0]) == ([NAMES[1]], 1)
    assert read(pcap(segments((size, 2 * size), (0, size)))).names == NAMES[1::-1]


def test_a_port_may_serve_a_new_connection():
    packets = [
        SYN,
        ip(tcp(MESSAGES[0], 0), 6),
        ip(tcp(MESSAGES[1], 4, flags=2), 6),
        ip(tcp(MESSAGES[2], 2**30), 6),
    ]
    assert read(pcap(packets))[::2] == (NAMES[:3], (), "")


@pytest.mark.parametrize("kind", ["streams", "gaps", "fragments"])
def test_unfinished_flows_take_bounded_memory(kind):
    data = b"\xff\xff" + question(NAME) + bytes(30_000)
    build = {
        "streams": lambda number: ip(tcp(data, 0, source=1024 + number), 6),
        "gaps": lambda number: ip(tcp(data, 40_000 * number), 6),
        "fragments": lambda number: ip(udp(data[2:]), id=number, fragment=0x2000),
    }
    packets = map(build[kind], range(4000))
    tracemalloc.start()
    try:
        assert len(column(Reader(Drip(chain([pcap([])], (pcap([each])[24:] for each in packets)))))) == 4000
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("step", [1, 1000])
@pytest.mark.parametrize(
    "pieces",
    [
        [pcap([PACKET]), pcap([PACKET])[24:]],
        [section() + interface() + enhanced_packet(PACKET), enhanced_packet(PACKET)],
    ],
    ids=["pcap", "pcapng"],
)
def test_each_packet_of_a_live_capture_is_given_at_once(pieces, step, compress):
    names = []

    def chunks():
        for count, piece in enumerate(map(compress, pieces), 1):
            yield from (piece[at : at + step] for at in range(0, len(piece), step))
            assert len(names) == count

    for batch in Reader(Drip(chunks()), details=True):
        names += batch.names
    assert names == [NAME, NAME]


def test_a_cut_off_capture_gives_what_was_whole_and_an_error():
    for data in pcap(PACKETS), section() + interface() + b"".join(map(enhanced_packet, PACKETS)):
        for missing in range(1, len(PACKETS[0]) + 16, 5):
            assert read(data[:-missing], 50)[::4] == (NAMES[:-1], "the file is truncated after packet 5")
    assert read(pcap([])[:20]).error == "the file is truncated after packet 0"
    assert read(gzip.compress(pcap(PACKETS))[:-4])[::4] == (NAMES, "the gzip data is truncated")


@pytest.mark.parametrize(
    ("ending", "fault"),
    [
        (enhanced_packet(PACKET, 1), "no known interface"),
        (enhanced_packet(PACKET)[:-1] + b"\1", "two lengths differ"),
        (block(6, "5I", 0, 0, 0, 9, 9), "longer than its block"),
        (interface(resolution=99), "time resolution"),
        (b"some other text\n", "length is impossible"),
        (pcap([]) + b"some other text\n", "length is impossible"),
    ],
)
def test_a_corrupt_capture_gives_what_was_whole_and_an_error(ending, fault):
    result = read(section() + interface() + enhanced_packet(PACKET) + ending)
    assert result.names == [NAME]
    assert result.error.startswith("the capture is corrupt after packet 1: ") and fault in result.error


def test_text_that_starts_as_pcapng_does_is_text():
    assert read(b"\n\r\r\na.example\nb.example\n").names == ["a.example", "b.example"]


@pytest.mark.parametrize("file", ["tcpdump.pcap", "unbound.dnstap"])
def test_mutated_files_are_read_alike_in_any_chunks(file):
    rng, original = random.Random(0), (SAMPLES / file).read_bytes()
    for _ in range(100):
        data = bytearray(original)
        for _ in range(rng.randint(1, 8)):
            data[rng.randrange(42, len(data))] = rng.choice([0, 255, rng.getrandbits(8)])
        result = read(bytes(data), rng.randint(50, 500))
        assert result.names or result.error


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
def test_names_equal_tsharks():
    data = section()
    for index, (link_type, frame) in enumerate(LINKS.values()):
        data += interface(link_type) + enhanced_packet(frame, index)
    packets = [SYN, *segments((0, 2), (2, 70), (2, 70), (70, 999)), *fragments(udp(question(NAME)), 16)]
    packets += [
        datagram(reply(NAME)),
        ip(b"\3\3" + bytes(6) + PACKET, 1),
        ip(udp(question("wpad"), 5355, 5355)),
    ]
    data += section() + interface() + b"".join(map(enhanced_packet, packets))
    for capture in data, *(path.read_bytes() for path in SHARED.glob("pcap/*")):
        assert read(capture).names == tshark_names(capture)
