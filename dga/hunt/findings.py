"""What a hunt reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np

from dga.hunt.infections import Infection
from dga.hunt.observations import NO_TIME, RESOLVED, key_of
from dga.readers import Outcome

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MAX_EXAMPLES = 5
MAX_RESOLVED = 100


@dataclass(frozen=True, slots=True)
class Domain:
    """One of a finding's registrable domains, and the client's look-ups of it."""

    domain: str
    score: float
    outcome: Literal["resolved", "nxdomain", "other", "unknown"]
    lookups: int
    first_seen: datetime | None
    last_seen: datetime | None
    addresses: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Finding:
    """One infected client. Names are registrable domains, the highest score first."""

    client: str | None
    """None if the log does not say."""
    evidence: float
    """The sum of the signals' log-likelihood ratios, in nats."""
    first_seen: datetime | None
    """In UTC. None if the log has no times."""
    last_seen: datetime | None
    names: int
    """How many distinct generated names. The next three count among these."""
    flagged: int
    """Those that score high enough to be flagged alone."""
    nxdomain: int
    resolved_count: int
    lookups: int
    """Queries for the names, repeats included."""
    family: str
    """The known family that fits the names together, or "unknown"."""
    examples: tuple[str, ...]
    resolved: tuple[str, ...]
    """The likely live servers. At most 100."""
    generator: str
    """What the names have in common, such as "two English words, .net"."""
    outbreak: str
    """An id that is the same for the findings that share names, a server or a generator."""
    signals: tuple[str, ...]
    reasons: tuple[str, ...]
    """One for each signal, in plain words."""
    domains: tuple[Domain, ...]
    """All of its names, in order of time."""


def finding_of(infections: Sequence[tuple[Infection, str]], addresses: Mapping[int, set[str]]) -> Finding:
    """Return the finding for a client's infections, each with its outbreak.

    The strongest gives the family, the generator and the outbreak.
    """
    infections = sorted(infections, key=lambda pair: -pair[0].evidence)
    strongest, outbreak = infections[0]
    domains = [domain for infection, _ in infections for domain in domains_of(infection, addresses)]
    domains.sort(key=lambda domain: domain.first_seen or EPOCH)
    by_score = sorted(domains, key=lambda domain: (-domain.score, domain.domain))
    servers = {domain for infection, _ in infections for domain in infection.servers.domains}
    resolved = [domain.domain for domain in by_score if domain.domain in servers]
    signals = [signal for infection, _ in infections for signal in infection.signals]
    return Finding(
        client=strongest.names.clients[0] or None,
        evidence=round(sum(signal.evidence for signal in signals), 1),
        first_seen=min(filter(None, (domain.first_seen for domain in domains)), default=None),
        last_seen=max(filter(None, (domain.last_seen for domain in domains)), default=None),
        names=len(domains),
        flagged=sum(int(infection.flagged.sum()) for infection, _ in infections),
        nxdomain=sum(domain.outcome == "nxdomain" for domain in domains),
        resolved_count=len(resolved),
        lookups=sum(domain.lookups for domain in domains),
        family=strongest.generator.family,
        examples=tuple(domain.domain for domain in by_score[:MAX_EXAMPLES]),
        resolved=tuple(resolved[:MAX_RESOLVED]),
        generator=strongest.generator.description,
        outbreak=outbreak,
        signals=tuple(signal.name for signal in signals),
        reasons=tuple(signal.reason for signal in signals),
        domains=tuple(domains),
    )


def domains_of(infection: Infection, addresses: Mapping[int, set[str]]) -> list[Domain]:
    names = infection.names
    outcomes = np.select(
        [names.has(RESOLVED), names.failed, names.has(1 << Outcome.OTHER)],
        ["resolved", "nxdomain", "other"],
        "unknown",
    )
    columns = (
        names.domains,
        infection.scores.tolist(),
        outcomes.tolist(),
        names["lookups"].tolist(),
        map(to_datetime, names["first_seen"].tolist()),
        map(to_datetime, names["last_seen"].tolist()),
        (tuple(sorted(addresses.get(key, ()))) for key in key_of(names["client"], names["domain"]).tolist()),
    )
    return list(map(Domain, *columns))


def to_datetime(seconds: float) -> datetime | None:
    # On Windows, fromtimestamp refuses times after the year 3000.
    return None if seconds == NO_TIME else EPOCH + timedelta(seconds=seconds)


def most_urgent_first(findings: list[Finding]) -> list[Finding]:
    """Return the clients that have a live server first, and then by evidence."""
    return sorted(
        findings, key=lambda finding: (not finding.resolved, -finding.evidence, finding.client or "")
    )
