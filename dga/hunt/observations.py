"""Aggregate look-ups into observations: one row for each client, registrable domain and time bucket."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.detector import Detector
from dga.readers import Batch, Outcome
from dga.readers.rows import Mask, non_empty

OBSERVATION = np.dtype(
    [
        ("client", np.uint64),  # these three are fingerprints: hashes of the text
        ("domain", np.uint64),
        ("label", np.uint64),  # the domain without its suffix
        ("bucket", np.int64),  # a time bucket is one window long, so any window lies within two
        ("first_seen", np.float64),  # epoch seconds
        ("last_seen", np.float64),
        ("sequence", np.int64),  # the sequence number, in input order, of the latest look-up
        ("lookups", np.uint32),
        ("p_value", np.float32),  # the share of never-seen benign names that score at least as high
        ("evidence", np.float32),  # of the strongest run that the row belongs to, or 0
        ("family", np.int16),  # an index into `Aggregator.families`
        ("status", np.uint16),  # a bit for each `Outcome` seen, and SUPPRESSION
    ]
)
Observations = NDArray[np.void]

RESOLVED, NXDOMAIN = 1 << Outcome.RESOLVED, 1 << Outcome.NXDOMAIN
# A suppression row is not a look-up. It says that this client's look-ups of this label must not count.
SUPPRESSION = 1 << len(Outcome)

MAX_SUSPICIOUS_P_VALUE = 0.1
NO_TIME = 0
MAX_TIME = 253_402_300_799  # the last second that a datetime holds
MAX_TEXT_LENGTH = 255  # of a client or a domain
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

# Namecoin, EmerDNS and OpenNIC. Any other suffix outside the public DNS comes from a search list.
ALT_ROOT_TLDS = frozenset("bit bazar coin emc lib bbs chan dyn geek libre null oss oz pirate".split())  # noqa: SIM905


class BatchSummary(NamedTuple):
    """What a hunt keeps of one batch."""

    observations: Observations
    texts: dict[int, str]  # the clients and domains of the suspicious observations, by fingerprint
    lookups: int
    latest_time: float
    unusable_lookups: int  # of IP addresses or invalid names
    has_clients: bool


class Aggregator:
    """Scores batches and turns them into observations, without established, allowed or unscorable names."""

    def __init__(self, detector: Detector, window: float) -> None:
        # Only flagged names get a family, so this detector flags every suspicious name.
        self.detector = Detector(
            detector.model, MAX_SUSPICIOUS_P_VALUE, detector.allow, established=detector.established
        )
        self.window = window
        # These four are indexed by decision id.
        decisions = self.detector.score_many([]).decisions
        self.families = [decision.family for decision in decisions]
        self.is_scored = np.array([decision.reason is None for decision in decisions])
        self.is_single_label = np.array([decision.reason == "single label" for decision in decisions])
        self.is_unusable = np.array(
            [decision.verdict == "invalid" or decision.reason == "IP address" for decision in decisions]
        )
        self.is_search_suffix = lru_cache(4096)(self._is_search_suffix)

    def aggregate(self, batch: Batch) -> BatchSummary:
        """Return a batch's observations, suppression rows included, and its counts."""
        assert batch.clients is not None and batch.servers is not None and batch.times is not None
        assert batch.outcomes is not None and batch.is_reply is not None
        results = self.detector.score_block(batch.names)
        times = fill_missing_times(batch.times)

        def new_rows(
            indices: NDArray[np.intp], clients: StringArray, domains: StringArray, labels: StringArray
        ) -> Observations:
            """Return a row for each of the batch's `indices`: a suppression, until its status is set."""
            rows = np.zeros(len(indices), OBSERVATION)
            rows["client"] = fingerprints(clients.take(indices))
            rows["domain"], rows["label"] = fingerprints(domains), fingerprints(labels)
            rows["first_seen"] = rows["last_seen"] = times[indices]
            rows["bucket"] = times[indices] // self.window
            rows["sequence"], rows["p_value"], rows["status"] = indices, 1, SUPPRESSION
            return rows

        scored = np.flatnonzero(self.is_scored[results.decision_ids])
        domains, labels, _ = results.parser.split(batch.names.take(scored))
        queried = new_rows(scored, batch.clients, domains, labels)
        queried["p_value"] = self.detector.model.false_positive_rates(results.scores[scored])
        queried["family"] = results.decision_ids[scored]
        queried["status"] = 1 << batch.outcomes[scored]
        queried["lookups"] = ~batch.is_reply[scored]

        suspicious = np.flatnonzero(is_suspicious(queried))
        texts = texts_by_fingerprint(queried["domain"][suspicious], domains.take(suspicious))
        texts |= texts_by_fingerprint(queried["client"][suspicious], batch.clients.take(scored[suspicious]))

        # Drop suspicious names under a search suffix, such as a browser's random probes.
        suffixes = StringArray(
            domains.data, np.column_stack([labels.spans[:, 1] + 1, domains.spans[:, 1]])[suspicious]
        )
        keys = fingerprints(suffixes)
        distinct = texts_by_fingerprint(keys, suffixes)
        if search_keys := [key for key, suffix in distinct.items() if self.is_search_suffix(suffix)]:
            queried = np.delete(queried, suspicious[is_in(keys, np.array(search_keys, np.uint64))])

        # A resolver forwards the queries that it receives, so suppress those labels for it as a client.
        has_server = suspicious[np.diff(batch.servers.spans[scored[suspicious]]).ravel() > 0]
        received = labels.take(has_server)
        forwarded = new_rows(scored[has_server], batch.servers, received, received)
        forwarded = forwarded[forwarded["client"] != fingerprints(batch.clients.take(scored[has_server]))]

        # A client that asks for a single label also tries it under each search suffix, so suppress the label.
        single = np.flatnonzero(self.is_single_label[results.decision_ids])
        single_labels = StringArray.of(name.lower().rstrip(".") for name in batch.names.take(single))
        searched = new_rows(single, batch.clients, single_labels, single_labels)

        query_decision_ids = results.decision_ids[~batch.is_reply]
        return BatchSummary(
            observations=merge_duplicates(np.concatenate([queried, forwarded, searched])),
            texts=texts,
            lookups=len(query_decision_ids),
            latest_time=times.max(initial=NO_TIME),
            unusable_lookups=int(self.is_unusable[query_decision_ids].sum()),
            has_clients=bool(non_empty(batch.clients).any()),
        )

    def _is_search_suffix(self, suffix: str) -> bool:
        """Return whether a suffix is in neither the public DNS nor an alternative root."""
        return suffix not in ALT_ROOT_TLDS and self.detector.score(suffix).reason == "single label"


