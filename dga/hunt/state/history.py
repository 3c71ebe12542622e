"""Keep a finding's names after their evidence has expired, so that block lists keep them too."""

from collections.abc import Container
from dataclasses import replace
from datetime import timedelta

from dga.hunt.findings import EPOCH, MAX_RESOLVED, Domain, Finding
from dga.hunt.state.records import KEEP_DAYS

MAX_EXPIRED_NAMES = 10_000


def with_expired_names(finding: Finding, earlier: Finding, days: Container[int], threshold: float) -> Finding:
    """Return the finding with the names that it has lost only because their day is not among `days`."""
    current, servers = {each.domain for each in finding.domains}, set(earlier.resolved)

    def has_expired(domain: Domain) -> bool:
        if not (domain.last_seen and finding.last_seen):
            return True
        is_recent = finding.last_seen - domain.last_seen < timedelta(KEEP_DAYS)
        return is_recent and (domain.last_seen - EPOCH).days not in days

    lost = [each for each in earlier.domains if each.domain not in current and has_expired(each)]
    if not lost:
        return finding
    servers_last = sorted(lost, key=lambda each: each.domain in servers)
    names = {each.domain for each in servers_last[-MAX_EXPIRED_NAMES:]}
    kept = [each for each in lost if each.domain in names]
    domains = sorted([*kept, *finding.domains], key=lambda each: each.first_seen or EPOCH)
    resolved = [name for name in earlier.resolved if name in names]
    subdomains = [each for each in earlier.subdomains if each.domain in names]
    return replace(
        finding,
        first_seen=min(filter(None, (each.first_seen for each in domains)), default=None),
        last_seen=max(filter(None, (each.last_seen for each in domains)), default=None),
        names=finding.names + len(kept) + sum(each.names - 1 for each in subdomains),
        flagged=finding.flagged + sum(each.score >= threshold for each in kept),
        nxdomain=finding.nxdomain + sum(each.outcome == "nxdomain" for each in kept),
        resolved_count=finding.resolved_count + len(resolved),
        lookups=finding.lookups + sum(each.lookups for each in kept),
        resolved=(*finding.resolved, *resolved)[:MAX_RESOLVED],
        domains=tuple(domains),
        subdomains=(*finding.subdomains, *subdomains),
    )
