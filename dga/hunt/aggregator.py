"""Turn a reader's batches into observations, leaving out the names that can be no evidence."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.detector import Detector
from dga.domains.parser import REASONS, VERDICTS
from dga.hunt.clients import UNNAMED_CLIENT
from dga.hunt.observations import BARE_LABEL, DAY, HALF_HOUR, MAIL_QUERY, NO_TIME, ROW, Observations
from dga.readers import Batch, Outcome
from dga.readers.rows import non_empty

MAX_TIME = 253_402_300_799  # the last second that a datetime holds
MX, TXT = 15, 16
SINGLE_LABEL = REASONS.index("single label")
IS_INVALID = np.array(VERDICTS) == "invalid"
IS_UNUSABLE = IS_INVALID | (np.array(REASONS) == "IP address")
# Invalid as host names, but ordinary: the root, NetBIOS browsing, mDNS services and reverse look-ups.
HARMLESS_NAME = re.compile(r"(?i)^(\.?|<root>|\*(\\x00)*)$|__msbrowse__|\.(local|arpa)\.?$")


class BatchSummary(NamedTuple):
    """What a hunt keeps of one batch."""

    observations: Observations
    lookups: int
    typical_time: float  # the median, which one wrong time does not move
    unusable_lookups: int  # of IP addresses or invalid names
    invalid_lookups: int  # of invalid names, except the harmless ones
    with_client: int  # these two count look-ups
    with_time: int
    with_outcome: int  # this counts replies too


def aggregate(detector: Detector, batch: Batch) -> BatchSummary:
    """Return a row for each look-up of a single label, or of a name that is neither established nor allowed.

    Nothing is scored yet: most of these names resolve for a client with no failures, and never need a score.
    """
    assert batch.clients is not None and batch.servers is not None and batch.answers is not None
    assert batch.times is not None and batch.outcomes is not None and batch.is_reply is not None
    assert batch.query_types is not None
    reasons, times = detector.reason_indices(batch.names), fill_missing_times(batch.times)
    kept = np.flatnonzero((reasons == 0) | (reasons == SINGLE_LABEL))
    names, is_bare = batch.names.take(kept), reasons[kept] == SINGLE_LABEL
    labels = StringArray.of(name.lower().rstrip(".") for name in names.take(is_bare))
    domains = detector.model.scorer.featurizer.parser.split(names)[0].replace(is_bare, labels)
    clients, answers, query_types = (
        batch.clients.take(kept),
        batch.answers.take(kept),
        batch.query_types[kept],
    )

    rows = np.empty(len(kept), ROW)
    rows["client"], rows["domain"] = fingerprints(clients), fingerprints(domains)
    rows["server"], rows["answer"] = fingerprints(batch.servers.take(kept)), fingerprints(answers)
    rows["first_seen"] = rows["last_seen"] = times[kept]
    rows["day"], seconds = np.divmod(times[kept].astype(np.int64), DAY)
    rows["half_hours"] = 1 << seconds // HALF_HOUR
    rows["sequence"], rows["lookups"] = kept, ~batch.is_reply[kept]
    is_mail = (query_types == MX) | (query_types == TXT)
    rows["status"] = 1 << batch.outcomes[kept] | MAIL_QUERY * is_mail | BARE_LABEL * is_bare

    is_query = ~batch.is_reply
    queries, invalid = reasons[is_query], batch.names.take(np.flatnonzero(IS_INVALID[reasons] & is_query))
    return BatchSummary(
        observations=Observations.join([Observations(rows, clients, domains, answers)]),
        lookups=len(queries),
        typical_time=np.sort(times)[(len(times) - 1) // 2] if len(times) else NO_TIME,
        unusable_lookups=int(IS_UNUSABLE[queries].sum()),
        invalid_lookups=sum(not HARMLESS_NAME.search(name) for name in invalid),
        with_client=int(np.count_nonzero(non_empty(batch.clients) & is_query)),
        with_time=int(np.count_nonzero(~np.isnan(batch.times) & is_query)),
        with_outcome=int(np.count_nonzero(batch.outcomes != Outcome.UNKNOWN)),
    )


def with_unnamed_client(observations: Observations) -> Observations:
    """Return the rows with `UNNAMED_CLIENT` as the client of those that have none.

    They give no finding, but still show what a resolver was asked, and so merely forwarded.
    """
    if not (is_missing := ~non_empty(observations.clients)).any():
        return observations
    unnamed, rows = StringArray.of([UNNAMED_CLIENT]), observations.rows.copy()
    rows["client"][is_missing] = fingerprints(unnamed)[0]
    clients = observations.clients.replace(is_missing, unnamed.take(np.zeros(is_missing.sum(), np.intp)))
    return replace(observations, rows=rows, clients=clients)


def fill_missing_times(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Replace each missing or impossible time with the previous valid one, or else the first valid one."""
    valid = (times >= 0) & (times < MAX_TIME)
    if not valid.any():
        return np.full(len(times), NO_TIME)
    return times[np.maximum.accumulate(np.where(valid, np.arange(len(times)), valid.argmax()))]
