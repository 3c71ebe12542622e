"""What a hunt reports."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np

from dga.detector import Detector
from dga.hunt.generators import Generator
from dga.hunt.infections import Infection
from dga.hunt.observations import NO_TIME, RESOLVED, Observations, key_of
from dga.hunt.outbreaks import outbreak_id
from dga.hunt.signals.signal import Signal
from dga.hunt.subdomains import Channel
from dga.model import UNKNOWN_FAMILY
from dga.readers import Outcome

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MAX_EXAMPLES = 5
MAX_RESOLVED = 100

Kind = Literal["dga", "subdomains", "tunnel"]
Status = Literal["new", "worse", "open", "closed", "false"]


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
    probability: float = 1.0
    """That it belongs to the infection, and is no unrelated name that the client also asked for."""


@dataclass(frozen=True, slots=True)
class Subdomains:
    """A client's machine-made names under one domain."""

    domain: str
    kind: Literal["tunnel", "subdomains"]
    names: int
    """How many distinct ones. Above 127 it is an estimate."""
    bytes_sent: int
    """An estimate of the data that they could carry."""
    examples: tuple[str, ...]
    zone: str = ""
    """The narrowest zone that covers them, such as t.example.net."""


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
    """How many distinct generated names, subdomains too. The next three count registrable domains."""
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
    kind: Kind = "dga"
    """What its strongest evidence shows: generated domains, generated subdomains, or a DNS tunnel."""
    subdomains: tuple[Subdomains, ...] = ()
    id: str | None = None
    """With a state file, an id that it keeps from run to run."""
    status: Status | None = None
    """With a state file: "new", "worse" or "open" after this run, or as an analyst marked it."""


class Part(NamedTuple):
    """What one generator or tunnel adds to its client's finding."""

    client: str
    domains: list[Domain]
    flagged: int
    servers: set[str]
    signals: list[Signal]
    generator: Generator
    outbreak: str
    subdomains: Subdomains | None = None


def infection_part(addresses: Mapping[int, set[str]], infection: Infection, outbreak: str) -> Part:
    names = infection.names
    keys = key_of(names["client"], names["domain"]).tolist()
    probabilities = np.exp(-np.logaddexp(0, -infection.log_odds)).round(4).tolist()
    domains = domains_of(
        names, infection.scores.tolist(), (addresses.get(key, ()) for key in keys), probabilities
    )
    flagged, servers = int(infection.flagged.sum()), set(infection.servers.domains)
    return Part(infection.client, domains, flagged, servers, infection.signals, infection.generator, outbreak)


def channel_part(channel: Channel, detector: Detector) -> Part:
    row, name = channel.domain, channel.domain.domains[0]
    results = detector.score_block(row.domains)
    return Part(
        channel.client,
        domains_of(row, results.scores.tolist(), [channel.addresses], [1.0]),
        int(results.is_dga.sum()),
        {name} if row.has(RESOLVED)[0] else set(),
        [channel.signal],
        Generator(UNKNOWN_FAMILY, channel.description),
        outbreak_id(name),
        Subdomains(name, channel.kind, channel.names, channel.bytes_sent, channel.examples, channel.zone),
    )


def finding_of(parts: Sequence[Part]) -> Finding:
    """Return a client's finding. Its strongest part gives the kind, family, generator and outbreak."""
    parts = sorted(parts, key=lambda part: -sum(signal.evidence for signal in part.signals))
    strongest, subdomains = parts[0], tuple(part.subdomains for part in parts if part.subdomains)
    domains = list({domain.domain: domain for part in parts for domain in part.domains}.values())
    by_score = sorted(domains, key=lambda domain: (-domain.score, domain.domain))
    servers = {domain for part in parts for domain in part.servers}
    resolved = [domain.domain for domain in by_score if domain.domain in servers]
    signals = [signal for part in parts for signal in part.signals]
    examples = (
        strongest.subdomains.examples if strongest.subdomains else [domain.domain for domain in by_score]
    )
    return Finding(
        client=strongest.client or None,
        evidence=round(sum(signal.evidence for signal in signals), 1),
        flagged=sum(part.flagged for part in parts),
        resolved_count=len(resolved),
        family=strongest.generator.family,
        examples=tuple(examples[:MAX_EXAMPLES]),
        resolved=tuple(resolved[:MAX_RESOLVED]),
        generator=strongest.generator.description,
        outbreak=strongest.outbreak,
        signals=tuple(signal.name for signal in signals),
        reasons=tuple(signal.reason for signal in signals),
        kind=strongest.subdomains.kind if strongest.subdomains else "dga",
        subdomains=subdomains,
        **totals_of(domains, subdomains),
    )


def totals_of(domains: Sequence[Domain], subdomains: Sequence[Subdomains]) -> dict[str, Any]:
    """Return the fields of a finding that follow from its domains."""
    return {
        "first_seen": min(filter(None, (each.first_seen for each in domains)), default=None),
        "last_seen": max(filter(None, (each.last_seen for each in domains)), default=None),
        "names": len(domains) + sum(each.names - 1 for each in subdomains),
        "nxdomain": sum(each.outcome == "nxdomain" for each in domains),
        "lookups": sum(each.lookups for each in domains),
        "domains": tuple(sorted(domains, key=lambda each: each.first_seen or EPOCH)),
    }


def domains_of(
    names: Observations, scores: list[float], addresses: Iterable[Collection[str]], probabilities: list[float]
) -> list[Domain]:
    outcomes = np.select(
        [names.has(RESOLVED), names.failed, names.has(1 << Outcome.OTHER)],
        ["resolved", "nxdomain", "other"],
        "unknown",
    )
    columns = (
        names.domains,
        scores,
        outcomes.tolist(),
        names["lookups"].tolist(),
        map(to_datetime, names["first_seen"].tolist()),
        map(to_datetime, names["last_seen"].tolist()),
        (tuple(sorted(each)) for each in addresses),
        probabilities,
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
