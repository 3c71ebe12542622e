"""Decide when to report findings from a stream that may never end."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from dga._util.parallel import read_ahead
from dga.hunt.aggregator import BatchSummary

CHECK_INTERVAL = 2.0  # seconds between checks for findings
MIN_REPLAY_RATE = 10_000  # look-ups a second; a stored log is read at least this fast
MAX_CHECKING_SHARE = 0.25  # of the time. A check judges everything again, so a large store gets fewer
MEMORY_DAYS = 7
GROWTH = 10  # of a finding's names, at which it is repeated
# Seconds after which a finding is repeated: for any new server, and for any activity at all.
NEW_SERVER_INTERVAL, ACTIVITY_INTERVAL = 3600, 86_400


class Report(NamedTuple):
    """What a client's finding had when it was reported."""

    names: int
    resolved_count: int
    last_seen: datetime | None
    clock: float  # this machine's, which no wrong time in the log can move


def with_checks(stream: Iterable[BatchSummary]) -> Iterator[BatchSummary | None]:
    """Yield the stream's items, and None after each interval in which it was live: time for a check."""
    items = read_ahead(stream, 2, CHECK_INTERVAL / 4)
    first = next(filter(None, items), None)  # a slow start does not make a stream live
    if first is None:
        return
    yield first
    waited, lookups = 0.0, first.lookups
    log_time = previous_log_time = first.typical_time
    wait_start = time.monotonic()
    for summary in items:
        waited += time.monotonic() - wait_start  # leaves out the time that the consumer takes
        if summary:
            lookups, log_time = lookups + summary.lookups, summary.typical_time
            yield summary
        if waited >= CHECK_INTERVAL:
            if is_live(lookups, log_time - previous_log_time, waited):
                yield None
            waited, lookups, previous_log_time = 0.0, 0, log_time
        wait_start = time.monotonic()


def is_live(lookups: int, log_seconds: float, seconds: float) -> bool:
    """Return whether a log is still being written: it arrives slowly, or its times advance in real time."""
    return lookups < MIN_REPLAY_RATE * seconds or 0 < log_seconds < 2 * seconds


def should_report_again(now: Report, before: Report) -> bool:
    """Return whether a finding has changed enough since it was last reported."""
    elapsed = now.clock - before.clock
    if now.names >= GROWTH * before.names:
        return True
    if elapsed >= ACTIVITY_INTERVAL and (now.names > before.names or now.last_seen != before.last_seen):
        return True  # or else a client that is cleaned and infected again would never be reported again
    if now.resolved_count <= before.resolved_count:
        return False
    return now.resolved_count >= 2 * before.resolved_count or elapsed >= NEW_SERVER_INTERVAL
