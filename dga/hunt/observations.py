"""Boil look-ups down to sightings: one row for each host, registrable name and slot of time."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.detector import Detector
from dga.readers import Batch, Outcome
from dga.readers.rows import Mask, filled

OBSERVATION = np.dtype(
    [
        ("host", np.uint64),  # these three are fingerprints
        ("domain", np.uint64),
        ("label", np.uint64),
        ("slot", np.int64),  # one window long, so any window lies within two slots
        ("first", np.float64),
        ("last", np.float64),
        ("arrival", np.int64),  # the place in the input of the latest look-up
        ("lookups", np.uint32),
        ("rate", np.float32),  # the share of never-seen benign names that score as high
        ("evidence", np.float32),  # against the host, if this row is a part of it
        ("family", np.int16),  # an index into `Aggregator.families`
        ("marks", np.uint16),
    ]
)
Observations = NDArray[np.void]

RESOLVED, NXDOMAIN = 1 << Outcome.RESOLVED, 1 << Outcome.NXDOMAIN
ALIBI = 1 << len(Outcome)  # not a look-up, but a reason why the host would look this label up

SUSPICIOUS_RATE = 0.1
NO_TIME = 0
END_OF_TIME = 253_402_300_799  # the last second that a datetime holds
MAX_HOST_LENGTH = 255
MIX = np.uint64(0x9E3779B97F4A7C15)

# Namecoin, EmerDNS and OpenNIC. Any other suffix outside the public DNS comes from a search list.
OTHER_ROOTS = frozenset("bit bazar coin emc lib bbs chan dyn geek libre null oss oz pirate".split())  # noqa: SIM905


class Sifted(NamedTuple):
    sightings: Observations
    spellings: dict[int, str]  # the hosts and domains of the suspicious sightings, by fingerprint
    lookups: int
    latest: float
    junk: int  # look-ups of what is no name at all
    has_clients: bool


class Aggregator:
    """Scores a batch, and keeps the names that are neither established, allowed nor unscorable."""

    def __init__(self, detector: Detector, window: float) -> None:
        # Only flagged names get a family, so flag the weak ones too.
        self.detector = Detector(
            detector.model, SUSPICIOUS_RATE, detector.allow, established=detector.established
        )
        self.window = window
        decisions = self.detector.score_many([]).decisions
        self.families = [decision.family for decision in decisions]
        self.is_scored = np.array([decision.reason is None for decision in decisions])
        self.is_bare_label = np.array([decision.reason == "single label" for decision in decisions])
        self.is_junk = np.array(
            [decision.verdict == "invalid" or decision.reason == "IP address" for decision in decisions]
        )
        self.is_private = lru_cache(4096)(self._is_private)

    def sift(self, batch: Batch) -> Sifted:
        assert batch.clients is not None and batch.servers is not None and batch.times is not None
        assert batch.outcomes is not None and batch.is_reply is not None
        results = self.detector.score_block(batch.names)
        times = usable_times(batch.times)

        def sightings(
            places: NDArray[np.intp], hosts: StringArray, domains: StringArray, labels: StringArray
        ) -> Observations:
            rows = np.zeros(len(places), OBSERVATION)
            rows["host"] = fingerprints(hosts.take(places))
            rows["domain"], rows["label"] = fingerprints(domains), fingerprints(labels)
            rows["first"] = rows["last"] = times[places]
            rows["slot"] = times[places] // self.window
            rows["arrival"], rows["rate"], rows["marks"] = places, 1, ALIBI
            return rows

        scored = np.flatnonzero(self.is_scored[results.decision_ids])
        domains, labels, _ = results.parser.split(batch.names.take(scored))
        asked = sightings(scored, batch.clients, domains, labels)
        asked["rate"] = self.detector.model.false_positive_rates(results.scores[scored])
        asked["family"] = results.decision_ids[scored]
        asked["marks"] = 1 << batch.outcomes[scored]
        asked["lookups"] = ~batch.is_reply[scored]

        suspects = np.flatnonzero(suspicious(asked))
        spellings = spell(asked["domain"][suspects], domains.take(suspects))
        spellings |= spell(asked["host"][suspects], batch.clients.take(scored[suspects]))
        suffixes = StringArray(
            domains.data, np.column_stack([labels.spans[:, 1] + 1, domains.spans[:, 1]])[suspects]
        )
        keys = fingerprints(suffixes)
        if private := [key for key, suffix in spell(keys, suffixes).items() if self.is_private(suffix)]:
            asked = np.delete(asked, suspects[among(keys, np.array(private, np.uint64))])

        # A resolver looks up what it is asked for.
        served = suspects[np.diff(batch.servers.spans[scored[suspects]]).ravel() > 0]
        relayed = sightings(scored[served], batch.servers, labels.take(served), labels.take(served))
        relayed = relayed[relayed["host"] != fingerprints(batch.clients.take(scored[served]))]

        # A host that asks for a bare label tries it under each suffix of its search list too.
        bare = np.flatnonzero(self.is_bare_label[results.decision_ids])
        words = StringArray.of(name.lower().rstrip(".") for name in batch.names.take(bare))
        searched = sightings(bare, batch.clients, words, words)

        rows = merged(np.concatenate([asked, relayed, searched]))
        asked_for = results.decision_ids[~batch.is_reply]
        junk, has_clients = int(self.is_junk[asked_for].sum()), bool(filled(batch.clients).any())
        return Sifted(rows, spellings, len(asked_for), times.max(initial=NO_TIME), junk, has_clients)

    def _is_private(self, suffix: str) -> bool:
        return suffix not in OTHER_ROOTS and self.detector.score(suffix).reason == "single label"


def usable_times(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give a record with no time that of the one before it, if any."""
    known = (times > NO_TIME) & (times < END_OF_TIME)
    if not known.any():
        return np.full(len(times), float(NO_TIME))
    return times[np.maximum.accumulate(np.where(known, np.arange(len(times)), known.argmax()))]


