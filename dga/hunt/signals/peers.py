"""A call to another finding's server, from a client that never had to search for it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dga.hunt.observations import MAIL_QUERY, Observations, group_slices, is_in
from dga.hunt.signals.servers import is_repeated
from dga.hunt.signals.signal import Signal, count_of

MIN_LOG_ODDS = 2.0  # of a server, before anyone is blamed for calling it
# An unflagged name that more clean clients than this ask for, for each infected one, is an ordinary site.
MAX_CALLERS_PER_FINDING = 5


def other_callers(calls: Observations, excluded: NDArray[np.uint64]) -> Observations:
    """Return a row for each client and server, without mail servers' checks and the `excluded` clients."""
    calls = calls.merged()
    is_own = ~calls.has(MAIL_QUERY) & (calls["lookups"] > 0)
    return calls.take(is_own & ~is_in(calls["client"], excluded)).in_time_order()


def is_ordinary_site(callers: int, findings: int, is_flagged: bool) -> bool:
    return not is_flagged and callers > MAX_CALLERS_PER_FINDING * findings


def peers(calls: Observations, evident: NDArray[np.uint64]) -> Iterator[Observations]:
    """Yield each client's repeated calls, and any call to an `evident` server.

    That is a flagged one which its finder calls repeatedly. One look-up by each may be two visits to a site.
    """
    calls = calls.take(is_in(calls["domain"], evident) | is_repeated(calls))
    return (calls.take(rows) for rows in group_slices(calls["client"]))


def peer_signal(calls: Observations, finder: str | None, evidence: float) -> Signal:
    times = count_of(int(calls["lookups"][0]), "time")
    reason = (
        f"it asked {times} for {calls.domains[0]}, the live server that {finder or 'another client'} found"
    )
    return Signal("known_server", evidence, reason)
