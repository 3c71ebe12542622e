"""Report from a stream that may never end."""

import time
from collections.abc import Iterable, Iterator

from dga._util.parallel import read_ahead
from dga.hunt.findings import Finding
from dga.hunt.observations import Sifted

TICK = 2.0  # seconds between looks at a stream
REPLAY_RATE = 10_000  # look-ups a second; a stored log comes faster than this


def paced(stream: Iterable[Sifted]) -> Iterator[Sifted | None]:
    """Pass a stream on, with a None after each tick in which it was live."""
    items = read_ahead(stream, 2, TICK / 4)
    first = next(filter(None, items), None)  # a slow start does not make a stream live
    if first is None:
        return
    yield first
    waited, lookups, latest, latest_before = 0.0, first.lookups, first.latest, first.latest
    asked = time.monotonic()
    for sifted in items:
        waited += time.monotonic() - asked  # the time that we take is not the stream's
        if sifted:
            lookups, latest = lookups + sifted.lookups, max(latest, sifted.latest)
            yield sifted
        if waited >= TICK:
            if is_live(lookups, latest - latest_before, waited):
                yield None
            waited, lookups, latest_before = 0.0, 0, latest
        asked = time.monotonic()


def is_live(lookups: int, log_seconds: float, seconds: float) -> bool:
    """Tell a log that is being written from a stored one: it comes slowly, or its times keep to the clock."""
    return lookups < REPLAY_RATE * seconds or 0 < log_seconds < 2 * seconds


def is_news(finding: Finding, told: Finding, window: float) -> bool:
    """Tell whether an episode has changed enough to be reported again."""
    if finding.names >= 10 * told.names:
        return True
    if finding.resolved_count <= told.resolved_count:
        return False
    waited = (
        (finding.last_seen - told.last_seen).total_seconds() if finding.last_seen and told.last_seen else 0
    )
    return finding.resolved_count >= 2 * told.resolved_count or waited >= window
