"""An input gives the same result however fast a pipe delivers it."""

import json
import random
import warnings

import pytest
from test_readers import BAD_LINES, FORMAT_OF, NAMES, SAMPLES, Drip, column, detail_rows, reading

from dga.errors import InputError
from dga.readers import Outcome, Reader

MODES = [{}, {"details": True}, {"records": True}]
SYSLOG = "May  1 10:00:00 desk cron[7]: job done\n"
DNSMASQ = "May  1 10:00:01 desk dnsmasq[7]: query[A] a.example from 192.0.2.1"
UNBOUND = "[1714557600] unbound[7:0] info: 192.0.2.1 {}.example. A IN{}\n"
REPLY = " NXDOMAIN 0.01 0 60"
REPLIES_FIRST = "".join(map(UNBOUND.format, "abcc", [REPLY, REPLY, "", REPLY]))


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


# Each of these has a start that would mislead if it were judged alone.
LATE_FORMATS = [
    "Weekly report\nMade on 1 May\n\nid,domain\n1,a.example\n",
    '"Weekly report"\n"id","domain"\n"1","a.example"\n',
    "Report\nid;domain\n1;a.example\n",
    "host,name\n,\npc7,\npc8,a.example\n",
    "; a long preamble\n" * 70 + "a.example CNAME .\n",
    "! a long preamble\n" * 70 + "||a.example^\n",
    SYSLOG * 70 + DNSMASQ + "\n",
    "May  1 10:00:00 desk unbound[7:0] notice: init module 0\n" + DNSMASQ + "\n",
    json_lines(*[{"host": "ns.example", "message": "started"}] * 70, {"message": DNSMASQ}),
    json_lines(*[{"event": "start"}] * 70, {"Query Name": "a.example"}),
    json.dumps([*[{"event": "start"}] * 70, {"domain": "a.example"}], indent=1) + "\n",
]
STIX_OBJECTS = [
    {"type": "domain-name", "spec_version": "2.1", "value": "context.example"},
    {"type": "indicator", "id": "i", "pattern": "[domain-name:value = 'a.example']"},
    {"type": "malware", "id": "m", "name": "alpha"},
    {"type": "relationship", "source_ref": "i", "target_ref": "m"},
]
TRICKY = [
    *LATE_FORMATS,
    REPLIES_FIRST,
    json_lines(*STIX_OBJECTS),
    json_lines({"log": DNSMASQ}, {"log": "other"}, {"log": "dnsmasq[7]: query[A] cut"}, []),
    'domain,note\na.example,"open\nb.example,x\nc.example,5"\n\t\nd.example,a\rb\ne.example,"two\n\nlines"\n',
    'id,domain\n1\n2,"cut\n3,a.example\n',
    '[{"domain":"a.example"},\n{"domain":"b.example"},\n' + "[" * 600,
    "some plain words\n" * 30,
]
LINES = [
    *("wpad", "nas", "name", "host", "domain", "Site", "Weekly report", "not a name", "", "# note", "; note"),
    *(
        "a.example",
        "b.example # note",
        "  12 c.example",
        "3\td.example",
        "192.0.2.1",
        "http://e.example/#top",
    ),
    *(
        "id,domain",
        "host,name",
        "1,f.example",
        "query\tnote",
        'g.example\t"open',
        'h.example\t5"',
        '"i.example"',
    ),
    *('"open', "a,b", "{", "}", "[", '{"domain":"j.example"}', '{"host":"k.example"}', '{"a":', DNSMASQ),
]


def result(chunks, options):
    """Return all that a caller can learn from reading the chunks."""
    reader, rows, records, error = Reader(Drip(chunks), **options), [], [], None
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            for batch in reader:
                columns = [each for each in batch._replace(records=None) if each is not None]
                rows += (tuple(map(str, row)) for row in zip(*columns, strict=True))
                records += batch.records.texts if batch.records else []
        except InputError as raised:
            error = str(raised)
    counts = reader.damaged, reader.first_damage, reader.describe_passed_over()
    return rows, records, error, counts, reader.format, [str(each.message) for each in caught]


