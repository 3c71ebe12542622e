"""A log with a row for each query and each reply gives each look-up once, whatever its columns and order."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pytest
from test_chunking import check_chunkings
from test_readers import Drip, column, detail_rows, reading
from vendor_logs import ANSWER, CLIENT, EPOCH, ISO, NAME, records

from dga.errors import DgaWarning, InputError
from dga.readers import Outcome, Reader

pytestmark = pytest.mark.filterwarnings("error")

SERVER = "192.0.2.53"
LOOKUPS = [(f"n{at}.example", f"10.0.0.{at % 17}", "NXDOMAIN" if at % 3 else "NOERROR") for at in range(20)]


def packets(name, client, rcode, query_rcode=""):
    return [
        {"src": client, "dst": SERVER, "query": name, "rcode": query_rcode},
        {"src": SERVER, "dst": client, "query": name, "rcode": rcode},
    ]


def with_ports(query, reply):
    return [query | {"src_port": 5000, "dst_port": 53}, reply | {"src_port": 53, "dst_port": 5000}]


def with_types(query, reply):
    return [query | {"message_type": "query"}, reply | {"message_type": "response"}]


SHAPES = {
    "client": lambda name, client, rcode: [
        {"client": client, "query": name, "rcode": each} for each in ("", rcode)
    ],
    "packets": packets,
    "a query's code": lambda *lookup: packets(*lookup, "NOERROR"),
    "ports": lambda *lookup: with_ports(*packets(*lookup, "NOERROR")),
    "types": lambda *lookup: with_types(*packets(*lookup, "NOERROR")),
    "replies with ports": lambda *lookup: with_ports(*packets(*lookup))[1:],
    "one row": lambda name, client, rcode: packets(name, client, "", rcode)[:1],
}


def as_csv(rows):
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


SYNTAXES = {
    "csv": as_csv,
    "json": lambda rows: records(*({key: value for key, value in row.items() if value} for row in rows)),
    "pairs": lambda rows: "".join(" ".join(f"{k}={v}" for k, v in row.items() if v) + "\n" for row in rows),
}


def check(text, lookups=LOOKUPS):
    rows = detail_rows(reading(text, details=True))
    assert sorted(row[:2] for row in rows if not row[4]) == sorted(each[:2] for each in lookups)
    assert {(name, client, outcome) for name, client, _, outcome, _ in rows if outcome} == {
        (name, client, Outcome.RESOLVED if rcode == "NOERROR" else Outcome.NXDOMAIN)
        for name, client, rcode in lookups
    }
    assert sorted(column(reading(text))) == sorted(each[0] for each in lookups)


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_look_up_counts_once(shape, syntax, order):
    check(SYNTAXES[syntax]([row for lookup in LOOKUPS for row in SHAPES[shape](*lookup)][::order]))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("shape", SHAPES)
def test_any_chunking(shape, order):
    text = as_csv([row for lookup in LOOKUPS for row in SHAPES[shape](*lookup)][::order])
    check_chunkings(text.encode(), [{}, {"details": True}])


def test_many_queries_may_come_before_their_replies():
    check(as_csv([packets(*lookup, "NOERROR")[half] for half in (0, 1) for lookup in LOOKUPS]))


@pytest.mark.parametrize(
    ("query", "reply"),
    [
        ("DNS Query|1|src={0} dst={1}", "DNS Response|1|src={0} dst={1} cs4={2} cs4Label=Code"),
        ("DNS Query|1|src={0} rcode=NOERROR", "DNS Response|1|src={0} rcode={2}"),
        ("DNS|1|src={0} dst={1} dpt=53", "DNS|1|src={1} spt=53 dst={0} outcome={2}"),
        (None, "DNS Query|1|src={0} rcode={2}"),
    ],
)
def test_cef(query, reply):
    check(
        "".join(
            f"CEF:0|Maker|Box|1|7|{line.format(client, SERVER, rcode)} request={name}\n"
            for name, client, rcode in LOOKUPS
            for line in filter(None, [query, reply])
        )
    )


def test_a_row_typed_as_a_query_may_hold_its_outcome():
    rows = [{"type": "query", "src": client, "query": name, "rcode": code} for name, client, code in LOOKUPS]
    check(as_csv(rows[1:]), LOOKUPS[1:])


def test_cef_with_no_codes():
    lines = (f"CEF:0|Maker|Box|1|7|{kind}|1|src={CLIENT} query={NAME}\n" for kind in ("Query", "Response"))
    assert column(reading("".join(lines))) == [NAME]


STREAM = [
    {"query": [name] * 2, "message_type": ["QUERY", "RESPONSE"], "src_ip": client, "reply_code": rcode}
    for name, client, rcode in LOOKUPS
]


def test_splunk_stream():
    check(records(*STREAM))
    check(records(*({"preview": False, "result": {f"{k}{{}}": v for k, v in row.items()}} for row in STREAM)))
    check(as_csv([row | {key: "\n".join(row[key]) for key in ("query", "message_type")} for row in STREAM]))
    table = pa.Table.from_pylist(STREAM)
    assert detail_rows(Reader(table, details=True))[0][::3] == (LOOKUPS[0][0], Outcome.RESOLVED)
    assert len(column(Reader(table))) == len(LOOKUPS)


def test_a_list_of_names_keeps_its_duplicates():
    assert column(reading(json.dumps({"domains": [NAME, NAME]}))) == [NAME, NAME]
    assert column(reading(f"domain,resolved_ip\n{NAME},\n{NAME},{ANSWER}\n")) == [NAME, NAME]


@pytest.mark.parametrize(
    "rows", [["a,A,", "b,A,0"], ["a,AAAA,", "a,A,0"], ["a,A,0"] * 50 + ["a,A,", "a,A,0"]]
)
def test_a_timeout_is_not_the_query_of_another_look_up(rows):
    text = "client,qtype,rcode,query\n" + "".join(f"{row},{NAME}\n" for row in rows)
    assert len(column(reading(text))) == len(rows)


def table(hosts, header="src,dst"):
    return f"time,{header},query,rcode\n" + "".join(f"{ISO},{each},{NAME},3\n" for each in hosts)


@pytest.mark.parametrize(
    "text",
    [
        table([f"8.8.8.8,{CLIENT}"]),
        table([f"{CLIENT},8.8.8.8"]),
        table([f"{CLIENT},198.41.0.{at}" for at in range(9)]),
        table([f"{CLIENT},{SERVER}"], "client,server"),
        table([f"{CLIENT},{SERVER},5000"], "src,dst,src_port"),
    ],
)
def test_the_hosts_show_which_is_the_client(text):
    assert set(column(reading(text, details=True), "clients")) == {CLIENT}


def test_two_hosts_alone_are_ambiguous():
    text = table([f"{SERVER},{CLIENT}"] * 30)
    with pytest.warns(DgaWarning, match=f"{SERVER} is taken for a client"):
        column(reading(text, details=True))
    assert set(column(reading(text, details=True, detail_fields={"client": "dst"}), "clients")) == {CLIENT}


@pytest.mark.parametrize("resolvers", [2, 4, 8])
@pytest.mark.parametrize("kind", ["", "RESPONSE"])
def test_a_client_may_have_several_resolvers(resolvers, kind):
    text = table([f"{CLIENT},10.1.0.{at % resolvers},{kind}" for at in range(300)], "src,dst,message_type")
    with pytest.warns(DgaWarning, match=f"{CLIENT} is taken for a client"):
        assert set(column(reading(text, details=True), "clients")) == {CLIENT}


@pytest.mark.parametrize("title", ["computer", "ComputerName", "device_name"])
def test_a_computer_is_a_client(title):
    text = table([f"pc,10.1.0.{at}" for at in range(40)], f"{title},dst")
    assert set(column(reading(text, details=True), "clients")) == {"pc"}


def test_the_first_rows_do_not_reverse_a_sorted_log():
    hosts = [(CLIENT, f"10.1.0.{at}") for at in range(20)] + [(f"10.2.0.{at}", SERVER) for at in range(50)]
    text = table(map(",".join, hosts))
    assert column(reading(text, details=True), "clients") == [client for client, _ in hosts]


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("extra", [{}, {"message_type": "response"}, {"computer": "sensor"}])
def test_one_source_with_many_destinations_is_a_server(syntax, extra):
    with pytest.warns(DgaWarning, match=f"{SERVER} is taken for a server"):
        check(SYNTAXES[syntax]([packets(*lookup)[1] | extra for lookup in LOOKUPS]))


@pytest.mark.parametrize("unanswered", [1, 7, 240])
def test_a_log_may_start_with_unanswered_queries(unanswered):
    top = [with_types(*packets("top.example", CLIENT, ""))[0]] * unanswered
    text = as_csv(top + [row for lookup in LOOKUPS for row in with_types(*packets(*lookup))][::-1])
    clients = column(reading(text, details=True), "clients")
    assert clients[unanswered:] == [client for _, client, _ in LOOKUPS[::-1] for _ in range(2)]


def count_lookups(text):
    """Return the number of look-ups, which must be the same with and without details."""
    count = len(column(reading(text)))
    assert sum(not row[4] for row in detail_rows(reading(text, details=True))) == count
    check_chunkings(text.encode(), [{}])
    return count


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("shape", ["client", "types"])
@pytest.mark.parametrize(("delay", "count"), [(5, 1), (3600, 2)])
def test_rows_far_apart_in_time_are_no_pair(delay, count, shape, syntax, order):
    query, reply = SHAPES["client"](NAME, CLIENT, "NXDOMAIN")
    rows = [query | {"time": EPOCH}, reply | {"time": EPOCH + delay}]
    rows = with_types(*rows) if shape == "types" else rows
    assert count_lookups(SYNTAXES[syntax](rows[::order])) == count


def test_the_time_may_be_in_two_columns_or_in_a_syslog_header():
    rows = (f"2024-05-0{day},10:00:00,{CLIENT},{NAME},{code}\n" for day, code in [(1, ""), (2, "3")])
    assert count_lookups("date,time,client,query,rcode\n" + "".join(rows)) == 2
    line = "2024-05-0{}T10:00:00Z box CEF:0|Maker|Box|1|7|{}|1|src=10.0.0.1 query=a.example\n"
    assert count_lookups(line.format(1, "Query") + line.format(2, "Response")) == 2


@pytest.mark.parametrize("rcode", ["NOERROR", "NXDOMAIN", ""])
def test_a_blocked_row_is_a_look_up_of_its_own(rcode):
    rows = f"{CLIENT},{NAME},allowed,{rcode}\n{CLIENT},{NAME},blocked,\n"
    assert count_lookups(f"client,query,action,rcode\n{rows}") == 2


def test_a_blocked_packet_keeps_its_client():
    rows = [row | {"action": "allow"} for lookup in LOOKUPS for row in packets(*lookup)]
    rows += [row | {"action": "block"} for row in packets(NAME, CLIENT, "NXDOMAIN")]
    assert count_lookups(as_csv(rows)) == len(LOOKUPS) + 1
    assert column(reading(as_csv(rows), details=True), "clients")[-2:] == [CLIENT] * 2


def test_a_table_with_no_clients_is_not_paired():
    assert count_lookups(f"domain,family,rcode\n{NAME},x,\n{NAME},y,NXDOMAIN\n") == 2


def test_a_live_log_waits_only_until_it_shows_its_clients():
    def chunks():
        yield table(f"10.0.0.{at},{SERVER}" for at in range(8)).encode()
        raise AssertionError("it waited")

    assert next(iter(Reader(Drip(chunks()), details=True))).clients[0] == "10.0.0.0"


def test_the_rows_before_a_truncated_end_count():
    names = []
    with pytest.raises(InputError, match="truncated"):
        for batch in reading(gzip.compress(table([f"{CLIENT},8.8.8.8"]).encode())[:-4], details=True):
            names += batch.names
    assert names == [NAME]
