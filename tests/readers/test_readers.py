"""Each format gives the right names and details."""

import csv
import io
import json
import math
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from dga.errors import InputError
from dga.readers import FORMATS, Outcome, Reader
from dga.readers.detect import recognise

SAMPLES = Path(__file__).parents[1] / "samples"
SHARED = Path(__file__).parents[3] / "shared" / "formats"

NAMES = ["one.example.com", "two.example.net", "three.example.org"]
CLIENTS = ["192.0.2.1", "192.0.2.2", "192.0.2.1"]
START = 1714557600
LOGS = {
    "adguard.json": "adguard",
    "bind.log": "bind",
    "coredns.json": "coredns",
    "coredns.log": "coredns",
    "dnsmasq.log": "dnsmasq",
    "ecs.json": "ecs",
    "records.json": "json",
    "route53.json": "route53",
    "suricata2.json": "suricata",
    "suricata3.json": "suricata",
    "sysmon.json": "sysmon",
    "table.csv": "csv",
    "tshark.tsv": "tshark",
    "umbrella.csv": "umbrella",
    "unbound.log": "unbound",
    "windows.log": "windows-dns",
    "zeek.json": "zeek",
    "zeek.log": "zeek",
}
FEEDS = {
    "bambenek.txt": ("bambenek", "dga feed"),
    "dgarchive.csv": ("dgarchive", "dga feed"),
    "families.csv": ("csv", "table"),
    "misp.json": ("misp", "threat feed"),
    "netlab.txt": ("netlab", "dga feed"),
    "stix.json": ("stix", "threat feed"),
    "threatfox.csv": ("threatfox", "threat feed"),
    "threatfox.json": ("threatfox", "threat feed"),
    "threatfox_export.json": ("threatfox", "threat feed"),
}
LISTS = {
    "adblock.txt": ("adblock", "blocklist"),
    "crux.csv": ("crux", "top list"),
    "hosts.txt": ("hosts", "blocklist"),
    "list.txt": ("list", "list"),
    "majestic.csv": ("majestic", "top list"),
    "netlab_one_family.txt": ("netlab", "table"),
    "rpz.zone": ("rpz", "blocklist"),
    "tranco.csv": ("top-list", "top list"),
    "urlhaus.csv": ("urlhaus", "threat feed"),
}
FORMAT_OF = LOGS | {file: name for file, (name, _) in (FEEDS | LISTS).items()}


class Drip(io.RawIOBase):
    """A stream that returns one chunk for each read."""

    def __init__(self, chunks):
        self.chunks = iter(chunks)

    def read(self, size=-1):
        return next(self.chunks, b"")


def reading(data, **options):
    return Reader(io.BytesIO(data.encode() if isinstance(data, str) else data), **options)


def column(reader, field="names"):
    return [value for batch in reader for value in getattr(batch, field)]


def normalised_names(reader):
    return [name.removeprefix("https://").rstrip(".") for name in column(reader)]


def detail_rows(reader):
    return [
        row
        for batch in reader
        for row in zip(batch.names, batch.clients, batch.times, batch.outcomes, batch.is_reply, strict=True)
    ]


@pytest.mark.parametrize("file", FORMAT_OF)
@pytest.mark.parametrize("forced", [False, True])
def test_sample_gives_its_names(file, forced):
    reader = Reader(SAMPLES / file, input_format=FORMAT_OF[file] if forced else None)
    assert normalised_names(reader) == NAMES
    assert (reader.format.name, reader.damaged) == (FORMAT_OF[file], 0)


@pytest.mark.parametrize("file", FORMAT_OF)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", "\n\n"])
def test_encodings_and_line_endings(file, encoding, ending):
    text = (SAMPLES / file).read_text().rstrip("\n").replace("\n", ending)
    assert normalised_names(reading(text.encode(encoding))) == NAMES


@pytest.mark.parametrize("file", FORMAT_OF)
def test_one_byte_at_a_time(file):
    data = (SAMPLES / file).read_bytes()
    reader = Reader(Drip(data[at : at + 1] for at in range(len(data))))
    assert normalised_names(reader) == NAMES


@pytest.mark.parametrize("file", FEEDS | LISTS)
def test_kind_and_families(file):
    reader = Reader(SAMPLES / file)
    families = [family for batch in reader for family in batch.families or []]
    assert families == (["alpha", "beta", "alpha"] if file in FEEDS else [])
    assert reader.format.kind == (FEEDS | LISTS)[file][1]