def check_chunkings(data, modes=MODES):
    rng = random.Random(0)
    ends = sorted({*rng.sample(range(1, len(data)), len(data) // 30), len(data)})
    chunkings = [
        [data[at : at + 1] for at in range(len(data))],
        data.splitlines(keepends=True),
        [data[start:end] for start, end in zip([0, *ends], ends, strict=False)],
    ]
    for options in modes:
        whole = result([data], options)
        for chunks in chunkings:
            assert result(chunks, options) == whole, (data, options)


@pytest.mark.parametrize("file", FORMAT_OF)
def test_samples(file):
    data = (SAMPLES / file).read_bytes()
    check_chunkings(data)
    lines, rng = data.splitlines(keepends=True), random.Random(file)
    for _ in range(3):
        lines.insert(rng.randrange(len(lines)), rng.choice(lines)[: rng.randrange(40)].rstrip() + b"\n")
        lines.insert(0, lines.pop(rng.randrange(len(lines))))
        check_chunkings(b"".join(lines), [rng.choice(MODES)])


@pytest.mark.parametrize("text", TRICKY, ids=lambda text: repr(text[:24]))
def test_tricky_inputs(text):
    check_chunkings(text.encode())


@pytest.mark.parametrize("line", [line for line in BAD_LINES if len(line) < 99], ids=repr)
def test_bad_first_lines(line):
    check_chunkings(line + b"\nname\nexample.com\n")


@pytest.mark.parametrize("seed", range(10))
def test_random_lines(seed):
    rng = random.Random(seed)
    for _ in range(30):
        text = "\n".join(rng.choices(LINES, k=rng.randint(1, 8))) + rng.choice(["\n", "\r\n", " "])
        check_chunkings(text.encode(), [rng.choice([*MODES, {"field": "2"}, {"input_format": "csv"}])])


@pytest.mark.parametrize("text", LATE_FORMATS, ids=lambda text: repr(text[:24]))
def test_the_start_does_not_hide_the_format(text):
    assert column(reading(text)) == ["a.example"]


@pytest.mark.parametrize(
    "text", [text for text in LATE_FORMATS if "pc7" not in text], ids=lambda text: repr(text[:24])
)
def test_a_late_first_record_is_answered_at_once(text):
    def chunks():
        yield from text.encode().splitlines(keepends=True)
        pytest.fail("the reader waited for more")

    assert list(next(iter(Reader(Drip(chunks())))).names) == ["a.example"]


def test_the_replies_before_the_first_query_count_as_queries():
    assert column(reading(REPLIES_FIRST)) == ["a.example.", "b.example.", "c.example."]
    assert column(reading(REPLIES_FIRST, details=True), "is_reply") == [False, False, False, True]


def test_json_keys_may_first_show_in_a_later_record():
    text = json_lines({"domain": NAMES[0]}, {"Query": NAMES[1], "ResponseCode": 3, "Family": "alpha"})
    assert [(row[0], row[3]) for row in detail_rows(reading(text, details=True))] == [
        (NAMES[0], Outcome.UNKNOWN),
        (NAMES[1], Outcome.NXDOMAIN),
    ]
    assert column(reading(text), "families") == ["", "alpha"]


def test_one_row_does_not_settle_an_ambiguous_header():
    with pytest.raises(InputError, match="any of 'host', 'name'"):
        column(reading("host,name\npc.example,wpad\npc.example,a.example\n"))


def test_stix_objects_outside_a_bundle_are_read_together():
    (batch,) = Reader(Drip(json_lines(*STIX_OBJECTS).encode().splitlines(keepends=True)))
    assert (list(batch.names), list(batch.families)) == (["a.example"], ["alpha"])


@pytest.mark.parametrize("start", [b"a.example\n", b'[{"domain":"a.example"},\n'])
def test_the_size_limit_holds_for_a_record_that_arrives_at_once(start):
    with pytest.raises(InputError, match="line 2 is longer"):
        column(Reader(Drip([start, b'{"domain":"' + b"a" * (16 << 20) + b'"}\n'])))
