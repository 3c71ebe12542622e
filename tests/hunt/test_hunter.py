"""The arguments and inputs of a hunt, and what a finding holds."""

import io
import json
from datetime import UTC, datetime, timedelta

import pytest
from hunt_logs import (
    CLIENT,
    ORDINARY,
    OTHER,
    RESOLVER,
    START,
    calls,
    clients,
    findings,
    generated,
    log,
    names_of,
    rows,
    visits,
)

import dga
from dga.errors import DgaWarning
from dga.hunt import Hunter, hunt
from dga.readers import Reader


def test_a_finding_describes_the_infection():
    *nonexistent, server = generated(20)
    lines = rows(nonexistent) + rows([f"www.{name.upper()}" for name in nonexistent], start=20)
    (finding,) = findings(lines + visits([server, "example.com", ORDINARY[0]], start=45, step=0))
    assert (finding.client, finding.names, finding.nxdomain, finding.lookups) == (CLIENT, 20, 19, 39)
    assert (finding.resolved, finding.resolved_count) == ((server,), 1)
    assert (finding.first_seen.timestamp(), finding.last_seen.timestamp()) == (START, START + 45)
    assert len(finding.examples) == 5 and set(finding.examples) <= {*nonexistent, server}
    assert "high_scores" in finding.signals and len(finding.reasons) == len(finding.signals)


def test_a_finding_lists_each_name_in_order_of_time():
    *nonexistent, server = names = generated(20)
    answers = calls(server, start=20, count=2) + calls(
        server, start=30, count=1, answer="192.0.2.7,192.0.2.8"
    )
    (finding,) = findings(answers + rows(nonexistent))
    assert [domain.domain for domain in finding.domains] == names
    first, *_, last = finding.domains
    assert (first.outcome, first.lookups, first.addresses) == ("nxdomain", 1, ())
    assert (last.outcome, last.lookups) == ("resolved", 3)
    assert last.addresses == ("192.0.2.7", "192.0.2.8", "192.0.2.9")
    assert (last.first_seen.timestamp(), last.last_seen.timestamp()) == (START + 20, START + 620)
    assert last.score == pytest.approx(dga.Detector().score(server).score)


def test_replies_give_queries_their_outcomes():
    def event(name, kind, rcode, *answers):
        ends = [(CLIENT, 40000), (RESOLVER, 53)][:: 1 if kind == "query" else -1]
        record = dict(zip(("src_ip", "src_port", "dest_ip", "dest_port"), ends[0] + ends[1], strict=True))
        dns = {"type": kind, "rrname": name, "rcode": rcode, "answers": [{"rdata": each} for each in answers]}
        return json.dumps(record | {"event_type": "dns", "dns": dns}) + "\n"

    *nonexistent, server, target = generated(21)
    queries = [event(name, "query", "NOERROR") for name in [*nonexistent, server]]
    replies = [event(name, "answer", "NXDOMAIN") for name in nonexistent]
    replies += [event(name, "answer", "NOERROR", "192.0.2.9") for name in (server, target)]
    (finding,) = hunt(log(queries + replies, header=""))
    assert (finding.client, finding.lookups, finding.nxdomain) == (CLIENT, 20, 19)
    assert finding.resolved == (server,)
    assert [finding.nxdomain for finding in hunt(log(replies, header=""))] == [19]


@pytest.mark.parametrize("lines", [[], rows(["example.com"]), rows(["printer"]), visits(ORDINARY[:1])])
def test_a_log_with_nothing_to_judge_gives_no_finding(lines):
    assert findings(lines) == hunt() == []


def test_a_plain_list_is_one_client_with_no_time():
    (finding,) = hunt(log([name + "\n" for name in generated(30)], header=""))
    assert (finding.client, finding.first_seen, finding.last_seen, finding.names) == (None, None, None, 30)
    assert {(domain.outcome, domain.first_seen) for domain in finding.domains} == {("unknown", None)}


@pytest.mark.parametrize("time", ["-5", "never"])
def test_impossible_times_count_as_missing(time):
    with pytest.warns(DgaWarning, match="cannot be read"):
        (finding,) = findings(line.replace(str(START), time) for line in rows(generated(30), step=0))
    assert (finding.client, finding.first_seen) == (CLIENT, None)


