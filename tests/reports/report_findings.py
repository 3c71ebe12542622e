"""Made-up findings for the tests of a hunt's report."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dga.hunt import Domain, Finding, Subdomains
from dga.hunt.coverage import InputSummary, Summary

START = datetime(2026, 1, 5, 9, tzinfo=UTC)
MARKUP = "</pre></script><img src=x onerror=document.title=1>\"'&amp;$result\u202e\x00\udcff"


def domain(name, outcome="nxdomain", first=0, last=None, start=START):
    """Return a domain that was looked up from minute `first` to minute `last`."""
    times = (start and start + timedelta(minutes=each) for each in (first, last or first))
    addresses = ("192.0.2.9", "2001:db8::9") if outcome == "resolved" else ()
    return Domain(name, 0.9, outcome, 3, *times, addresses)


FAILED = tuple(domain(f"failed{number}.com", first=number) for number in range(10))
SERVER = domain("server.net", "resolved", 10, 59)


def finding(client="10.0.0.9", domains=(*FAILED, SERVER), **changes):
    resolved = tuple(each.domain for each in domains if each.outcome == "resolved")
    plain = Finding(
        client=client,
        evidence=30.0,
        first_seen=domains[0].first_seen,
        last_seen=domains[-1].last_seen,
        names=len(domains),
        flagged=len(domains),
        nxdomain=len(domains) - len(resolved),
        resolved_count=len(resolved),
        lookups=3 * len(domains),
        family="unknown",
        examples=(domains[0].domain,),
        resolved=resolved,
        generator="7 letters, .com .co.uk",
        outbreak="896c0795",
        signals=("high_scores",),
        reasons=("10 names do not exist", *(f"{name} was called 3 times" for name in resolved)),
        domains=domains,
    )
    return replace(plain, **changes)


TUNNEL = finding(
    "10.0.0.100",
    (domain("tunnel.org", "resolved", 0, 30),),
    evidence=1200.0,
    kind="tunnel",
    outbreak="7e137db0",
    generator="DNS tunnel under tunnel.org",
    subdomains=(Subdomains("tunnel.org", "tunnel", 400, 45_000, ("abc.t.tunnel.org",)),),
)
FINDINGS = [finding(), finding("10.0.0.10", FAILED, evidence=200.0), TUNNEL]
INPUT = InputSummary("dns.log", "zeek", 5000, 5000, 4999, 2500, 0, 0, None)
SUMMARY = Summary((INPUT,), 5000, START, START + timedelta(hours=1), (), 0.001)

UNTRUSTED = finding(
    MARKUP,
    (replace(SERVER, domain=MARKUP, addresses=(MARKUP,)),),
    generator=MARKUP,
    family=MARKUP,
    outbreak=MARKUP,
    id=MARKUP,
    subdomains=(Subdomains(MARKUP, "tunnel", 1, 1, (MARKUP,)),),
)
UNTRUSTED_SUMMARY = replace(SUMMARY, inputs=(replace(INPUT, name=MARKUP, error=MARKUP),), gaps=(MARKUP,))


def many_findings():
    """Return 2,000 findings, of which one has 100,000 names."""
    huge = finding("huge", tuple(domain(f"name{number}.com", first=number) for number in range(100_000)))
    usual = (*FAILED * 5, SERVER)
    return [huge, *(finding(f"pc{number}", usual, outbreak=f"{number % 500:08}") for number in range(1999))]
