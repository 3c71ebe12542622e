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
from dga.hunt.host_names import split_names, split_search_suffixes
from dga.hunt.observations import (
    BARE_LABEL,
    DATA_QUERY,
    DAY,
    HALF_HOUR,
    MAIL_QUERY,
    NO_TIME,
    OWN_ZONE,
    ROW,
    SUFFIXED,
    SURELY_MAIL,
    Observations,
)
from dga.hunt.suppressions import BLOCKLIST_ZONE
from dga.readers import Batch, Outcome
from dga.readers.match import contains_any
from dga.readers.query_types import TYPE_NUMBERS
from dga.readers.rows import Mask, constant, non_empty, where

MAX_TIME = 253_402_300_799  # the last second that a datetime holds
TYPE_BITS = np.zeros(1 << 16, np.uint16)  # by query type
TYPE_BITS[[TYPE_NUMBERS[name] for name in ("CNAME", "NULL", "KEY")]] = TYPE_BITS[65280:] = (
    DATA_QUERY  # and private use
)
TYPE_BITS[[TYPE_NUMBERS[name] for name in ("MX", "TXT")]] = MAIL_QUERY | DATA_QUERY
TYPE_BITS[TYPE_NUMBERS["MX"]] |= SURELY_MAIL
IS_LISTED = np.isin(np.array(REASONS, str), ["established", "allowed", "special-use name"])
MAIL_LABELS = ("_dmarc", "_domainkey", "_spf", "_mta-sts")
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
    last_time: float  # of its last record
    unusable_lookups: int  # of IP addresses or invalid names
    invalid_lookups: int  # of invalid names, except the harmless ones
    bare_lookups: int  # of single labels
    with_client: int  # these two count look-ups
    with_time: int
    with_outcome: int  # this counts replies too