@pytest.mark.filterwarnings("ignore:.*is read month first")
@pytest.mark.parametrize("file", LOGS)
def test_details(file):
    rows = detail_rows(Reader(SAMPLES / file, details=True))
    expected = [
        (name, client, START + step) for step, (name, client) in enumerate(zip(NAMES, CLIENTS, strict=True))
    ]
    assert [
        (name.rstrip("."), client, time) for name, client, time, _, reply in rows if not reply
    ] == expected
    answered = [(client, outcome) for _, client, _, outcome, _ in rows if outcome != Outcome.UNKNOWN]
    assert answered == list(zip(CLIENTS, [Outcome.RESOLVED, Outcome.NXDOMAIN, Outcome.OTHER], strict=True))


def test_a_list_has_unknown_details():
    ((name, client, time, outcome, is_reply),) = detail_rows(reading("example.com\n", details=True))
    assert (name, client, outcome, is_reply) == ("example.com", "", Outcome.UNKNOWN, False)
    assert math.isnan(time)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("zeek.log", "198.51.100.7", "0.0.0.0"),
        ("zeek.log", "198.51.100.7", "-"),
        ("route53.json", '"rcode"', '"firewall_rule_action":"BLOCK","rcode"'),
        ("adguard.json", '"Result":{}', '"Result":{"IsFiltered":true}'),
        ("umbrella.csv", "Allowed", "Blocked"),
        ("dnsmasq.log", "<CNAME>", "NODATA-IPv6"),
        ("dnsmasq.log", "reply one", "exactly denied one"),
    ],
)
def test_blocked_and_empty_answers_did_not_resolve(file, old, new):
    outcomes = column(reading((SAMPLES / file).read_text().replace(old, new), details=True), "outcomes")
    assert next(filter(None, outcomes)) == Outcome.OTHER


def test_dnsmasq_replies_follow_their_serial_number():
    lines = [
        "1 192.0.2.1/4001 query[A] example.com from 192.0.2.1",
        "2 192.0.2.2/4002 query[AAAA] example.com from 192.0.2.2",
        "1 192.0.2.1/4001 reply example.com is 198.51.100.7",
        "1 192.0.2.1/4001 reply example.com is 198.51.100.8",
        "2 192.0.2.2/4002 reply example.com is NODATA-IPv6",
    ]
    reader = Reader(Drip(f"May  1 10:00:00 dnsmasq[7]: {line}\n".encode() for line in lines), details=True)
    replies = [(client, outcome) for _, client, _, outcome, reply in detail_rows(reader) if reply]
    assert replies == [("192.0.2.1", Outcome.RESOLVED), ("192.0.2.2", Outcome.OTHER)]


def test_dnsmasq_forgets_old_unanswered_queries():
    lines = [f"query[A] {number}.example.com from 192.0.2.1" for number in range(30_000)]
    lines += ["reply 0.example.com is NXDOMAIN", "reply 29999.example.com is NXDOMAIN"]
    rows = detail_rows(reading("".join(f"dnsmasq: {line}\n" for line in lines), details=True))
    assert [name for name, *_, reply in rows if reply] == ["29999.example.com"]


def test_replies_count_as_queries_when_a_log_has_none():
    text = "".join(line for line in (SAMPLES / "bind.log").read_text().splitlines(True) if "response" in line)
    assert column(reading(text)) == NAMES
    assert not any(column(reading(text, details=True), "is_reply"))


def test_an_endpoint_is_its_own_client():
    record = {"dataset": "endpoint.events.network", "host": {"name": "desk"}, "dns.question.name": NAMES[0]}
    assert column(reading(json.dumps(record), details=True), "clients") == ["desk"]


