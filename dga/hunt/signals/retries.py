"""A few flagged names that do not exist, asked for again and again for hours."""

from dga.hunt.names import Indices, ScoredNames
from dga.hunt.signals.signal import Signal, count_of, span_of

MIN_NAMES = 3  # an open tab retries one dead domain, or two
MIN_HALF_HOURS = 4
MAX_P_VALUE = 0.01
# About one dead name in ten is retried for hours on a clean client, and most are on a bot.
EVIDENCE_PER_NAME = 2.0


def retry_signal(names: ScoredNames, members: Indices) -> Signal | None:
    seen = names.seen.take(members)
    is_retried = (
        seen.failed & (seen.active_half_hours >= MIN_HALF_HOURS) & (names.p_values[members] <= MAX_P_VALUE)
    )
    count = len(set(names.labels[members][is_retried].tolist()))
    if count < MIN_NAMES:
        return None
    seen = seen.take(is_retried)
    span = span_of(seen["last_seen"].max() - seen["first_seen"].min())
    retried = count_of(len(seen), "high-scoring name")
    reason = f"{retried} that do not exist were retried, {seen['lookups'].sum():,} times in {span}"
    return Signal("retries", EVIDENCE_PER_NAME * min(count, 2 * MIN_NAMES), reason)
