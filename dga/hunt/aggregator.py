"""Turn a reader's batches into observations, leaving out the names that can be no evidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.detector import Detector
from dga.domains.parser import REASONS, VERDICTS
from dga.hunt.observations import BARE_LABEL, DAY, HALF_HOUR, MAIL_QUERY, NO_TIME, ROW, Observations
from dga.readers import Batch
from dga.readers.rows import non_empty

MAX_TIME = 253_402_300_799  # the last second that a datetime holds
MAX_CLIENT_LENGTH = 255
MX, TXT = 15, 16
SINGLE_LABEL = REASONS.index("single label")
IS_UNUSABLE = (np.array(VERDICTS) == "invalid") | (np.array(REASONS) == "IP address")


class BatchSummary(NamedTuple):
    """What a hunt keeps of one batch."""

    observations: Observations
    lookups: int
    typical_time: float  # the median, which one wrong time does not move
    unusable_lookups: int  # of IP addresses or invalid names
    has_clients: bool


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
    starts, ends = batch.clients.spans[kept].T
    clients = StringArray(
        batch.clients.data, np.column_stack([starts, np.minimum(ends, starts + MAX_CLIENT_LENGTH)])
    )
    answers, query_types = batch.answers.take(kept), batch.query_types[kept]

    rows = np.empty(len(kept), ROW)
    rows["client"], rows["domain"] = fingerprints(clients), fingerprints(domains)
    rows["server"], rows["answer"] = fingerprints(batch.servers.take(kept)), fingerprints(answers)
    rows["first_seen"] = rows["last_seen"] = times[kept]
    rows["day"], seconds = np.divmod(times[kept].astype(np.int64), DAY)
    rows["half_hours"] = 1 << seconds // HALF_HOUR
    rows["sequence"], rows["lookups"] = kept, ~batch.is_reply[kept]
    is_mail = (query_types == MX) | (query_types == TXT)
    rows["status"] = 1 << batch.outcomes[kept] | MAIL_QUERY * is_mail | BARE_LABEL * is_bare

    queries = reasons[~batch.is_reply]
    return BatchSummary(
        observations=Observations.join([Observations(rows, clients, domains, answers)]),
        lookups=len(queries),
        typical_time=np.sort(times)[(len(times) - 1) // 2] if len(times) else NO_TIME,
        unusable_lookups=int(IS_UNUSABLE[queries].sum()),
        has_clients=bool(non_empty(batch.clients).any()),
    )


def fill_missing_times(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Replace each missing or impossible time with the previous valid one, or else the first valid one."""
    valid = (times >= 0) & (times < MAX_TIME)
    if not valid.any():
        return np.full(len(times), NO_TIME)
    return times[np.maximum.accumulate(np.where(valid, np.arange(len(times)), valid.argmax()))]