@pytest.mark.parametrize(
    ("timestamp", "expected"),
    [
        ("1714557600.25", "2024-05-01 10:00:00.25"),
        ("1.71455760025E9", "2024-05-01 10:00:00.25"),
        ("1714557600250000", "2024-05-01 10:00:00.25"),
        ("2024-05-01T15:30:00.5+05:30", "2024-05-01 10:00:00.5"),
        ("2024-05-01 03:00:00 -0700", "2024-05-01 10:00"),
        ("5/1/2024 12:05:00 AM", "2024-05-01 00:05"),
        ("5/1/2024 1:05:00 PM", "2024-05-01 13:05"),
        ("01.05.2024 10:00:00", "2024-05-01 10:00"),
        ("5/13/2024 10:00", "2024-05-13 10:00"),
        ("01-May-2024 10:00:00", "2024-05-01 10:00"),
        ("May 1 2024 10:00:00", "2024-05-01 10:00"),
        ("1 September 2024 10:00", "2024-09-01 10:00"),
        ("September 1 2024 10:00", "2024-09-01 10:00"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*is read month first")
def test_timestamp_formats(timestamp, expected):
    (time,) = column(reading(f"time,query\n{timestamp},example.com\n", details=True), "times")
    seconds = datetime.fromisoformat(expected).replace(tzinfo=UTC).timestamp()
    assert time == pytest.approx(seconds, abs=1e-3, rel=0)


def test_a_syslog_time_lies_in_the_past_year():
    line = "<30>Jul  4 10:00:00 amber dnsmasq[7]: query[A] example.com from 192.0.2.1\n"
    moment = datetime.fromtimestamp(column(reading(line, details=True), "times")[0], UTC)
    assert (moment.month, moment.day, moment.hour) == (7, 4, 10)
    assert -2 <= (datetime.now(UTC) - moment).days <= 366


def test_zeek_columns_may_move_midway():
    second = "#separator \\x2c\n#unset_field,?\n#fields,query,ts\nfour.example.com,1\n?,2\n(empty),3\n"
    assert column(reading((SAMPLES / "zeek.log").read_text() + second)) == [*NAMES, "four.example.com"]


def test_zeek_rows_without_their_header():
    row = f"{START}.0 Cab 192.0.2.1 4000 192.0.2.53 53 udp 1 - example.com 1 C_INTERNET 1 A 3 NXDOMAIN"
    text = (row + " F F T F 0 - - F\n").replace(" ", "\t")
    assert detail_rows(reading(text, details=True)) == [("example.com", "192.0.2.1", START, 2, False)]


@pytest.mark.parametrize(
    "text",
    [
        "id;Domain\n1;a.example\n2;b.example\n",
        "id\tDOMAIN NAME\n1\ta.example\n2\tb.example\n",
        'sep=,\n"id", "fqdn"\n"1", "a.example"\n"2", " b.example "\n',
        "Weekly report,,\n,,\nid,domain,note\n1,a.example,x\n,,\n\n2,b.example\n",
        'domain,note\na.example,"two\nlines, and ""quotes"""\nb.example,5" disk\n',
        "# note\n# id,domain\n1,a.example\n# 9,old.example,gone\n2,b.example\n",
        "#,domain\n1,a.example\n#2,b.example\n",
        "id,domain\n1,a.example\nid,domain\n2,b.example\n",
        "domain\na.example\nb.example\n",
        "host,name\npc7,a.example\n10.0.0.1,b.example\n",
        "host,url\na.example,/a\nb.example,\n",
        "domain,origin,rank\na.example,US,1\nb.example,DE,2\n",
        "domain,url,URL Status\na.example,/a,200\nb.example,/b,200\n",
        "IOC Type,IOC Value,Domain\nurl,x,a.example\nhash,y,b.example\n",
        "dns.qry.name\na.example\nb.example\n",
        '"a.example"\n"b.example"\n',
    ],
)
def test_tables_as_people_save_them(text):
    reader = reading(text)
    assert (column(reader), reader.damaged) == (["a.example", "b.example"], 0)


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("domain,Asked For\nx.example,a.example\nx.example,b.example\n", "asked_for"),
        ("who,what\nx,a.example\ny,b.example\n", "2"),
        ("x;a.example;1\ny;b.example;2\n", 2),
        ("a.example\nb.example\n", "1"),
        ('{"a":{"b.c":"a.example"}}\n{"a.b":{"c":"b.example"}}\n{"a":7}\n', "a.b.c"),
        ('{"asked":[{"n":"a.example"},{"n":"b.example"}]}', ".asked[].n"),
        ('{"flow_id":1,"event_type":"tls","tls":{"sni":["a.example","b.example"]}}', "tls.sni"),
        ("#fields\tquery\tsni\nx.example\ta.example\n-\tb.example\n", "sni"),
    ],
)
def test_field(text, field):
    assert column(reading(text, field=field)) == ["a.example", "b.example"]


BAD_LINES = [
    b"two words",
    b"a\tb",
    b"a,b",
    b"name,with,commas",
    b"=cmd()",
    b"\x1b[31mred",
    b"\xff\xfd\x00",
    b"{",
    b"[",
    b'{"a": 1',
    b'"open',
    b"x" * 100_000,
    b"x " * 1_000_000,
]


@pytest.mark.parametrize("line", BAD_LINES, ids=lambda line: repr(line[:12]))
def test_a_list_may_start_with_an_invalid_line(line):
    reader = reading(line + b"\n\n # note\nexample.com\n example.net # kept\n")
    assert column(reader) == [line.decode(errors="surrogateescape"), "example.com", "example.net"]
    assert reader.format.name == "list"


@pytest.mark.parametrize("lines", [["two words"], ["{"], ["a,b", "c d", "=cmd()", "\x1b[0m"], ["wpad"] * 50])
def test_a_list_may_hold_no_valid_name(lines):
    assert column(reading("\n".join(lines) + "\n")) == lines


@pytest.mark.parametrize("text", ["", "\n\n", "# nothing yet\n", "[]", "domain,family\n", "#fields\tquery\n"])
def test_empty_inputs(text):
    reader = reading(text)
    assert column(reader) == []
    assert reader.format is not None


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b"\xd4\xc3\xb2\xa1\2\0\4\0" + bytes(40), {}, "packet capture.*tshark"),
        (bytes(range(256)) * 8, {}, "binary"),
        ("example.com\n".encode("utf-16-le") * 9, {}, "UTF-16"),
        ("<!DOCTYPE html>\n<title>Not found</title>\n", {}, "HTML"),
        ("who,what\nx,a.example\n", {}, "'who', 'what'.*`field` 2"),
        ("host,name\npc.example,a.example\n", {}, "any of 'host', 'name'.*`field`"),
        (
            '{"domain":"a.example"}',
            {"details": True, "detail_fields": {"time": "at"}},
            r"check `detail_fields\['time'\]`",
        ),
        ("1,2.5\n2,3.5\n", {}, "no domain column"),
        ('{"size": 1, "host": "desk"}\n', {}, "'size', 'host'.*`field`"),
        ('["a.example", "b.example"]', {}, "jq"),
        ("May  1 10:00:00 desk cron[7]: job done\n", {}, "log of an unknown kind.*`input_format`"),
        ("some plain words\n" * 30, {}, "no list of names"),
        ("May  1 10:00:00 dnsmasq[7]: cleared cache\n", {}, "query log"),
        ("#fields\tts\tuid\n1\tx\n", {}, "no column 'query'.*`field`"),
        ("domain,n\na.example,1\n", {"field": "site"}, "'domain', 'n'.*`field`"),
        ("domain,n\na.example,1\n", {"field": "3"}, "no column '3'"),
        ("a.example\n", {"field": "site"}, "needs a table"),
        ('{"domain": "a.example"}\n', {"field": "site"}, "no names"),
        ("a.example\n", {"input_format": "bind"}, "no names"),
        ("a.example\n", {"input_format": "rpz"}, "no names"),
        ("a.example\n", {"input_format": "misp"}, "no names"),
        ("a.example\n", {"input_format": "yaml"}, "choose from list, zeek"),
        ("[" * 100_000, {}, "nested deeper"),
        ('{"domain":"a.example"}' + '{"a":' * 100_000, {}, "nested deeper"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_what_is_not_understood_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        list(reading(data, **options))


@pytest.mark.parametrize(
    ("file", "line", "damage"),
    [
        ("zeek.log", 10, f"{START}.0\t192.0.2.1\t192.0.2.53\tcut.exa"),
        ("zeek.json", 1, '2.53","query":"cut.example.com"}'),
        ("zeek.json", 2, '{"query":"cut.exa'),
        ("zeek.json", 2, '{"a":' * 2_000_000 + "1" + "}" * 2_000_000),
        ("suricata3.json", 1, '{\n "dns": "cut'),
        ("table.csv", 3, "2024-05-01 10:00:00,192.0"),
        ("table.csv", 3, '2024-05-01 10:00:00,"192.0'),
        ("bind.log", 3, "client 192.0.2.1#4000 (cut.example.com): query: cut.exa"),
        ("coredns.log", 3, "[INFO] 192.0.2.1:4000\N{EM DASH}7 \N{LEFT DOUBLE QUOTATION MARK}A IN a.example."),
        ("dnsmasq.log", 2, "dnsmasq[7]: query[A] cut.exa"),
        ("unbound.log", 2, "unbound[7:0] info: 192.0.2.1 cut.exa"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_damage_is_counted_and_the_rest_is_read(file, line, damage):
    lines = (SAMPLES / file).read_text().splitlines()
    lines.insert(line - 1, damage)
    reader = reading("\n".join(lines) + "\n")
    assert normalised_names(reader) == NAMES
    assert (reader.damaged, reader.first_damage.line) == (1, line)


def test_an_unclosed_array_is_damage():
    reader = reading((SAMPLES / "sysmon.json").read_text().rstrip("]\n"))
    assert (column(reader), reader.first_damage.cause) == (NAMES, "the JSON is cut short")


def test_what_is_left_out_is_counted():
    reader = Reader(SAMPLES / "adblock.txt")
    list(reader)
    assert reader.passed_over == {"exceptions": 1, "IP addresses": 1, "rules that name no single domain": 2}


@pytest.mark.parametrize(
    "start",
    [
        "a.co\n",
        "wpad\n",
        "two words\n",
        "# note\nhttp://example.com/a\n",
        "domain,n\nexample.com,1\n",
        '{"domain":"example.com"}\n',
        '[\n {\n  "domain": "example.com"\n },\n',
        "#fields\tquery\nexample.com\n",
        "dnsmasq[7]: query[A] example.com from 192.0.2.1\n",
    ],
)
def test_a_live_stream_is_read_without_waiting(start):
    def chunks():
        yield from start.encode().splitlines(keepends=True)
        pytest.fail("the reader waited for more")

    assert len(next(iter(Reader(Drip(chunks())))).names) == 1


def test_reading_a_list_from_standard_input_imports_little():
    code = (
        "import sys; from dga.readers import Reader; print(*next(iter(Reader('-'))).names, "
        "*{'csv', 'msgspec', 'isal', 'dga.readers.detect.recognise'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], input=b"example.com\n", capture_output=True, check=True
    )
    assert done.stdout.split() == [b"example.com"]


def test_the_docs_name_every_format():
    page = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text()
    assert [name for name in FORMATS if f"`{name}`" not in page] == []


@pytest.mark.skipif(not SHARED.is_dir(), reason="the real samples are not part of the repository")
def test_real_samples_give_their_known_counts():
    with (SHARED / "samples.csv").open() as file:
        samples = [row for row in csv.DictReader(file) if not row["file"].startswith("psl/")]
    # The replies before a log's first query count as queries.
    with_replies = {
        "sekoia_infoblox_responses.log": 4,
        "sekoia_querylog.log": 10,
        "sekoia_v2.json": 3,
        "usiem_readme_lines.log": 3,
    }
    for sample in samples:
        reader = Reader(SHARED / sample["file"])
        if count := with_replies.get(Path(sample["file"]).name):
            assert len(column(reader)) == count
        elif sample["names"] == "0":
            with pytest.raises(InputError, match="no names"):
                column(reader)
        else:
            names = column(reader)
            assert (len(names), reader.damaged) == (int(sample["names"]), 0), sample["file"]
            if sample["first"]:
                assert (names[0], names[-1]) == (sample["first"], sample["last"]), sample["file"]


def test_dgarchive_json_is_keyed_by_seed(tmp_path):
    path = tmp_path / "today.json"
    path.write_text('{\n"bedep_dga_1f": ["a.com", "b.com"],\n"gozi_dga_2": ["c.net", null]\n}')
    reader = Reader(path)
    (batch,) = reader
    assert (list(batch.names), list(batch.families)) == (
        ["a.com", "b.com", "c.net"],
        ["bedep", "bedep", "gozi"],
    )
    assert (reader.format.name, reader.passed_over.total()) == ("dgarchive", 1)


def days(*dates, **options):
    text = "time,query\n" + "".join(f"{date},example.com\n" for date in dates)
    times = column(reading(text, details=True, **options), "times")
    return [f"{datetime.fromtimestamp(time, UTC):%b %d}" for time in times]


def test_an_ambiguous_date_warns():
    with pytest.warns(UserWarning, match="3/2/2021 is read day first: pass `day_first=False`") as caught:
        assert days("3/2/2021 10:00", "4/2/2021 10:00") == ["Feb 03", "Feb 04"]
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="read month first: pass `day_first=True`"):
        assert days("3/2/2021 10:00 AM") == ["Mar 02"]


@pytest.mark.filterwarnings("error")
def test_an_earlier_date_or_the_user_decides_the_date_order():
    assert days("4/30/2024 23:59", "5/1/2024 0:00") == ["Apr 30", "May 01"]
    assert days("30/4/2024 11:59 PM", "1/5/2024 1:00 AM") == ["Apr 30", "May 01"]
    assert days("5/1/2024 0:00", day_first=False) == ["May 01"]
    assert days("5/1/2024 1:00 AM", day_first=True) == ["Jan 05"]


@pytest.mark.parametrize("timestamp", ["2024-13-45 10:00:00", "soon", "45413.5"])
def test_an_unparsable_time_warns(timestamp):
    with pytest.warns(UserWarning, match=f"{timestamp}' cannot be read"):
        (time,) = column(reading(f"time,query\n{timestamp},example.com\n", details=True), "times")
    assert math.isnan(time)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("bambenek.txt", " ", "\N{NO-BREAK SPACE}"),
        ("bind.log", " ", "\N{NO-BREAK SPACE}"),
        ("crux.csv", "rank", "rank,remarks"),
        ("dgarchive.csv", '"0"', '"0.0"'),
        ("misp.json", '"domain"', '"Domain "'),
        ("netlab.txt", "2024-05-01 00:00:00", "45413"),
        ("netlab.txt", "2024-05-01", "1 May 2024"),
        ("stix.json", '"indicator"', '"INDICATOR"'),
        ("threatfox.json", '"domain"', '"Domain"'),
        ("tranco.csv", "1,", "1.0,"),
        ("urlhaus.csv", "# id", "Weekly report,,\n# id"),
        ("urlhaus.csv", "url,url_status", "URL,URL Status"),
    ],
)
def test_feeds_as_people_save_them(file, old, new):
    text = (SAMPLES / file).read_text()
    assert old in text
    reader = reading(text.replace(old, new))
    assert (normalised_names(reader), reader.format.name) == (NAMES, FORMAT_OF[file])


def test_a_feed_that_a_spreadsheet_has_requoted_is_refused():
    csv.writer(saved := io.StringIO()).writerows(
        csv.reader((SAMPLES / "threatfox.csv").read_text().splitlines())
    )
    with pytest.raises(InputError, match="spreadsheet"):
        column(reading(saved.getvalue()))


def test_a_typographic_dash_ends_a_family_as_a_hyphen_does():
    feed = (SAMPLES / "bambenek.txt").read_text().replace(" - ", " \N{EN DASH} ")
    assert "beta" in [family for batch in Reader(io.BytesIO(feed.encode())) for family in batch.families]


def test_an_adblock_list_may_hold_names_and_hosts_lines():
    assert column(reading("! Title: x\n||a.example^\nb.example\n0.0.0.0 c.example\n/ads/*\n")) == [
        f"{label}.example" for label in "abc"
    ]


def test_a_system_log_is_examined_again_only_when_a_dns_line_comes(monkeypatch):
    calls, find_layout = [], recognise.find_layout
    monkeypatch.setattr(recognise, "find_layout", lambda *given: calls.append(given) or find_layout(*given))
    lines = [b"May  1 10:00:00 desk cron[7]: job done\n"] * 500
    lines += [b"May  1 10:00:01 desk dnsmasq[7]: query[A] a.example ", b"from 192.0.2.1\n"]
    assert column(Reader(Drip(lines))) == ["a.example"]
    assert len(calls) < 30


def test_a_quote_in_a_scored_name_does_not_join_rows():
    rows = 'a.example\t0.000100\tbenign\t\n"b\t\tinvalid\tbad character\nc.example\t0.000100\tbenign\t\n'
    assert column(reading(rows)) == ["a.example", '"b', "c.example"]


def test_a_forced_format_may_lack_the_column_that_marks_its_replies():
    assert column(reading("a.example,x\nb.example,y\n", input_format="tshark", field="1")) == [
        "a.example",
        "b.example",
    ]


def test_codes_and_ports_as_pandas_saves_them():
    text = (
        "src,src_port,dest,query,rcode\nresolver,53.0,desk,a.example,3.0\nresolver,53.0,desk,b.example,0.0\n"
    )
    rows = detail_rows(reading(text, details=True))
    assert [(row[1], row[3]) for row in rows] == [("desk", Outcome.NXDOMAIN), ("desk", Outcome.RESOLVED)]
