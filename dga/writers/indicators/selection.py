"""Choose the names of findings that are safe to block."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address
from typing import Literal, NamedTuple

from dga._util.strings import StringArray
from dga._util.text import first_few
from dga.allow import WILDCARD, shared_zones
from dga.detector import Detector, quiet_detector
from dga.domains.hierarchy import parent_zones
from dga.domains.parser import REASONS
from dga.errors import DgaWarning
from dga.hunt import Domain, Finding
from dga.hunt.signals.signal import count_of
from dga.hunt.suppressions import is_typo_of_established
from dga.model import UNKNOWN_FAMILY
from dga.readers.syntax.findings import MIN_PROBABILITY

# With "*." before it and a policy zone's name of 60 characters after it, a name still fits in 255 bytes.
MAX_NAME_LENGTH = 190
# No character needs escaping in any format. A last label such as rpz-nsdname would make another kind of rule.
PLAIN_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+(?!rpz-)[a-z0-9_-]{1,63}")
MIN_UNANSWERED_PROBABILITY = 0.99  # with no response code, an unrelated name may be a live site
MAX_TYPO_SCORE = 0.9

Kind = Literal["tunnel", "subdomains", "server", "generated"]
# A name that is of several kinds takes the first.
DESCRIPTIONS: dict[Kind, str] = {
    "tunnel": "Zone of a DNS tunnel",
    "subdomains": "Zone of generated subdomains",
    "server": "Generated domain that resolved, a likely live server",
    "generated": "Generated domain",
}


class Indicator(NamedTuple):
    """A name to block with all that lies under it, and what the findings say of it."""

    name: str
    kind: Kind
    family: str
    outbreak: str
    first_seen: datetime | None
    last_seen: datetime | None
    addresses: tuple[str, ...]  # context only: they may be shared hosting or sinkholes
    clients: tuple[str, ...]

    @property
    def is_zone(self) -> bool:
        """Whether the look-ups were of names under it."""
        return self.kind in ("tunnel", "subdomains")

    @property
    def description(self) -> str:
        """Its kind and outbreak in plain words. It names no client."""
        clients = f", asked for by {count_of(len(self.clients), 'client')}" * bool(self.clients)
        return f"{DESCRIPTIONS[self.kind]} (outbreak {self.outbreak}{clients})"

    @property
    def period(self) -> tuple[datetime, datetime]:
        """When it was first and last seen, or else the start of today."""
        first = self.first_seen or today()
        return first, self.last_seen or first


class Sighting(NamedTuple):
    """One finding's look-ups of a name."""

    kind: Kind
    domain: Domain
    finding: Finding


def today() -> datetime:
    return datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def indicators_of(findings: Iterable[Finding], detector: Detector) -> list[Indicator]:
    """Return an indicator for each name that is safe to block, by name. Warn of what is left out."""
    sightings: dict[str, list[Sighting]] = defaultdict(list)
    for finding in findings:
        if finding.status != "false":
            for name, sighting in sightings_in(finding):
                sightings[name].append(sighting)
    objections = objections_to(sightings, detector)
    kept = sightings.keys() - objections.keys()
    left_out = defaultdict(list)
    for name, objection in sorted(objections.items()):
        # Nobody misses a name that does not resolve.
        if any(each.kind != "generated" for each in sightings[name]):
            left_out[objection].append(name)
    for objection, names in left_out.items():
        warnings.warn(
            DgaWarning(f"left out of the indicators, {objection}: {first_few(names)}"), stacklevel=2
        )
    return [
        indicator_of(name, sightings[name]) for name in sorted(kept) if kept.isdisjoint(parent_zones(name))
    ]


def sightings_in(finding: Finding) -> Iterator[tuple[str, Sighting]]:
    zones = {each.domain: each for each in finding.subdomains}
    for domain in finding.domains:
        if subdomains := zones.get(domain.domain):
            zone = subdomains.zone or domain.domain
            while len(zone) > max(MAX_NAME_LENGTH, len(domain.domain)):
                zone = zone.partition(".")[2]
            yield zone, Sighting(subdomains.kind, domain, finding)
        else:
            kind: Kind = "server" if domain.outcome == "resolved" else "generated"
            yield domain.domain, Sighting(kind, domain, finding)


def objections_to(sightings: dict[str, list[Sighting]], detector: Detector) -> dict[str, str]:
    """Return the names that must not be blocked, each with the reason."""
    names = list(sightings)
    # The hunt's own detector may have been told to ignore the established names.
    plain = quiet_detector(detector.model)
    reasons = plain.reason_indices(StringArray.of(names)).tolist()
    shared = shared_zones(names, detector.model.scorer.featurizer.parser)
    allowed = {entry.removeprefix(WILDCARD) for entry in detector.allow}
    above_allowed = {parent for name in allowed for parent in parent_zones(name)}
    objections = {}
    for name, reason in zip(names, reasons, strict=True):
        if name in shared:
            objections[name] = "as others' domains lie under them"
        elif REASONS[reason] == "established":
            objections[name] = "as they are established"
        elif reason or len(name) > MAX_NAME_LENGTH or not PLAIN_NAME.fullmatch(name):
            objections[name] = "as they are no public host names"
        elif name in above_allowed or not allowed.isdisjoint([name, *parent_zones(name)]):
            objections[name] = "as blocking them would block an allowed name"
        elif all(may_be_unrelated(each, plain) for each in sightings[name]):
            objections[name] = "as they may be unrelated sites"
    return objections


def may_be_unrelated(sighting: Sighting, detector: Detector) -> bool:
    domain = sighting.domain
    if domain.probability < (MIN_UNANSWERED_PROBABILITY if domain.outcome == "unknown" else MIN_PROBABILITY):
        return True
    # A few typos of one site resemble each other as a generator's names do.
    is_plain = sighting.kind == "generated" and domain.score < MAX_TYPO_SCORE
    return is_plain and is_typo_of_established(domain.domain, detector)


def indicator_of(name: str, sightings: Sequence[Sighting]) -> Indicator:
    """Merge a name's sightings. The strongest finding of their kind gives the family and the outbreak."""
    kind = min((each.kind for each in sightings), key=list(DESCRIPTIONS).index)
    finding = max(
        (each.finding for each in sightings if each.kind == kind),
        key=lambda each: (each.family != UNKNOWN_FAMILY, each.evidence, each.outbreak, each.family),
    )
    domains = [each.domain for each in sightings]
    return Indicator(
        name,
        kind,
        # A client's tunnel is not the work of its generator's family.
        finding.family if kind in ("server", "generated") else UNKNOWN_FAMILY,
        finding.outbreak,
        min(filter(None, (domain.first_seen for domain in domains)), default=None),
        max(filter(None, (domain.last_seen for domain in domains)), default=None),
        tuple(sorted({address for domain in domains for address in valid_addresses(domain.addresses)})),
        tuple(sorted({each.finding.client for each in sightings if each.finding.client})),
    )


def valid_addresses(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        with suppress(ValueError):
            yield str(ip_address(text.partition("%")[0]))
