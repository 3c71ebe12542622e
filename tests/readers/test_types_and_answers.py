"""Query types, answers and times in 1970."""

import base64
import gzip
import ipaddress
import json
import math
import random
from contextlib import suppress

import numpy as np
import pytest
from test_readers import SAMPLES, Drip, column, reading

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers import Outcome, Reader
from dga.readers.addresses import extract_addresses
from dga.readers.dates import TimeWarning
from dga.readers.match import blank_where, is_in
from dga.readers.query_types import TYPE_NUMBERS, parse_query_types
from dga.readers.timestamps import parse_seconds

NAME, V4, V6 = "a.example", "198.51.100.7", "2001:db8::7"
BOTH = f"{V4},{V6}"
ANSWERS = ["edge.example", V4, V6]
SEEDS = range(5)
MESSAGE = (
    b"\0\1\x81\x80\0\1\0\3\0\0\0\0\1a\7example\0\0\1\0\1"
    b"\xc0\x0c\0\5\0\1\0\0\0\1\0\4\1b\xc0\x0e"
    b"\1b\xc0\x0e\0\1\0\1\0\0\0\1\0\4\xc6\x33\x64\7"
    b"\1b\xc0\x0e\0\x1c\0\1\0\0\0\1\0\x10" + ipaddress.ip_address(V6).packed
)
TSHARK = "frame.time_epoch\tip.src\tip.dst\tdns.qry.name\tdns.flags.rcode\tdns.qry.type\tdns.a\tdns.aaaa\n"


def details(data, field, **options):
    return column(
        reading(data if isinstance(data, str) else json.dumps(data), details=True, **options), field
    )


def suricata(**dns):
    return {"event_type": "dns", "flow_id": 1, "dns": {"type": "answer", **dns}}


def dnsmasq(*lines):
    return "".join(f"dnsmasq[7]: {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("data", "query_type", "answers"),
    [
        (f"#fields\tquery\tqtype\tanswers\n{NAME}\t28\tedge.example,{BOTH}\n", 28, BOTH),
        (f"#fields\tquery\tqtype_name\tanswers\n{NAME}\t*\t-\n", 255, ""),
        (f"#fields\tquery\tqtype_name\tanswers\n{NAME}\tTXT\tTXT 12 {V4}\n", 16, ""),
        ({"id.orig_h": "x", "query": NAME, "qtype_name": "A", "answers": ANSWERS}, 1, BOTH),
        (suricata(rrname=NAME, rrtype="A", answers=[{"rdata": each} for each in ANSWERS]), 1, BOTH),
        (suricata(queries=[{"rrname": NAME, "rrtype": "AAAA"}], grouped={"AAAA": [V6]}), 28, V6),
        (suricata(rrname=NAME, rrtype="A", ttl=9, rdata=V4), 1, V4),
        (suricata(rrname=NAME, rrtype="CNAME", ttl=9, rdata="edge.example"), 0, ""),
        ({"dns": {"question": {"name": NAME, "type": "A"}, "resolved_ip": [V4, V6]}}, 1, BOTH),
        ({"dns": {"question": {"name": NAME}, "answers": [{"data": each} for each in ANSWERS]}}, 0, BOTH),
        ({"QueryName": NAME, "QueryResults": f"type:  5 edge.example;::ffff:{V4};{V6};"}, 0, BOTH),
        ({"Event": {"EventData": {"QueryName": NAME, "QueryResults": f"{V4};"}}}, 0, V4),
        (
            {
                "query_name": NAME,
                "srcaddr": "x",
                "query_type": "A",
                "answers": [{"Rdata": a} for a in ANSWERS],
            },
            1,
            BOTH,
        ),
        ({"QH": NAME, "QT": "A", "Answer": base64.b64encode(MESSAGE).decode()}, 1, BOTH),
        ({"QH": NAME, "QT": "A", "Answer": base64.b64encode(MESSAGE[:-3]).decode()}, 1, V4),
        (f"{TSHARK}1\tx\ty\t{NAME}\t0\t0x00ff\t{V4}\t{V6}\n", 255, BOTH),
        (f'"2024-05-01 10:00:00","a","a","x","y","Allowed","15 (MX)","NOERROR","{NAME}.",""\n', 15, ""),
        (f"client 192.0.2.1#1: query: {NAME} IN TYPE65 +E (192.0.2.53)\n", 65, ""),
        (f"client 192.0.2.1#1: UDP: query: {NAME} IN A response: NOERROR +A {NAME}. 9 IN A {V4};\n", 1, V4),
        (dnsmasq(f"query[type=65] {NAME} from 192.0.2.1"), 65, ""),
        (f"Query,Record Type,Answer\n{NAME},a,\"['edge.example', '{V4}', '{V6}']\"\n", 1, BOTH),
        (f"query,qtype,resolved_ip\n{NAME},28.0,{V6}\n", 28, V6),
        (f"query,qtype\n{NAME},null\n", 0, ""),
        (f"query,qtype\n{NAME},NULL\n", 10, ""),
        ({"domain": NAME, "QueryType": 15, "Answers": ANSWERS}, 15, BOTH),
        ({"domain": NAME, "type": "A", "answers": [{"data": each} for each in ANSWERS]}, 1, BOTH),
        ({"preview": False, "result": {"query": NAME, "record_type": "A", "answer": ANSWERS}}, 1, BOTH),
        (f"{NAME}\n", 0, ""),
    ],
)
def test_type_and_answers(data, query_type, answers):
    (found,) = details(data, "query_types")
    assert (found, found.dtype, details(data, "answers")) == (query_type, np.uint16, [answers])


