"""What a hunt must find: a generator's names, its live server, and the other clients that call it."""

import pytest
from hunt_logs import (
    CLIENT,
    DAY,
    HOUR,
    ORDINARY,
    OTHER,
    START,
    calls,
    clients,
    findings,
    generated,
    hexadecimal,
    names_of,
    rows,
    visits,
    word_pairs,
)

import dga

*FAILURES, SERVER = generated(21)
CALLING_HOME = rows(FAILURES) + calls(SERVER, start=21)


@pytest.mark.parametrize(
    ("rcode", "answer", "outcome"),
    [
        ("NXDOMAIN", "-", "nxdomain"),
        ("SERVFAIL", "-", "other"),
        ("NOERROR", "0.0.0.0", "other"),
        ("-", "-", "unknown"),
    ],
)
def test_a_burst_is_found_unless_it_resolves(rcode, answer, outcome):
    (finding,) = findings(rows(generated(30), rcode=rcode, answer=answer))
    assert (finding.client, finding.names, finding.resolved) == (CLIENT, 30, ())
    assert {domain.outcome for domain in finding.domains} == {outcome}


def test_a_slow_infection_is_found_among_browsing_and_dead_links():
    names = generated(20)
    clean = visits(ORDINARY[5:], step=150) + rows(ORDINARY[:5], start=1800, step=4 * HOUR)
    (finding,) = findings(rows(names, step=HOUR) + clean)
    assert (names_of(finding), finding.resolved) == (set(names), ())


def test_a_burst_is_found_behind_a_proxy_with_no_response_codes():
    names = generated(30)
    (finding,) = findings(rows(ORDINARY, rcode="-", step=60) + rows(names, rcode="-", start=HOUR, step=20))
    assert set(names) <= names_of(finding) and finding.names < 50


def test_ordinary_names_of_one_style_join_no_generator():
    names = generated(15)
    (finding,) = findings(rows([name for pair in zip(ORDINARY, names, strict=False) for name in pair]))
    assert set(names) <= names_of(finding) and finding.names <= 17


def test_weak_names_add_up():
    detector = dga.Detector()
    results = detector.score_many(generated(5000, seed=1, lengths=(4, 7)))
    p_values = detector.model.false_positive_rates(results.scores)
    weak = list(results.names.take((p_values > 0.005) & (p_values < 0.05)))[:30]
    (finding,) = findings(rows(weak))
    assert finding.flagged == 0 and finding.names >= 25


def test_a_word_list_generator_is_found_by_resemblance():
    (finding,) = findings(rows(word_pairs(40)))
    assert "resemblance" in finding.signals
    assert finding.flagged < 20 and finding.names >= 35


def test_names_under_alternative_roots_count():
    assert clients(rows(generated(20, suffix=".bit"))) == [CLIENT]


def test_a_few_names_are_a_finding_only_if_retried_for_hours():
    assert clients(rows(generated(3), step=10)) == []
    (finding,) = findings(rows(generated(4) * 100, step=150))
    assert "retries" in finding.signals and (finding.names, finding.lookups) == (4, 400)


def test_bursts_on_different_days_are_one_finding():
    (finding,) = findings(rows(generated(20)) + rows(generated(400, seed=1), start=3 * DAY, step=60))
    assert finding.names == 420


def test_two_generators_on_one_client_are_one_finding():
    letters, digits = generated(40), hexadecimal(20)
    (finding,) = findings(rows(letters) + rows(digits, start=5 * HOUR))
    assert names_of(finding) == {*letters, *digits} and finding.names == 60


def test_later_calls_to_the_server_count():
    (finding,) = findings(CALLING_HOME + calls(SERVER, start=DAY, count=10) + visits(ORDINARY, step=60))
    assert (finding.resolved, finding.lookups) == ((SERVER,), 20 + 60 + 10)
    assert finding.last_seen.timestamp() == START + DAY + 9 * 600
    assert SERVER in finding.reasons[finding.signals.index("repeated_calls")]


def test_a_site_that_is_polled_all_day_is_no_server():
    (finding,) = findings(rows(FAILURES) + calls(ORDINARY[0], start=2 * HOUR))
    assert (finding.resolved, finding.last_seen.timestamp()) == ((), START + 19)


def test_a_client_with_a_live_server_ranks_first_and_the_rest_by_evidence():
    others = rows(hexadecimal(20), "10.0.0.1") + rows(hexadecimal(300, seed=1), "10.0.0.2")
    first, second, third = findings(others + CALLING_HOME)
    assert (first.client, second.client, third.client) == (CLIENT, "10.0.0.2", "10.0.0.1")
    assert first.evidence < second.evidence


def test_a_client_that_only_calls_another_clients_server_is_found():
    peer = calls(SERVER, OTHER, start=HOUR, count=12)
    assert clients(peer) == []
    finder, caller = findings(CALLING_HOME + peer)
    assert (caller.client, caller.signals, caller.resolved) == (OTHER, ("known_server",), (SERVER,))
    assert (caller.lookups, caller.outbreak) == (12, finder.outbreak)
    assert CLIENT in caller.reasons[0]
    assert clients(CALLING_HOME + peer, allow_clients=[OTHER]) == [CLIENT]


def test_one_look_up_blames_a_client_only_if_the_finder_calls_the_server_repeatedly():
    visit = calls(SERVER, OTHER, start=HOUR, count=1)
    assert clients(CALLING_HOME + visit) == [CLIENT, OTHER]
    assert clients(rows(FAILURES) + calls(SERVER, start=21, count=1) + visit) == [CLIENT]


def test_a_client_with_a_finding_of_its_own_gains_another_clients_server():
    other = rows(word_pairs(40), OTHER) + calls(SERVER, OTHER, start=5 * HOUR, count=1)
    resolved = {finding.client: finding.resolved for finding in findings(CALLING_HOME + other)}
    assert resolved == {CLIENT: (SERVER,), OTHER: (SERVER,)}


def test_a_mail_gateway_that_checks_the_server_is_not_found():
    assert clients(CALLING_HOME + rows([SERVER] * 20, OTHER, "NOERROR", step=600, qtype="MX")) == [CLIENT]


def test_a_site_that_many_clean_clients_use_is_no_server():
    detector = dga.Detector()
    site = min(word_pairs(60)[40:], key=lambda name: detector.score(name).score)
    infected = rows(word_pairs(40)) + calls(site, start=41)
    assert findings(infected)[0].resolved == (site,)
    (finding,) = findings(infected, *(calls(site, f"10.1.0.{number}", count=12) for number in range(30)))
    assert (finding.client, finding.resolved) == (CLIENT, ())
