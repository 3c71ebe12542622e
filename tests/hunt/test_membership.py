"""What a finding says for a block list: how sure each name is, and the zone that covers its subdomains."""

import pytest
from hunt_logs import OTHER, calls, findings, generated, hexadecimal, rows

from dga.hunt.subdomains import narrowest_zone

DOMAIN = "quietmeadowpress.net"
DATA = generated(40, 1, "", (32, 32), "0123456789abcdef")


def test_generated_names_and_their_server_are_sure_for_every_caller():
    *names, server = hexadecimal(21)
    found = findings(rows(names) + calls(server, start=21) + calls(server, OTHER))
    assert [len(finding.domains) for finding in found] == [21, 1]
    assert all(0.99 < domain.probability <= 1 for finding in found for domain in finding.domains)


def test_dead_sites_that_resemble_each_other_are_not_sure():
    names, typos = generated(10), ["turbinemozbile.com", "ttrbinemobile.com", "turbinemobiole.com"]
    (finding,) = findings(rows(names[:5] + typos + names[5:]))
    probabilities = {domain.domain: domain.probability for domain in finding.domains}
    assert min(probabilities[name] for name in names) > 0.95
    assert 0 < max(probabilities.get(name, 0) for name in typos) <= 0.5


@pytest.mark.parametrize(
    ("subdomains", "start"),
    [
        (DATA, ""),
        ([f"{each}.t" for each in DATA], "t."),
        ([f"{each}.{each[:9]}.A.T" for each in DATA], "a.t."),
        ([f"{each}.data" for each in DATA] + ["mail", "autodiscover", "ns1.data", "data"], "data."),
        ([f"{each}.{'ab'[index < 3]}.t" for index, each in enumerate(DATA)], "t."),
        ([f"{each}.t" for each in DATA[1:]] + DATA[:1], ""),
        ([f"{each}\\.x.t" for each in DATA], "t."),
        ([f"{each}.a;b.t" for each in DATA], "t."),
    ],
)
def test_the_zone_covers_the_machine_made_names_and_no_more(subdomains, start):
    assert narrowest_zone(subdomains, DOMAIN) == start + DOMAIN


def test_a_finding_has_the_zone():
    names = [f"{each}.t.{DOMAIN}" for each in DATA] + [f"www.{DOMAIN}", f"mail.{DOMAIN}"]
    (finding,) = findings(rows(names, rcode="NOERROR"))
    assert [each.zone for each in finding.subdomains] == [f"t.{DOMAIN}"]
