"""Any bytes as a capture, a dnstap file, packets or DNS messages give parallel columns or an `InputError`."""

import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import atheris
from driver import fuzz

sys.path.append(str(Path(__file__).parents[1] / "readers"))

with atheris.instrument_imports(include=["dga.readers.binary", "dga.readers.stream"]):
    from dga import InputError
    from dga._util.strings import StringArray
    from dga.readers import Reader
    from dga.readers.binary import binary_format, captures, dnstap, messages  # noqa: F401
    from dga.readers.binary.collector import Collector
    from dga.readers.binary.frame_streams import DnstapParser
    from dga.readers.binary.pcap import CaptureParser
    from dga.readers.skipped import SkipCounts

import numpy as np
import test_captures as cases
import wire_formats as build
from test_readers import SAMPLES, Drip

LINK_TYPES = (101, 1, 113, 276, 0, 108, 228, 229)
SEPARATOR = b"\xfe\xed"  # between packets, so that a mutation need not fix their lengths
FILE, PACKETS, FRAMES, MESSAGES = range(4)


def rows_or_error(data, chunk_size):
    reader = Reader(Drip(data[at : at + chunk_size] for at in range(0, len(data), chunk_size)), details=True)
    rows = []
    try:
        for batch in reader:
            columns = batch.names, batch.clients, batch.servers, batch.answers, batch.outcomes, batch.is_reply
            rows += zip(*columns, batch.query_types, map(str, batch.times), strict=True)
    except InputError as error:
        return rows, str(error)
    return rows, (reader.damaged, reader.passed_over)


def check_file(data, chunk_size):
    rows, ending = rows_or_error(data, len(data))
    for name, client, _, answers, *_ in rows:
        assert name.isascii() and name.isprintable() and " " not in name
        assert all(str(ip_address(each)) == each for each in [client, *answers.split(",")] if each)
    if "link type" not in ending:  # that error may come sooner in small chunks
        in_chunks = rows_or_error(data, chunk_size)
        assert in_chunks == (rows, ending) or "link type" in in_chunks[1]


def parse_exactly(parser, header, records):
    """Give each record a buffer of its own size, so that the sanitizer sees any read past its end."""
    with suppress(InputError):
        for record in header, *records:
            parser.parse(np.frombuffer(record, np.uint8).copy())
        parser.finish()


def target(data):
    mode, option, snap = data[:3].ljust(3, b"\0")
    mode, body, collector = mode % 4, data[3:], Collector(SkipCounts(), "record")
    pieces = body.split(SEPARATOR)
    if mode == PACKETS:
        options = {"link": LINK_TYPES[option % 8], "snap": snap or 65535, "step": option // 8}
        parse_exactly(
            CaptureParser(collector),
            build.pcap([], **options),
            [build.pcap([each], **options)[24:] for each in pieces],
        )
        body = build.pcap(pieces, **options)
    elif mode == FRAMES:
        parse_exactly(DnstapParser(collector), b"", [build.dnstap([each])[42:-12] for each in pieces])
        body = build.dnstap(pieces)
    elif mode == MESSAGES:
        for piece in pieces:
            messages.parse_questions(StringArray.of([piece])), messages.parse_replies(StringArray.of([piece]))
    if binary_format(body) in ("pcap", "dnstap"):
        if mode == FILE:
            parse_exactly(
                (DnstapParser if binary_format(body) == "dnstap" else CaptureParser)(collector), body, []
            )
        check_file(body, max(len(body) // 3 - option, 40))


def seed(mode, pieces, option=0):
    return bytes([mode, option, 0]) + SEPARATOR.join(pieces)


NAME, CNAME = cases.NAME, build.record(5, build.wire_name("b.example"))
REPLY = build.reply(
    NAME, CNAME, "192.0.2.9", "2001:db8::9", additional=[build.record(41, b"\0\x0f\0\2\0\x0f")]
)
PCAPNG = build.section() + build.interface() + build.enhanced_packet(cases.PACKET)
PCAPNG += build.block(3, "I", len(cases.PACKET), data=cases.PACKET)
seeds = [seed(FILE, [(SAMPLES / file).read_bytes()]) for file in ("tcpdump.pcap", "unbound.dnstap")]
seeds += [seed(PACKETS, [frame], LINK_TYPES.index(link)) for link, frame in cases.LINKS.values()]
seeds += [
    seed(FILE, [PCAPNG]),
    seed(MESSAGES, [REPLY]),
    seed(PACKETS, [cases.PACKET, build.datagram(REPLY)]),
    seed(PACKETS, [cases.SYN, *cases.segments((0, 2), (50, 90), (2, 60), (99, 999))]),
    seed(PACKETS, build.fragments(build.udp(REPLY), 24)),
    seed(PACKETS, build.fragments(build.udp(REPLY), 24, build.CLIENT6, build.SERVER6)),
    seed(FRAMES, [build.dnstap_frame(3, build.question(NAME)), build.dnstap_frame(6, REPLY, action=1)]),
]
fuzz(target, seeds)
