"""The habits of clean clients give no finding, and hide no infection."""

import random
import string

import pytest
from hunt_logs import CLIENT, DAY, HOUR, ORDINARY, clients, findings, generated, log, names_of, rows, visits

from dga.hunt import hunt
from dga.model import Model

SUFFIXES = "com net org info biz io co de fr nl xyz top ru cn eu us"


def probes(suffix):
    """Return Chrome's three random names at each of twenty starts."""
    return [
        line
        for start in range(20)
        for line in rows(generated(3, start, suffix, (7, 15)), start=start * 1000, step=0.01)
    ]


def typos(domain, count):
    draw, (label, _, suffix) = random.Random(0), domain.partition(".")
    places = draw.sample(range(len(label)), count)
    return [f"{label[:at]}{draw.choice(string.ascii_lowercase)}{label[at + 1 :]}.{suffix}" for at in places]


SHUFFLED = random.Random(0).sample(ORDINARY, len(ORDINARY))
FORGED = generated(100, lengths=(6, 12))
QUIET = {
    "one name retried": rows(generated(1) * 1000, step=60),
    "two names retried": rows(generated(2) * 500, step=60),
    "subdomains": rows(f"host{number}.xjkqwzrtplmvbn.com" for number in range(200)),
    "blocklists": rows(generated(200, suffix=".com.dbl.spamhaus.org")),
    "single labels": rows(generated(200, suffix="")),
    "labels under a router's suffix": rows(generated(200, suffix=".belkin")),
    "labels alone and under a public suffix": rows(generated(200, suffix=".network"))
    + rows(generated(200, suffix="")),
    **{
        f"probes under {suffix}": probes(suffix)
        for suffix in (".lan", ".office.example.com", ".network", ".box", ".co.uk", ".ddns.net")
    },
    "probes under two suffixes": probes(".network") + probes(".box"),
    "a mail gateway's MX queries": rows(FORGED, qtype="MX", step=60),
    "a mail gateway's TXT queries": rows([f"_dmarc.{name}" for name in FORGED], qtype="TXT", step=60),
    "a mail gateway that falls back on A": rows(FORGED, qtype="MX", step=900)
    + rows(FORGED, start=5, step=900),
    "a mail gateway that asks for A hours later": rows(FORGED, qtype="MX")
    + rows(FORGED, rcode="SERVFAIL", start=5 * HOUR, server="10.0.0.54"),
    "a mail filter's SPF queries": rows(FORGED, qtype="TXT", step=60)
    + rows(ORDINARY[:30], rcode="NOERROR", qtype="TXT", step=60),
    "dead links": rows(SHUFFLED),
    "a page of dead links": rows(SHUFFLED[:60], step=0.3),
    "dead links, retried": rows(ORDINARY[::40] * 50, step=60),
    "a proxy": visits(SHUFFLED[::2], step=60) + rows(SHUFFLED[1::2], start=30, step=60),
    "a proxy with no response codes": rows(SHUFFLED, rcode="-", step=60),
    "typos of an established site": rows(typos("wikipedia.org", 6), step=9),
    "typos of a visited site": rows(typos(ORDINARY[0], 6), step=9) + visits(ORDINARY[:1], start=60),
    "one ordinary label under many suffixes": rows(f"tidypawsgrooming.{end}" for end in SUFFIXES.split()),
    "one random label under many suffixes": rows(f"xjkqwzrtplmvbn.{end}" for end in SUFFIXES.split()),
    "advertising names that resolve": visits(generated(60, lengths=(9, 14)), step=30),
    "one name from each of many clients": [
        line for index, name in enumerate(generated(99)) for line in rows([name], f"10.1.0.{index}")
    ],
}


@pytest.mark.parametrize("case", QUIET)
def test_a_clean_habit_gives_no_finding(case):
    assert clients(QUIET[case]) == []


@pytest.mark.parametrize(("rcode", "step"), [("NXDOMAIN", 1), ("-", 60)])
def test_ordinary_names_in_order_of_topic_give_no_finding(rcode, step):
    assert clients(rows(ORDINARY, rcode=rcode, step=step)) == []


def test_names_that_resolve_in_a_log_with_no_addresses_give_no_finding():
    lines = [f"{CLIENT},{name},NOERROR\n" for name in generated(60)]
    assert hunt(log(lines, header="client,query,rcode\n")) == []


@pytest.mark.parametrize("case", QUIET)
def test_a_clean_habit_hides_no_infection(case):
    names = generated(20, seed=99, suffix=".net")
    (finding,) = findings(QUIET[case] + rows(names, start=100, step=5))
    assert finding.client == CLIENT and set(names) <= names_of(finding)


@pytest.mark.parametrize("case", ["dead links", "a proxy with no response codes"])
def test_a_worse_model_fails_a_quiet_case(case, monkeypatch):
    """This model has a hundred times the false positives that its calibration claims."""
    calibrated = Model.false_positive_rates
    monkeypatch.setattr(Model, "false_positive_rates", lambda model, scores: calibrated(model, scores) / 100)
    assert clients(QUIET[case]) == [CLIENT]


@pytest.mark.parametrize("start", [90 * DAY, -90 * DAY, 5 * HOUR])
def test_a_single_label_at_another_time_erases_no_finding(start):
    labels = rows(generated(50, suffix=""), start=start)
    assert [finding.names for finding in findings(rows(generated(50)) + labels)] == [50]


def test_a_mail_query_90_days_later_erases_no_finding():
    mail = rows(generated(50), start=90 * DAY, qtype="MX")
    assert [finding.names for finding in findings(rows(generated(50)) + mail)] == [50]


@pytest.mark.parametrize("types", [["TXT"], ["A", "TXT"]])
def test_malware_that_asks_for_txt_is_no_mail_gateway(types):
    assert clients(*(rows(generated(20), qtype=each) for each in types)) == [CLIENT]


def test_the_reason_says_if_a_filter_blocked_the_names():
    (finding,) = findings(rows(generated(20), rcode="NOERROR", answer="0.0.0.0"))
    assert finding.reasons[0].startswith("20 names were blocked or got an error")


def test_a_suppression_reaches_across_midnight():
    midnight = 16 * HOUR
    labels = rows(generated(50, suffix=""), start=midnight - 60)
    assert clients(labels + rows(generated(50, suffix=".network"), start=midnight)) == []


def test_a_fast_burst_is_not_taken_for_probes():
    assert clients(rows(generated(30, lengths=(7, 15)), step=0.01)) == [CLIENT]