@pytest.mark.filterwarnings("ignore:.*is read month first")
@pytest.mark.parametrize("file", ["bind.log", "coredns.log", "coredns.json", "unbound.log", "windows.log"])
def test_queries_and_replies_have_a_type(file):
    assert set(column(Reader(SAMPLES / file, details=True), "query_types")) == {1}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["A", "", "mx", "TXT"], [1, 0, 15, 16]),
        (["1", "15"], [0, 0]),
        (["query", "response"], [0, 0]),
        (["http", "https", "https"], [0, 0, 0]),
        (["A"] * 9 + ["Other", "MX"], [1] * 9 + [0, 15]),
    ],
)
def test_a_bare_type_column_counts_only_if_it_names_record_types(values, expected):
    lines = ["query,type\n", *(f"{NAME},{value}\n" for value in values)]
    assert details("".join(lines), "query_types") == expected
    assert column(Reader(Drip(map(str.encode, lines)), details=True), "query_types") == expected


@pytest.mark.parametrize(
    ("rcode", "answer", "outcome"),
    [
        ("", V4, Outcome.RESOLVED),
        ("", "edge.example", Outcome.RESOLVED),
        ("", "0.0.0.0", Outcome.OTHER),
        ("NOERROR", "127.0.0.1", Outcome.OTHER),
        ("NOERROR", "::1", Outcome.OTHER),
        ("NOERROR", "edge.example;0.0.0.0", Outcome.OTHER),
        ("NOERROR", "", Outcome.RESOLVED),
        ("NXDOMAIN", "-", Outcome.NXDOMAIN),
        ("", "NXDOMAIN", Outcome.NXDOMAIN),
        ("", "SERVFAIL", Outcome.OTHER),
        *[("", placeholder, Outcome.UNKNOWN) for placeholder in ("", "-", "N/A", "[]", "0")],
    ],
)
def test_a_generic_answer_gives_the_outcome(rcode, answer, outcome):
    assert details(f"query,rcode,answer\n{NAME},{rcode},{answer}\n", "outcomes") == [outcome]
    assert details({"query": NAME, "rcode": rcode, "answer": [answer]}, "outcomes") == [outcome]


def test_a_null_address_first_in_an_array_is_blocked():
    assert details({"id.orig_h": "x", "query": NAME, "answers": ["::", V6]}, "outcomes") == [Outcome.OTHER]


@pytest.mark.parametrize("lines_per_chunk", [1, 2, 3, 100])
def test_a_dnsmasq_reply_has_the_addresses_of_all_its_lines(lines_per_chunk):
    many = [f"198.51.100.{number}" for number in range(40)]
    lines = dnsmasq(
        f"query[A] {NAME} from 192.0.2.1",
        f"query[AAAA] {NAME} from 192.0.2.1",
        "query[A] b.example from 192.0.2.2",
        f"reply {NAME} is {V4}",
        f"reply {NAME} is {V6}",
        "reply b.example is <CNAME>",
        *(f"reply edge.example is {address}" for address in many),
        "query[MX] c.example from 192.0.2.3",
        "reply c.example is NXDOMAIN",
        "query[A] d.example from 192.0.2.3",
        f"cached d.example is {V4}",
    ).splitlines(True)
    chunks = (
        "".join(lines[at : at + lines_per_chunk]).encode() for at in range(0, len(lines), lines_per_chunk)
    )
    replies = [
        (name, query_type, answers)
        for batch in Reader(Drip(chunks), details=True)
        for name, query_type, answers, is_reply in zip(
            batch.names, batch.query_types, batch.answers, batch.is_reply, strict=True
        )
        if is_reply
    ]
    assert replies == [
        (NAME, 1, V4),
        (NAME, 28, V6),
        ("b.example", 1, ",".join(many[:8])),
        ("c.example", 15, ""),
        ("d.example", 1, V4),
    ]


def test_a_truncated_archive_keeps_its_last_dnsmasq_reply():
    data = gzip.compress(dnsmasq(f"query[A] {NAME} from 192.0.2.1", f"reply {NAME} is {V4}").encode())
    answers = []
    with pytest.raises(InputError, match="truncated"):
        answers.extend(answer for batch in reading(data[:-4], details=True) for answer in batch.answers)
    assert answers == ["", V4]