def spell(keys: NDArray[np.uint64], texts: StringArray) -> dict[int, str]:
    distinct, places = np.unique(keys, return_index=True)
    return {
        key: text[:MAX_HOST_LENGTH] for key, text in zip(distinct.tolist(), texts.take(places), strict=True)
    }


def suspicious(rows: Observations) -> Mask:
    return rows["rate"] <= SUSPICIOUS_RATE


def marked(rows: Observations, mark: int) -> Mask:
    return np.asarray(rows["marks"] & mark != 0)


def failed(rows: Observations) -> Mask:
    """A name exists if anything under it resolved."""
    return marked(rows, NXDOMAIN) & ~marked(rows, RESOLVED)


def starts_of(*columns: NDArray[np.generic]) -> NDArray[np.intp]:
    """Return where each stretch of equal rows starts."""
    changes = np.ones(len(columns[0]), np.bool_)
    changes[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.flatnonzero(changes)


def merged(rows: Observations, across_slots: bool = False) -> Observations:
    """Make one row of those that share a host, a name and a slot. So a reply settles its question."""
    keys = rows["host"] * MIX + rows["domain"]
    if not across_slots:
        keys += rows["slot"].astype(np.uint64) * (MIX >> np.uint64(2))
    order = np.argsort(keys)
    starts = starts_of(keys[order])
    result = rows.take(order[starts])
    if len(result) < len(rows):
        for column, combine in COMBINE.items():
            result[column] = combine.reduceat(rows[column][order], starts)
    return result


COMBINE: dict[str, np.ufunc] = {
    "first": np.minimum,
    "last": np.maximum,
    "arrival": np.maximum,
    "lookups": np.add,
    "evidence": np.maximum,
    "marks": np.bitwise_or,
}


def among(keys: NDArray[np.uint64], others: NDArray[np.uint64]) -> Mask:
    """Like `np.isin`, which is slow on a ledger's worth of hashes."""
    ordered = np.sort(others)
    if not len(ordered):
        return np.zeros(len(keys), np.bool_)
    return np.asarray(ordered[np.searchsorted(ordered[:-1], keys)] == keys)


def without_alibis(rows: Observations) -> Observations:
    """Leave out the alibis, and the look-ups that they explain."""
    keys = rows["host"] * MIX + rows["label"]
    return rows.compress(~among(keys, keys[marked(rows, ALIBI)]))
