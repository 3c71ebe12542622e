"""DNS messages in wire format give their names, outcomes and addresses."""

import random
import struct
from ipaddress import IPv6Address

import pytest
from wire_formats import address_record, question, record, reply, wire_name

from dga._util.strings import StringArray
from dga.readers import Outcome
from dga.readers.binary.messages import Kind, parse_questions, parse_replies

NAME = "a.example"
CNAME = record(5, wire_name("b.example"))


def extended_error(code):
    return record(41, struct.pack(">HH8x HHH", 10, 8, 15, 2, code))


@pytest.mark.parametrize(
    ("labels", "text"),
    [
        ([b"MiXed", b"_tcp", b"Example"], "MiXed._tcp.Example"),
        ([], "."),
        ([b"My Printer", b"a.b", "café".encode()], r"My\032Printer.a\.b.caf\195\169"),
        ([b'"();@$\\\0\n\x7f'], r"\"\(\)\;\@\$\\\000\010\127"),
        ([b"\xff" * 63] * 3 + [b"\xff" * 61], ".".join([r"\255" * 63] * 3 + [r"\255" * 61])),
    ],
)
def test_names_are_written_as_bind_writes_them(labels, text):
    parsed = parse_questions(StringArray.of([question(labels, id=513, qtype=65)]))
    assert [column[0] for column in parsed] == [Kind.QUESTION, text, 65, 513]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (b"", Kind.MALFORMED),
        (question([b"a" * 64]), Kind.MALFORMED),
        (question([b"a" * 63] * 3 + [b"a" * 62]), Kind.MALFORMED),
        (question(NAME)[:12] + b"\xc0\x0c\0\1\0\1", Kind.MALFORMED),
        (question(NAME)[:-5], Kind.MALFORMED),
        (question(NAME, flags=5 << 11), Kind.OTHER_OPCODE),
        (bytes(12), Kind.NO_QUESTION),
    ],
)
def test_messages_with_no_name(message, kind):
    parsed = parse_questions(StringArray.of([message, question(NAME)]))
    assert (list(parsed.kinds), list(parsed.names)) == ([kind, Kind.QUESTION], ["", NAME])


@pytest.mark.parametrize(
    ("message", "outcome", "answers"),
    [
        (question(NAME), Outcome.UNKNOWN, ""),
        (reply(NAME, CNAME, "192.0.2.9", "2001:db8::9"), Outcome.RESOLVED, "192.0.2.9,2001:db8::9"),
        (reply(NAME, record(16, b"\3abc"), additional=["192.0.2.9"]), Outcome.RESOLVED, ""),
        (reply(NAME, "::ffff:192.0.2.9"), Outcome.RESOLVED, "192.0.2.9"),
        (reply(NAME, *["192.0.2.9"] * 9), Outcome.RESOLVED, ",".join(["192.0.2.9"] * 8)),
        (reply(NAME, rcode=3), Outcome.NXDOMAIN, ""),
        (reply(NAME, rcode=2), Outcome.OTHER, ""),
        (reply(NAME), Outcome.OTHER, ""),
        *[(reply(NAME, CNAME, each), Outcome.OTHER, each) for each in ("0.0.0.0", "127.0.0.2", "::", "::1")],
        (reply(NAME, "192.0.2.9", additional=[extended_error(15)]), Outcome.OTHER, "192.0.2.9"),
        (reply(NAME, "192.0.2.9", additional=[extended_error(3)]), Outcome.RESOLVED, "192.0.2.9"),
        (reply(NAME, flags=0x8380), Outcome.UNKNOWN, ""),
        (reply(NAME, rcode=3, flags=0x8380), Outcome.UNKNOWN, ""),
        (reply(NAME, "192.0.2.9", "192.0.2.10")[:-1], Outcome.RESOLVED, "192.0.2.9"),
    ],
)
def test_outcomes_and_answers(message, outcome, answers):
    assert [column[0] for column in parse_replies(StringArray.of([message]))] == [outcome, answers, False]


def test_a_reply_cut_before_its_first_address_has_no_outcome():
    message = reply(NAME, CNAME, "0.0.0.0")
    parsed = parse_replies(StringArray.of(message[:size] for size in range(12, len(message))))
    assert set(parsed.outcomes) == {Outcome.UNKNOWN}
    assert parsed.is_damaged.all()


def test_ipv6_addresses_are_canonical():
    rng = random.Random(0)
    groups = ([rng.choice([0, 0, 1, 0x20, 0xABC, 0xFFFE]) for _ in range(8)] for _ in range(3000))
    addresses = [str(IPv6Address(struct.pack(">8H", *each))) for each in groups]
    messages = StringArray.of(reply(NAME, address_record(address)) for address in addresses)
    assert list(parse_replies(messages).answers) == addresses