def aggregate(detector: Detector, batch: Batch) -> BatchSummary:
    """Return a row for each look-up of a single label, or of a name that is neither established nor allowed.

    Nothing is scored yet: most of these names resolve for a client with no failures, and never need a score.
    """
    assert batch.clients is not None and batch.times is not None
    assert batch.outcomes is not None and batch.is_reply is not None
    times, is_query = fill_missing_times(batch.times), ~batch.is_reply
    as_asked, reasons = observe(detector, batch.names, batch, np.arange(len(times)), times)

    inner, rows, is_certain = names_before_suffixes(batch.names, batch.outcomes)
    as_asked.rows["status"][np.isin(as_asked["sequence"], rows[is_certain], kind="table")] |= OWN_ZONE
    unsuffixed, _ = observe(detector, inner, batch, rows, times)
    unsuffixed.rows["status"] |= SUFFIXED
    unsuffixed.rows["subdomain"] = 0
    unsuffixed.rows["lookups"] |= ~is_certain[
        np.searchsorted(rows, unsuffixed["sequence"])
    ]  # its query gave no row

    invalid = batch.names.take(np.flatnonzero(IS_INVALID[reasons] & is_query))
    return BatchSummary(
        observations=Observations.join([as_asked, unsuffixed]),
        lookups=int(np.count_nonzero(is_query)),
        typical_time=np.sort(times)[(len(times) - 1) // 2] if len(times) else NO_TIME,
        last_time=times[-1] if len(times) else NO_TIME,
        unusable_lookups=int(np.count_nonzero(IS_UNUSABLE[reasons] & is_query)),
        invalid_lookups=sum(not HARMLESS_NAME.search(name) for name in invalid),
        bare_lookups=int(np.count_nonzero((reasons == SINGLE_LABEL) & is_query)),
        with_client=int(np.count_nonzero(non_empty(batch.clients) & is_query)),
        with_time=int(np.count_nonzero(~np.isnan(batch.times) & is_query)),
        with_outcome=int(np.count_nonzero(batch.outcomes != Outcome.UNKNOWN)),
    )


def names_before_suffixes(
    names: StringArray, outcomes: NDArray[np.uint8]
) -> tuple[StringArray, NDArray[np.intp], Mask]:
    """Return the names that were asked for with a search suffix, their rows, and which are beyond doubt."""
    rows = np.flatnonzero(outcomes != Outcome.RESOLVED)
    inner, suffixes, is_certain = split_search_suffixes(names.take(rows))
    found = np.flatnonzero(non_empty(inner) & (is_certain | (outcomes[rows] == Outcome.NXDOMAIN)))
    suffixes = suffixes.take(found)
    _, first, inverse = np.unique(fingerprints(suffixes), return_index=True, return_inverse=True)
    is_blocklist = np.array([bool(BLOCKLIST_ZONE.search(each)) for each in suffixes.take(first)], np.bool_)
    found = found[~is_blocklist[inverse]]
    return inner.take(found), rows[found], is_certain[found]


def observe(
    detector: Detector, names: StringArray, batch: Batch, places: NDArray[np.intp], times: NDArray[np.float64]
) -> tuple[Observations, NDArray[np.uint8]]:
    """Return the rows for names that stand at these places in the batch, and each name's index in REASONS."""
    assert batch.clients is not None and batch.servers is not None and batch.answers is not None
    assert batch.outcomes is not None and batch.is_reply is not None and batch.query_types is not None
    reasons = detector.reason_indices(names)
    unlisted = np.flatnonzero(~IS_LISTED[reasons])
    hosts = split_names(detector.model.scorer.featurizer.parser, names.take(unlisted))
    if hosts.is_repaired.any():
        reasons[unlisted[hosts.is_repaired]] = detector.reason_indices(
            hosts.valid_tails.take(hosts.is_repaired)
        )
    picked = np.flatnonzero((reasons[unlisted] == 0) | (reasons[unlisted] == SINGLE_LABEL))
    kept, is_bare = places[unlisted[picked]], reasons[unlisted[picked]] == SINGLE_LABEL
    labels = StringArray.of(name.lower().rstrip(".") for name in names.take(unlisted[picked[is_bare]]))
    domains = hosts.domains.take(picked).replace(is_bare, labels)
    clients, answers, query_types = (
        batch.clients.take(kept),
        batch.answers.take(kept),
        batch.query_types[kept],
    )

    rows = np.empty(len(kept), ROW)
    rows["client"], rows["domain"] = fingerprints(clients), fingerprints(domains)
    rows["server"], rows["answer"] = fingerprints(batch.servers.take(kept)), fingerprints(answers)
    rows["subdomain"] = hosts.subdomain_keys[picked]
    rows["first_seen"] = rows["last_seen"] = times[kept]
    rows["day"], seconds = np.divmod(times[kept].astype(np.int64), DAY)
    rows["half_hours"] = 1 << seconds // HALF_HOUR
    rows["sequence"], rows["lookups"] = kept, ~batch.is_reply[kept]
    rows["status"] = (
        1 << batch.outcomes[kept].astype(np.uint16)
        | TYPE_BITS[query_types]
        | BARE_LABEL * is_bare
        | OWN_ZONE * hosts.is_local_service[picked]
    )
    subdomains, texts = hosts.subdomains.take(picked), np.flatnonzero(query_types == TYPE_NUMBERS["TXT"])
    rows["status"][texts[contains_any(subdomains.take(texts), MAIL_LABELS)]] |= SURELY_MAIL
    return Observations(rows, clients, domains, answers, subdomains), reasons


def without_listed(detector: Detector, observations: Observations) -> Observations:
    """Return stored rows without those of names that have become established or allowed."""
    is_listed = IS_LISTED[detector.reason_indices(observations.domains)] & ~observations.has(BARE_LABEL)
    # An allowed name may lie below the registrable domain.
    if detector.allow and len(named := np.flatnonzero(observations["subdomain"])):
        parts = zip(observations.subdomains.take(named), observations.domains.take(named), strict=True)
        names = StringArray.of(map(".".join, parts))
        hosts = split_names(detector.model.scorer.featurizer.parser, names)
        is_listed[named] |= IS_LISTED[
            detector.reason_indices(where(hosts.is_repaired, hosts.valid_tails, names))
        ]
    return observations.take(~is_listed)


def with_unnamed_client(observations: Observations) -> Observations:
    """Return the rows with `UNNAMED_CLIENT` as the client of those that have none.

    They give no finding, but still show what a resolver was asked, and so merely forwarded.
    """
    if not (is_missing := ~non_empty(observations.clients)).any():
        return observations
    unnamed, rows = constant(UNNAMED_CLIENT, is_missing.sum()), observations.rows.copy()
    rows["client"][is_missing] = fingerprints(unnamed)
    return replace(observations, rows=rows, clients=observations.clients.replace(is_missing, unnamed))


def fill_missing_times(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Replace each missing or impossible time with the previous valid one, or else the first valid one."""
    valid = (times >= 0) & (times < MAX_TIME)
    if not valid.any():
        return np.full(len(times), NO_TIME)
    return times[np.maximum.accumulate(np.where(valid, np.arange(len(times)), valid.argmax()))]
