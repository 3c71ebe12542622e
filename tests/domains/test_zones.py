"""Whose label is scored under dynamic-DNS, hosting and cloud zones."""

import pytest

from dga import Detector
from dga._util.strings import StringArray
from dga.domains.parser import NameParser
from dga.domains.zones import compile_rules, curated, dynamic_dns_zones, icann_suffixes, suffix_rules
from dga.model import shipped_model


def domains_of(parser, names):
    return list(parser.split(StringArray.of(names))[0])


def test_every_tenant_is_its_own_registrable_domain(parser):
    seen_in_malware = ["dyndns.org", "duckdns.org", "dynserv.com", "mooo.com", "co.cc", "ru.net", "hk.org"]
    tenants = [f"tenant.{zone}" for zone in dynamic_dns_zones() + curated()["tenant"] + seen_in_malware]
    assert len(tenants) > 30_000
    assert domains_of(parser, tenants) == tenants
    assert domains_of(parser, [f"www.{name}" for name in tenants]) == tenants


def test_a_provider_is_the_registrable_domain_of_the_names_under_it(parser):
    providers = curated()["provider"]
    assert domains_of(parser, [f"a.b.{zone}" for zone in providers]) == providers


@pytest.mark.parametrize(
    ("name", "domain"),
    [
        ("mooo.com", "mooo.com"),
        ("WWW.mooo.com.", "mooo.com"),
        ("_sip._tcp.mooo.com", "mooo.com"),
        ("www1.mooo.com", "www1.mooo.com"),
        ("ww.mooo.com", "ww.mooo.com"),
        ("good.one.pl", "good.one.pl"),  # both a tenant and a zone
        ("a.x.good.one.pl", "x.good.one.pl"),
        ("s3.amazonaws.com", "amazonaws.com"),
        ("bucket.s3.amazonaws.com", "bucket.s3.amazonaws.com"),
        ("bucket.s3.eu-west-1.amazonaws.com", "bucket.s3.eu-west-1.amazonaws.com"),
        ("account.blob.core.windows.net", "account.blob.core.windows.net"),
        ("a1b2c3d4e5.execute-api.us-east-1.amazonaws.com", "amazonaws.com"),
        ("app-b5bxarg0bca5hngp.westeurope-01.azurewebsites.net", "westeurope-01.azurewebsites.net"),
        ("app.azurewebsites.net", "app.azurewebsites.net"),
        ("files.oaiusercontent.com", "oaiusercontent.com"),
    ],
)
def test_the_label_that_the_customer_picked_is_scored(parser, name, domain):
    assert domains_of(parser, [name]) == [domain]


def test_a_zone_that_is_also_a_public_suffix_has_no_registrable_apex():
    parser = NameParser(compile_rules(["com", "both.com"], shared=["both.com"]))
    assert domains_of(parser, ["both.com", "www.both.com"]) == ["", "www.both.com"]


def test_an_established_zone_does_not_clear_its_tenants():
    detector = Detector(shipped_model().replace({"suffix_rules": suffix_rules()}))
    zones = ["25u.com", "otzo.com", "kro.kr", "atwebpages.com", "bumbleshrimp.com", "v6.rocks", "glitch.me"]
    assert {detector.score(f"xjkqwzrtplmvbn.{zone}").verdict for zone in zones} == {"dga"}
    assert detector.score("www.25u.com").reason == "established"


def test_icann_suffixes_are_punycode_rules_of_that_section_alone():
    assert {"com", "co.uk", "xn--p1ai", "*.ck", "!www.ck"} <= icann_suffixes()
    assert not {"ddns.net", "mooo.com"} & icann_suffixes()
    assert all(rule.isascii() and rule == rule.lower() for rule in icann_suffixes())
