"""Group the observations that have evidence into episodes, and describe each as a `Finding`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from dga.hunt.observations import (
    NO_TIME,
    RESOLVED,
    Observations,
    group_starts,
    has_status,
    is_nxdomain,
    merge_duplicates,
)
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
    """The log-likelihood ratio of the episode's strongest run of names, less a multiple-testing penalty."""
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
    """Queries for the names, repeats included."""
    family: str
    """The family that most of the names fit, or "unknown"."""
    examples: tuple[str, ...]
    resolved: tuple[str, ...]
    """The names that resolved, which are the likely live servers. At most 100."""

    def overlaps(self, other: "Finding") -> bool:
        """Return whether the episodes overlap in time. Two that have no times do."""
        if self.first_seen and self.last_seen and other.first_seen and other.last_seen:
            return self.first_seen <= other.last_seen and other.first_seen <= self.last_seen
        return self.first_seen == other.first_seen


def episodes(rows: Observations, window: float) -> Iterator[Observations]:
    """Yield the rows that have evidence, split by client and at each gap longer than a window."""
    rows = rows.compress(rows["evidence"] > 0)
    if not len(rows):
        return
    rows = rows.take(np.lexsort((rows["first_seen"], rows["client"])))
    for client_rows in np.split(rows, group_starts(rows["client"])[1:]):
        gaps = client_rows["first_seen"][1:] - np.maximum.accumulate(client_rows["last_seen"])[:-1]
        yield from np.split(client_rows, np.flatnonzero(gaps > window) + 1)


def describe(
    episode: Observations, texts: Mapping[int, str], families: Sequence[str | None], fpr: float
) -> Finding:
    """Return the finding for an episode. `texts` gives clients and domains by fingerprint."""
    names = merge_duplicates(episode, across_buckets=True)
    names = names.take(np.lexsort((names["domain"], names["p_value"])))
    resolved = names["domain"][has_status(names, RESOLVED)]
    family, votes = Counter(map(families.__getitem__, names["family"].tolist())).most_common(1)[0]
    return Finding(
        client=texts[int(names["client"][0])] or None,
        evidence=round(float(names["evidence"].max()), 1),
        first_seen=to_datetime(names["first_seen"].min()),
        last_seen=to_datetime(names["last_seen"].max()),
        names=len(names),
        flagged=int(np.count_nonzero(names["p_value"] <= fpr)),
        nxdomain=int(np.count_nonzero(is_nxdomain(names))),
        resolved_count=len(resolved),
        lookups=int(names["lookups"].sum()),
        family=family if family and votes >= MIN_FAMILY_SHARE * len(names) else UNKNOWN_FAMILY,
        examples=tuple(texts[key] for key in names["domain"][:MAX_EXAMPLES].tolist()),
        resolved=tuple(texts[key] for key in resolved[:MAX_RESOLVED].tolist()),
    )


def to_datetime(seconds: float) -> datetime | None:
    # On Windows, fromtimestamp refuses times before 1970 and after 3000.
    return None if seconds == NO_TIME else EPOCH + timedelta(seconds=seconds)


def strongest_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (-finding.evidence, finding.client or ""))
