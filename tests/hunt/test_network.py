"""Resolvers, and providers that answer with an address of their own for names that do not exist."""

import pytest
from hunt_logs import (
    CLIENT,
    DAY,
    ORDINARY,
    OTHER,
    RESOLVER,
    calls,
    clients,
    findings,
    generated,
    log,
    rows,
    visits,
)

from dga.errors import DgaWarning
from dga.hunt import Hunter, hunt, network

UPSTREAM, PROVIDER = "192.0.2.1", "203.0.113.80"
*FAILURES, SERVER = generated(31)
REWRITTEN = rows(FAILURES, rcode="NOERROR", answer=PROVIDER)


def test_a_resolver_is_not_reported_for_queries_that_it_forwards():
    asked = rows(FAILURES) + calls(SERVER, start=31)
    forwarded = [line.replace(f"{CLIENT}\t{RESOLVER}", f"{RESOLVER}\t{UPSTREAM}") for line in asked]
    assert clients(forwarded + asked) == clients(forwarded, asked) == [CLIENT]
    assert clients(forwarded + asked, allow_clients=[CLIENT]) == []


def test_an_infected_resolver_is_reported_with_its_own_names_alone():
    asked = rows(FAILURES) + calls(SERVER, start=31)
    forwarded = [line.replace(f"{CLIENT}\t{RESOLVER}", f"{RESOLVER}\t{UPSTREAM}") for line in asked]
    own = rows(generated(20, seed=1), RESOLVER, start=10, server=UPSTREAM)
    found = {finding.client: (finding.names, finding.resolved) for finding in findings(forwarded, asked, own)}
    assert found == {CLIENT: (31, (SERVER,)), RESOLVER: (20, ())}


def test_a_clients_query_90_days_later_does_not_clear_a_resolver():
    lines = rows(FAILURES, RESOLVER, server=UPSTREAM) + rows(FAILURES, start=90 * DAY)
    assert set(clients(lines)) == {CLIENT, RESOLVER}


def test_a_client_that_is_its_own_resolver_is_reported():
    assert clients(rows(FAILURES, "127.0.0.1", server="127.0.0.1")) == ["127.0.0.1"]


BESIDE = {
    "nothing": [],
    "browsing": visits(ORDINARY, step=60),
    "a few real failures": rows(ORDINARY[:5], OTHER),
    "the same few failures on many clients": [
        line for number in range(50) for line in rows(ORDINARY[:5], f"10.1.0.{number}")
    ],
    "failures under a local suffix": rows(generated(60, seed=1, suffix=".lan"), OTHER),
    "failed mail queries": rows(ORDINARY[:60], OTHER, qtype="MX"),
    "NXDOMAIN for AAAA": rows(FAILURES, qtype="AAAA"),
    "empty answers for AAAA": rows(FAILURES, rcode="NOERROR", qtype="AAAA"),
}


@pytest.mark.parametrize("case", BESIDE)
def test_a_provider_that_rewrites_nxdomain_hides_no_infection(case):
    (finding,) = findings(REWRITTEN + BESIDE[case])
    assert (finding.client, finding.nxdomain, finding.resolved) == (CLIENT, 30, ())


def test_rewriting_is_seen_in_a_table_that_gives_noerror_with_no_address():
    lines = [f"{CLIENT},{name},NOERROR,{answer}\n" for name in FAILURES for answer in (PROVIDER, "")]
    (finding,) = hunt(log(lines, header="client,query,rcode,answers\n"))
    assert (finding.nxdomain, finding.resolved) == (30, ())


def test_the_live_server_is_the_name_with_another_address():
    (finding,) = findings(REWRITTEN + calls(SERVER, start=31) + rows(ORDINARY[:5], OTHER))
    assert (finding.nxdomain, finding.resolved) == (30, (SERVER,))


def test_rewriting_is_seen_in_a_sample_of_a_large_log(monkeypatch):
    monkeypatch.setattr(network, "MAX_SAMPLE_ROWS", 200)
    rewritten = rows(generated(300), rcode="NOERROR", answer=PROVIDER)
    assert clients(rewritten, visits(ORDINARY[10:], OTHER), rows(ORDINARY[:10], OTHER)) == [CLIENT]


def test_advertising_names_on_one_address_are_not_taken_for_rewritten():
    assert clients(REWRITTEN + rows(ORDINARY[:60], OTHER)) == []


@pytest.mark.filterwarnings("ignore:.*no response codes")
def test_a_few_advertising_names_on_one_address_are_no_failures_even_if_nothing_else_fails():
    assert clients(REWRITTEN[:15]) == []
    sites = [f"site{number}{name}" for number in range(4000 // len(ORDINARY) + 1) for name in ORDINARY]
    assert clients(REWRITTEN + visits(sites, OTHER)) == []
    assert clients(REWRITTEN + rows(ORDINARY[:60], OTHER, rcode="-")) == []


def test_a_hunt_says_once_which_answer_it_reads_as_nxdomain():
    hunter = Hunter()
    hunter.read(log(REWRITTEN))
    with pytest.warns(DgaWarning, match=f"the answer {PROVIDER} is read as NXDOMAIN") as caught:
        assert hunter.findings() == hunter.findings()
    assert hunter.summary().gaps == tuple(str(each.message) for each in caught) and len(caught) == 1
