"""Each product's log gives its look-up once, with the right client, time and outcome, in any wrapper."""

import csv
import io
import json
import re
import warnings

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from test_chunking import check_chunkings
from test_readers import SAMPLES, Drip, column, reading
from vendor_logs import (
    ANSWER,
    BIND_QUERY,
    CLIENT,
    DNSMASQ_QUERY,
    EPOCH,
    ISO,
    JSON_LOGS,
    NAME,
    OTHER_LOGS,
    TEXT_LOGS,
    records,
)

from dga._util.strings import StringArray
from dga.errors import DgaWarning, InputError
from dga.readers import Outcome, Reader
from dga.readers.match import contains_any
from dga.readers.syntax.pairs import parse_pairs, split_pairs
from dga.readers.titles import flattened

pytestmark = pytest.mark.filterwarnings("error")

LOGS = [*TEXT_LOGS, *JSON_LOGS, *OTHER_LOGS]
NOISE = "2024-05-01T09:00:00+00:00 gw cron[7]: job done\n"
WRAPPERS = {
    "RFC 3164": lambda line: f"<30>May  1 2024 10:00:00 gw app[7]: {line}",
    "RFC 5424": lambda line: f'<30>1 {ISO} gw app 7 - [meta id="a\\]b"] \ufeff{line}',
    "journald": lambda line: json.dumps({"__REALTIME_TIMESTAMP": f"{EPOCH}000000", "MESSAGE": line}),
    "Docker": lambda line: json.dumps({"log": line + "\n", "stream": "stdout", "time": ISO}),
    "CRI": lambda line: f"{ISO} stdout F {line}",
}


def ids(logs):
    return [f"{name}-{index}" for index, (name, _, _) in enumerate(logs)]


def check(text, name, outcome, **options):
    reader = reading(text, details=True, **options)
    rows = [
        row
        for batch in reader
        for row in zip(
            batch.names,
            batch.clients,
            batch.times,
            batch.outcomes,
            batch.is_reply,
            batch.answers,
            strict=True,
        )
    ]
    assert (reader.format.name, reader.damaged) == (name, 0)
    assert {(row[0].rstrip("."), row[1], row[2]) for row in rows} == {(NAME, CLIENT, EPOCH)}
    assert [row[4] for row in rows].count(False) == 1
    assert {Outcome(row[3]).name for row in rows} - {"UNKNOWN"} == {outcome} - {"UNKNOWN"}
    if ANSWER in str(text):
        assert rows[-1][5] == ANSWER
    assert [each.rstrip(".") for each in column(reading(text, **options))] == [NAME]


@pytest.mark.parametrize(("name", "outcome", "text"), LOGS, ids=ids(LOGS))
def test_each_log(name, outcome, text):
    check(text, name, outcome)
    check(text, name, outcome, input_format=name)


@pytest.mark.parametrize(("name", "outcome", "text"), LOGS[::3], ids=ids(LOGS[::3]))
def test_any_chunking(name, outcome, text):
    check_chunkings(text.encode(), [{"details": True}])


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(("name", "outcome", "text"), TEXT_LOGS + JSON_LOGS, ids=ids(TEXT_LOGS + JSON_LOGS))
def test_wrappers(wrapper, name, outcome, text):
    lines = ["started"] * 30 + text.splitlines()
    if wrapper != "CRI":  # the wrapper has the time and the program
        lines = [re.sub(r"^2024\S+ \w+ \w+\[7\]: ", "", line) for line in lines]
    check("".join(WRAPPERS[wrapper](line) + "\n" for line in lines), name, outcome)


