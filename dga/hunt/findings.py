"""What a hunt reports."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from dga.hunt.observations import NO_TIME, RESOLVED, Observations, failed, marked, merged, starts_of
from dga.model import UNKNOWN_FAMILY

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MAX_EXAMPLES = 5
MAX_RESOLVED = 100
MIN_FAMILY_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class Finding:
    """One client's episode of generated names. Names are registrable domains, the most suspicious first."""

    client: str | None
    """None if the log does not say."""
    evidence: float
    """The log-likelihood ratio of the episode's strongest window."""
    first_seen: datetime | None
    """In UTC. None if the log has no times."""
    last_seen: datetime | None
    names: int
    """How many distinct suspicious names. The next three count among these."""
    flagged: int
    """Those that are suspicious enough to be flagged alone."""
    nxdomain: int
    resolved_count: int
    lookups: int
    """Questions for the names, repeats included."""
    family: str
    """The family that most of the names fit, or "unknown"."""
    examples: tuple[str, ...]
    resolved: tuple[str, ...]
    """The names that resolved, which are the likely live servers. At most 100."""

    def overlaps(self, other: "Finding") -> bool:
        if self.first_seen and self.last_seen and other.first_seen and other.last_seen:
            return self.first_seen <= other.last_seen and other.first_seen <= self.last_seen
        return self.first_seen == other.first_seen


def episodes(rows: Observations, window: float) -> Iterator[Observations]:
    """Part the rows that hold evidence by host, and wherever a whole window passes without one."""
    rows = rows.compress(rows["evidence"] > 0)
    if not len(rows):
        return
    rows = rows.take(np.lexsort((rows["first"], rows["host"])))
    for own in np.split(rows, starts_of(rows["host"])[1:]):
        pauses = own["first"][1:] - np.maximum.accumulate(own["last"])[:-1]
        yield from np.split(own, np.flatnonzero(pauses > window) + 1)


def describe(
    episode: Observations, spellings: Mapping[int, str], families: Sequence[str | None], fpr: float
) -> Finding:
    names = merged(episode, across_slots=True)
    names = names.take(np.lexsort((names["domain"], names["rate"])))
    resolved = names["domain"][marked(names, RESOLVED)]
    family, votes = Counter(map(families.__getitem__, names["family"].tolist())).most_common(1)[0]
    return Finding(
        client=spellings[int(names["host"][0])] or None,
        evidence=round(float(names["evidence"].max()), 1),
        first_seen=moment(names["first"].min()),
        last_seen=moment(names["last"].max()),
        names=len(names),
        flagged=int(np.count_nonzero(names["rate"] <= fpr)),
        nxdomain=int(np.count_nonzero(failed(names))),
        resolved_count=len(resolved),
        lookups=int(names["lookups"].sum()),
        family=family if family and votes >= MIN_FAMILY_SHARE * len(names) else UNKNOWN_FAMILY,
        examples=tuple(spellings[key] for key in names["domain"][:MAX_EXAMPLES].tolist()),
        resolved=tuple(spellings[key] for key in resolved[:MAX_RESOLVED].tolist()),
    )


def moment(seconds: float) -> datetime | None:
    # On Windows, fromtimestamp refuses times before 1970 and after 3000.
    return None if seconds == NO_TIME else EPOCH + timedelta(seconds=seconds)


def ranked(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (-finding.evidence, finding.client or ""))
