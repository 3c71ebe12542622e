"""Correct a finding by earlier ones: block lists keep its expired names, and take no false ones."""

from collections.abc import Container, Sequence
from dataclasses import replace
from datetime import timedelta

from dga._util.strings import StringArray
from dga.detector import Detector
from dga.hunt.findings import EPOCH, MAX_EXAMPLES, MAX_RESOLVED, Domain, Finding, totals_of
from dga.hunt.state.records import KEEP_DAYS

MAX_EXPIRED_NAMES = 10_000


def with_expired_names(
    finding: Finding, earlier: Finding, days: Container[int], detector: Detector
) -> Finding:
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
    resolved = [name for name in earlier.resolved if name in names]
    subdomains = [each for each in earlier.subdomains if each.domain in names]
    finding = replace(
        finding,
        resolved_count=finding.resolved_count + len(resolved),
        resolved=(*finding.resolved, *resolved)[:MAX_RESOLVED],
        subdomains=(*finding.subdomains, *subdomains),
    )
    return with_domains(finding, [*kept, *finding.domains], detector)


def without_names_of(finding: Finding, false: Finding, detector: Detector) -> Finding:
    names = {each.domain for each in false.domains} - {each.domain for each in finding.subdomains}
    domains = [each for each in finding.domains if each.domain not in names]
    if len(domains) in (0, len(finding.domains)):
        return finding
    resolved = tuple(name for name in finding.resolved if name not in names)
    if finding.kind == "dga":
        by_score = sorted(domains, key=lambda each: (-each.score, each.domain))
        finding = replace(finding, examples=tuple(each.domain for each in by_score[:MAX_EXAMPLES]))
    count = finding.resolved_count - len(finding.resolved) + len(resolved)
    return with_domains(replace(finding, resolved=resolved, resolved_count=count), domains, detector)


def with_domains(finding: Finding, domains: Sequence[Domain], detector: Detector) -> Finding:
    """Return the finding with these domains, and with their counts and times."""
    flagged = int(detector.score_block(StringArray.of(each.domain for each in domains)).is_dga.sum())
    return replace(finding, flagged=flagged, **totals_of(domains, finding.subdomains))