def test_times_far_in_the_future_are_no_times_and_still_give_a_finding():
    with pytest.warns(DgaWarning):
        (finding,) = findings(rows(generated(20), start=9 * 10**10))
    assert finding.first_seen is None


def test_a_clock_that_starts_at_1970_gives_valid_times():
    (finding,) = findings(rows(generated(20), start=3 - START))
    assert finding.first_seen == datetime(1970, 1, 1, 0, 0, 3, tzinfo=UTC)
    assert finding.last_seen == datetime(1970, 1, 1, 0, 0, 22, tzinfo=UTC)


def test_the_window_limits_how_far_apart_names_may_be():
    sparse = rows(generated(30), step=3000)
    assert clients(sparse, window="1h") == []
    assert clients(sparse) == clients(sparse, window=timedelta(hours=12)) == [CLIENT]
    assert clients(rows(generated(12), start=3594), window="1m") == [CLIENT]


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("15 min", 900), ("1h30m", 5400), (2.5, 2.5)])
def test_durations(text, seconds):
    assert Hunter(window=text).window == seconds


@pytest.mark.parametrize("text", ["", "soon", "-5m", "0", "nan", "5ms", "999w"])
def test_bad_durations(text):
    with pytest.raises(dga.InputError, match="the window must be"):
        Hunter(window=text)


def test_the_detector_sets_the_allowlist():
    names = generated(20)
    assert clients(rows(names), detector=dga.Detector(allow=names)) == []
    (finding,) = findings(rows(names), detector=dga.Detector(allow=names[:5]))
    assert names_of(finding) == set(names[5:])


def test_a_higher_false_positive_rate_asks_for_fewer_names():
    lines = [line for count in range(1, 20) for line in rows(generated(count, count), f"10.1.0.{count}")]
    strict, lenient = (set(clients(lines, detector=dga.Detector(fpr=fpr))) for fpr in (0.0001, 0.01))
    assert set() < strict < lenient


@pytest.mark.parametrize(
    ("client", "entry"),
    [(CLIENT, CLIENT), ("10.0.8.7", "10.0.8.0/24"), ("2001:db8::7", "2001:db8::/64"), ("Sandbox", "sandbox")],
)
def test_an_allowed_client_is_not_reported(client, entry):
    lines = rows(generated(20), client) + rows(generated(20, seed=1), OTHER)
    assert set(clients(lines)) == {client.lower(), OTHER}
    assert clients(lines, allow_clients=[entry]) == clients(lines, allow_clients=entry) == [OTHER]


def export(header, row):
    return io.BytesIO("\n".join([header, *map(row.format, generated(25)), ""]).encode())


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("host,src,name", "dns1,pc7,{}"),
        ("hostname,src,url", "dns1.corp.example,pc7,https://{}/a"),
        ("name,hostname,client", "Some One,{},pc7"),
        ("TimeGenerated [UTC],SrcIpAddr,DnsQuery", "2024-05-01T10:00:00Z,pc7,{}"),
        ("", '{{"device_name":"dns1","source":{{"ip":"pc7"}},"name":"{}"}}'),
        ("", '{{"preview":false,"result":{{"src":"pc7","query":"{}"}}}}'),
        ("ip.src,dns.qry.name,dns.flags.rcode", "pc7,{},3"),
        ("ip.src\tip.dst\tdns.qry.name\tdns.flags.rcode", "pc7\tresolver\t{0}\t\nresolver\tpc7\t{0}\t3"),
    ],
)
def test_exports_name_the_client(header, row):
    (finding,) = hunt(export(header, row))
    assert (finding.client, finding.lookups) == ("pc7", 25)


def test_library_messages_name_arguments():
    with pytest.raises(dga.InputError, match="check `field` and `input_format`"):
        hunt(Reader(export("client,query", "10.0.0.7,{}"), field="client", details=True))
    with pytest.warns(DgaWarning, match=r"no clients.*`detail_fields\['client'\]`"):
        assert [finding.client for finding in hunt(export("who,query", "pc7,{}"))] == [None]


def test_a_reader_needs_details():
    with pytest.raises(dga.InputError, match="details=True"):
        hunt(Reader(log([])))


@pytest.mark.parametrize("source", [["dns.log"], io.StringIO("a.com")])
def test_a_log_of_the_wrong_type_is_refused(source):
    with pytest.raises(TypeError, match="a path or a binary file"):
        hunt(source)