def fill_missing_times(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Replace each missing or impossible time with the previous valid one, or else the first valid one."""
    valid = (times > NO_TIME) & (times < MAX_TIME)
    if not valid.any():
        return np.full(len(times), float(NO_TIME))
    return times[np.maximum.accumulate(np.where(valid, np.arange(len(times)), valid.argmax()))]


def texts_by_fingerprint(keys: NDArray[np.uint64], texts: StringArray) -> dict[int, str]:
    distinct, indices = np.unique(keys, return_index=True)
    return {
        key: text[:MAX_TEXT_LENGTH] for key, text in zip(distinct.tolist(), texts.take(indices), strict=True)
    }


def is_suspicious(rows: Observations) -> Mask:
    return rows["p_value"] <= MAX_SUSPICIOUS_P_VALUE


def has_status(rows: Observations, bit: int) -> Mask:
    return np.asarray(rows["status"] & bit != 0)


def is_nxdomain(rows: Observations) -> Mask:
    """Return which domains do not exist: they got NXDOMAIN, and nothing under them resolved."""
    return has_status(rows, NXDOMAIN) & ~has_status(rows, RESOLVED)


def group_starts(*columns: NDArray[np.generic]) -> NDArray[np.intp]:
    """Return the first index of each group of consecutive rows that are equal in all `columns`."""
    changes = np.ones(len(columns[0]), np.bool_)
    changes[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.flatnonzero(changes)


def merge_duplicates(rows: Observations, across_buckets: bool = False) -> Observations:
    """Return one row for each client, domain and bucket. This also joins a reply to its query."""
    keys = rows["client"] * HASH_MULTIPLIER + rows["domain"]
    if not across_buckets:
        keys += rows["bucket"].astype(np.uint64) * (HASH_MULTIPLIER >> np.uint64(2))
    order = np.argsort(keys)
    starts = group_starts(keys[order])
    merged = rows.take(order[starts])
    if len(merged) < len(rows):
        for column, reducer in REDUCERS.items():
            merged[column] = reducer.reduceat(rows[column][order], starts)
    return merged


REDUCERS: dict[str, np.ufunc] = {
    "first_seen": np.minimum,
    "last_seen": np.maximum,
    "sequence": np.maximum,
    "lookups": np.add,
    "evidence": np.maximum,
    "status": np.bitwise_or,
}


def is_in(keys: NDArray[np.uint64], others: NDArray[np.uint64]) -> Mask:
    """Return `np.isin(keys, others)`, but faster on large arrays of hashes."""
    ordered = np.sort(others)
    if not len(ordered):
        return np.zeros(len(keys), np.bool_)
    return np.asarray(ordered[np.searchsorted(ordered[:-1], keys)] == keys)


def apply_suppressions(rows: Observations) -> Observations:
    """Drop the suppression rows, and every row with the same client and label as one of them."""
    keys = rows["client"] * HASH_MULTIPLIER + rows["label"]
    return rows.compress(~is_in(keys, keys[has_status(rows, SUPPRESSION)]))
