"""Which resolved name is the generator's live server, and the signal that it is called again and again.

A server fits the generator's names, is first asked for where the failures stop, and is called repeatedly.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dga.hunt.names import Indices, ScoredNames
from dga.hunt.observations import DAY, NO_TIME, RESOLVED, Observations
from dga.hunt.signals.pool import PoolModel
from dga.hunt.signals.runs import seconds_apart, typical_gap
from dga.hunt.signals.signal import Signal, span_of
from dga.readers.rows import Mask

SERVER_PROBABILITY = 0.5  # that an infected client finds one
# Where its first look-up falls: just after the failures stop, among them, or at any time.
AFTER_SHARE, AMONG_SHARE, ANYTIME_SHARE = 0.6, 0.3, 0.1
MIN_PACE, MAX_DELAY = 2, 900  # seconds: between failures, and from the last of them to the server
LOCAL_SECONDS = 150  # on either side, in which a client's rate of new names is measured
# The share that is called repeatedly: of servers, and of a client's other little-known names.
REPEATED_SERVERS, REPEATED_OTHERS = 0.7, 0.03
MIN_HALF_HOURS, MIN_CALLS = 3, 10
FIT_LIMITS = (-4, 7)  # a registered name may be an odd one of its kind
MAX_EVIDENCE = 8.0


def is_repeated(seen: Observations) -> Mask:
    is_lasting = seen["last_seen"] - seen["first_seen"] >= 600
    return np.asarray(
        (seen.active_half_hours >= MIN_HALF_HOURS) | ((seen["lookups"] >= MIN_CALLS) & is_lasting)
    )


def server_log_odds(names: ScoredNames, members: Indices, model: PoolModel) -> NDArray[np.float64]:
    """Return the log-odds that each of one client's names is a live server of the members' generator."""
    log_odds = np.full(len(names.seen), -np.inf)
    if not len(resolved := np.flatnonzero(names.seen.has(RESOLVED))):
        return log_odds
    fits = model.compare(names.traits, members, resolved)[1].clip(*FIT_LIMITS)
    fits[np.isin(names.labels[resolved], names.labels[members])] = FIT_LIMITS[1]
    calls = np.where(
        is_repeated(names.seen.take(resolved)),
        math.log(REPEATED_SERVERS / REPEATED_OTHERS),
        math.log((1 - REPEATED_SERVERS) / (1 - REPEATED_OTHERS)),
    )
    log_odds[resolved] = fits + calls + timing_log_odds(names.times[resolved], names.times[members])
    return log_odds


def timing_log_odds(times: NDArray[np.float64], failures: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return how much likelier a first look-up at each time is of the server than of another new name."""
    if failures[-1] == NO_TIME:
        return np.full(len(times), math.log(SERVER_PROBABILITY / len(times)))
    pace = max(typical_gap(failures), MIN_PACE)
    gaps = np.diff(failures, append=np.inf)
    stops = failures[gaps > 3 * pace]
    delays = times - np.append(-np.inf, stops)[np.searchsorted(stops, times, "right")]
    # Malware may call at once or sleep first, so each order of magnitude of the delay is as likely.
    after = (delays <= MAX_DELAY) / (delays + pace) / math.log1p(MAX_DELAY / pace) / len(stops)
    among = (seconds_apart(times, failures) <= 3 * pace) / np.minimum(gaps, 6 * pace).sum()
    span = max(times[-1] - times[0], failures[-1] - failures[0], DAY / 3)
    density = AFTER_SHARE * after + AMONG_SHARE * among + ANYTIME_SHARE / span
    nearby = np.searchsorted(times, times + LOCAL_SECONDS) - np.searchsorted(times, times - LOCAL_SECONDS) - 1
    rate = np.maximum(nearby / (2 * LOCAL_SECONDS), (len(times) + 5) / span)
    return np.asarray(np.log(SERVER_PROBABILITY * density / rate))


def server_signal(names: ScoredNames, servers: Indices, log_odds: NDArray[np.float64]) -> Signal | None:
    if not len(called := servers[is_repeated(names.seen.take(servers))]):
        return None
    best = int(called[log_odds[called].argmax()])
    row = names.seen.rows[best]
    calls = f"{row['lookups']:,} times in {span_of(row['last_seen'] - row['first_seen'])}"
    reason = f"{names.seen.domains[best]} resembles the failed names, resolved, and was called {calls}"
    return Signal("repeated_calls", min(float(log_odds[best]), MAX_EVIDENCE), reason)