@pytest.mark.parametrize(("name", "outcome", "text"), JSON_LOGS, ids=ids(JSON_LOGS))
def test_json_records_read_the_same_as_a_table(name, outcome, text):
    rows = [flattened(json.loads(line)) for line in text.splitlines()]
    writer = csv.DictWriter(table := io.StringIO(), list({key: None for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    check(table.getvalue(), name, outcome)


@pytest.mark.parametrize(("name", "outcome", "text"), JSON_LOGS, ids=ids(JSON_LOGS))
def test_json_records_read_the_same_as_parquet(name, outcome, text):
    rows = [json.loads(line) for line in text.splitlines()]
    parquet.write_table(pa.Table.from_struct_array(pa.array(rows)), file := io.BytesIO())
    check(file.getvalue(), name, outcome)


@pytest.mark.parametrize(
    ("noise", "log"),
    [
        (NOISE, TEXT_LOGS[0]),
        (NOISE, TEXT_LOGS[-1]),
        (records({"host": "gw.example", "message": "x" * 40}), JSON_LOGS[4]),
    ],
)
def test_any_number_of_other_lines_may_come_first(noise, log):
    name, outcome, text = log
    check(noise * 50_000 + text, name, outcome)


def test_line_numbers_count_the_lines_that_came_first():
    reader = reading(NOISE * 50_000 + DNSMASQ_QUERY + "dnsmasq[7]: query[A] cut")
    assert (column(reader), reader.first_damage.line) == ([NAME], 50_002)
    assert reader.passed_over == {"other log lines": 50_000}


def test_a_long_log_with_no_look_up_is_refused():
    with pytest.raises(InputError, match="log of an unknown kind"):
        column(reading(NOISE * 50_000))


MIXED = {
    file: (SAMPLES / file).read_text()
    for file in (
        "bind.log",
        "dnsmasq.log",
        "zeek.log",
        "zeek.json",
        "suricata2.json",
        "table.csv",
        "umbrella.csv",
        "coredns.json",
    )
} | {"other table": f"domain,time,client,rcode\n{NAME},{ISO},{CLIENT},3\n", "sysmon": JSON_LOGS[5][2]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("first", "second"), [(one, other) for one in MIXED for other in MIXED if one != other]
)
def test_a_second_format_is_an_error_after_the_first_is_read(first, second):
    names = []
    with pytest.raises(InputError, match="another layout"):
        for batch in reading(MIXED[first] + MIXED[second]):
            names += batch.names
    alone = column(reading(MIXED[first]))
    assert names[: len(alone)] == alone


def test_choosing_one_of_two_formats_gives_a_warning():
    with pytest.warns(DgaWarning, match="may be look-ups.*from line 1: 1"):
        assert column(reading(BIND_QUERY + DNSMASQ_QUERY, input_format="dnsmasq")) == [NAME]


def test_lines_of_an_unknown_server_give_a_warning():
    with pytest.warns(DgaWarning, match="may be look-ups.*from line 3: 2"):
        column(reading(DNSMASQ_QUERY + NOISE + "May  1 10:00:00 gw other: query for b.example.com\n" * 2))


def test_a_live_stream_warns_before_its_end():
    def chunks():
        yield (DNSMASQ_QUERY + "May  1 10:00:00 gw other: query for b.example.com\n" * 1000).encode()
        assert "1,000 so far" in str(caught[0].message)

    with warnings.catch_warnings(record=True, action="always") as caught:
        column(Reader(Drip(chunks())))
    assert len(caught) == 1


def test_each_record_of_an_api_response_keeps_its_client():
    items = [
        {"domain": f"{number}.example.com", "client": f"pc{number}", "note": "x" * 200}
        for number in range(6000)
    ]
    assert column(reading(json.dumps({"data": items}), details=True), "clients") == [
        item["client"] for item in items
    ]


def test_codes_as_pandas_saves_them():
    check(
        f"timestamp,type,status,domain,client,reply_type\n{EPOCH},1.0,2.0,{NAME},{CLIENT},2.0\n",
        "pihole",
        "NXDOMAIN",
    )


def test_a_windows_domain_is_not_taken_for_the_names():
    with pytest.raises(InputError, match="any of 'Domain', 'Asked'"):
        column(reading("Domain,Asked\n" + f"CORP,{NAME}\n" * 30))


@pytest.mark.parametrize("client", ["fe80::7%eth0", "fe80::7"])
@pytest.mark.parametrize(
    "log", [TEXT_LOGS[0], TEXT_LOGS[6], TEXT_LOGS[9]], ids=["bind", "unbound", "dnsmasq"]
)
def test_link_local_clients(log, client):
    assert set(column(reading(log[2].replace(CLIENT, client), details=True), "clients")) == {"fe80::7"}


@pytest.mark.parametrize(
    ("description", "text"),
    [
        (
            'fields = { name = "asked.for", client = "who", time = "at", rcode = "ok" }\n'
            'values.rcode.NXDOMAIN = ["no"]',
            records({"asked": {"for": NAME}, "who": CLIENT, "at": ISO, "ok": "no"}),
        ),
        (
            'fields = { name = "Asked", client = "who", time = "at", rcode = "ok" }',
            f"who;at;asked;ok\n{CLIENT};{ISO};{NAME};3\n",
        ),
        (
            'fields = { name = "asked", client = "who", rcode = "ok" }',
            f"{NOISE}{ISO} box: who={CLIENT} asked={NAME} ok=3\n",
        ),
        ('fields = { name = "3", client = "1", time = "2", rcode = "4" }', f"{CLIENT},{ISO},{NAME},3\n"),
        (
            "patterns = ['(?P<client>\\S+) wanted (?P<name>\\S+): (?P<rcode>\\w+)']",
            f"{NOISE}{ISO} {CLIENT} wanted {NAME}: NXDOMAIN\n",
        ),
        ('extends = "csv"\nfields.client = "who"', f"who,time,query,rcode\n{CLIENT},{ISO},{NAME},3\n"),
    ],
)
def test_a_user_describes_a_format(tmp_path, description, text):
    (path := tmp_path / "ours.toml").write_text(description, "utf-8-sig")
    check(text, "ours", "NXDOMAIN", input_format=str(path))


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ("fields = ", "ours.toml: Invalid value"),
        ('feilds.name = "a"', "unknown key 'feilds'"),
        ("fields.name = 3", "fields: Expected `str`"),
        ('fields = { name = "a", host = "b" }', "unknown attribute 'host'"),
        ('fields.client = "a"', "give fields.name"),
        ("patterns = ['(?P<name>']", "is no regular expression"),
        ('extends = "nothing"', "unknown format to extend"),
        ('fields.name = "a"\nextract.name = "x"', "needs a group"),
    ],
)
def test_mistakes_in_a_description(tmp_path, description, message):
    (path := tmp_path / "ours.toml").write_text(description)
    with pytest.raises(InputError, match=message):
        Reader("-", str(path))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.dictionaries(
        st.text("abc_", min_size=1, max_size=3), st.from_regex(r"(\w[\w :/]*\w)?", fullmatch=True)
    ),
    st.sampled_from(" \t,^"),
    st.sampled_from(["", '"']),
)
def test_pairs_round_trip(pairs, separator, quote):
    line = "<13>header|" + separator.join(f"{key}={quote}{value}{quote}" for key, value in pairs.items())
    assert parse_pairs(line.encode()) == pairs
    columns = split_pairs(StringArray.of([line, ""]), [key.upper() for key in pairs])
    assert [list(each) for each in columns] == [[value, ""] for value in pairs.values()]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("ab\0", max_size=5)), st.lists(st.text("ab\0", min_size=1, max_size=3)))
def test_contains_any_matches_python(texts, parts):
    assert contains_any(StringArray.of(texts), parts).tolist() == [
        any(part in text for part in parts) for text in texts
    ]