@pytest.mark.parametrize("seconds", ["0.000000", "12.345678", "86400.0", "1e-05"])
@pytest.mark.parametrize(
    "template",
    [
        "#fields\tts\tquery\n@\ta.example\n",
        '{"ts":@,"id.orig_h":"x","query":"a.example"}',
        TSHARK + "@\tx\ty\ta.example\t\t\t\t\n",
        "TS,query\n@,a.example\n",
        "Unix Time,query\n@,a.example\n",
        '{"epoch":@,"query":"a.example"}',
    ],
)
def test_an_epoch_field_may_be_in_1970(template, seconds):
    assert details(template.replace("@", seconds), "times") == [pytest.approx(float(seconds))]


def test_a_date_may_be_in_1970():
    text = f"time,query\n1970-01-01T00:00:05Z,{NAME}\n1970-01-01 00:00:00,{NAME}\n"
    assert details(text, "times") == [5, 0]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        *[(f"{title},query\n45413.41,{NAME}\n", {}) for title in ("date", "time", "Timestamp")],
        (f"ts,when,query\n12,45413.41,{NAME}\n", {"detail_fields": {"time": "when"}}),
        (f"ts,query\n12 noon,{NAME}\n", {}),
    ],
)
def test_other_small_numbers_are_no_time(text, options):
    with pytest.warns(TimeWarning):
        assert math.isnan(*details(text, "times", **options))


def test_a_line_number_is_no_time():
    assert math.isnan(*details("12 " + dnsmasq(f"query[A] {NAME} from 192.0.2.1"), "times"))


def random_word(rng):
    """Return an address in one of its forms, often with a character added or removed."""
    v4 = ipaddress.IPv4Address(rng.getrandbits(32))
    v6 = ipaddress.IPv6Address(b"".join(rng.choice([b"\0\0", rng.randbytes(2)]) for _ in range(8)))
    word = rng.choice(
        [str(v4), str(v6), v6.exploded.upper(), f"::ffff:{v4}", f"{v6}:{v4}", "edge.example", "::"]
    )
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(word) + 1)
        word = word[:at] + rng.choice(["", *":.0f9gé"]) + word[at + rng.randrange(2) :]
    return word


@pytest.mark.parametrize("seed", SEEDS)
def test_addresses_are_the_words_that_the_standard_library_accepts(seed):
    rng, texts, expected = random.Random(seed), [], []
    for _ in range(1000):
        words, valid = [random_word(rng) for _ in range(rng.randrange(20))], []
        for word in words:
            with suppress(ValueError):
                ipaddress.ip_address(word)
                tail = word.removeprefix("::ffff:")
                valid.append(tail if "." in tail and ":" not in tail else word)
        texts.append(rng.choice([",", ";", " ", "\n", "|", '", "']).join(words))
        expected.append(",".join(valid[:8]))
    assert list(extract_addresses(StringArray.of(texts))) == expected


def test_parameters_are_not_addresses():
    texts = [f"v=spf1 ip4:{V4} -all", f'1 . ipv4hint="{V4},{V4}" {V6}']
    assert list(extract_addresses(StringArray.of(texts))) == ["", V6]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_form_of_a_type_gives_its_number(seed):
    rng, cases = (
        random.Random(seed),
        dict.fromkeys(["", "-", "Other", "1.5", "-1", "AA", "A record", "1a"], 0),
    )
    for name, number in TYPE_NUMBERS.items():
        cases["".join(rng.choice([letter, letter.lower()]) for letter in name)] = number
        cases |= dict.fromkeys([f"{number} ({name})", f"{name} ({number})", f"{name},A"], number)
    for number in [65535, 65536, 1 << 32 | 1, *rng.sample(range(80_000), 500)]:
        for form in ("{}", "{}.0", "TYPE{}", "type={}", "query-{}", "{:#06x}", "{:#X}", "{},1"):
            cases[form.format(number)] = number if number < 65536 else 0
    assert dict(zip(cases, parse_query_types(StringArray.of(cases)).tolist(), strict=True)) == cases


@pytest.mark.parametrize("seed", SEEDS)
def test_seconds_equal_their_floats(seed):
    rng = random.Random(seed)
    texts = [rng.choice(["{:.6f}", "{:.0f}", "{:e}"]).format(10 ** rng.uniform(-6, 8)) for _ in range(1000)]
    assert parse_seconds(StringArray.of(texts)) == pytest.approx(list(map(float, texts)), rel=1e-12)
    assert np.isnan(parse_seconds(StringArray.of(["", "-", *(text + "x" for text in texts)]))).all()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("as_prefix", [False, True])
def test_matching_and_blanking_equal_plain_python(seed, as_prefix):
    rng = random.Random(seed)
    texts = ["".join(rng.choices("aAb-", k=rng.randrange(4))) for _ in range(300)]
    for _ in range(20):
        values = rng.sample(texts, rng.randrange(4))
        lower = tuple(map(str.lower, values))
        expected = [text.lower().startswith(lower) if as_prefix else text.lower() in lower for text in texts]
        mask = is_in(StringArray.of(texts), values, as_prefix)
        assert mask.tolist() == expected
        kept = ["" if is_match else text for text, is_match in zip(texts, expected, strict=True)]
        assert list(blank_where(StringArray.of(texts), mask)) == kept
