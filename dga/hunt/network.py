"""What only the whole log shows: which answers stand for NXDOMAIN, and what resolvers merely passed on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dga.domains.parser import NameParser
from dga.hunt.observations import (
    BARE_LABEL,
    MAIL_QUERY,
    NXDOMAIN,
    RESOLVED,
    Observations,
    group_starts,
    is_in,
    key_of,
)
from dga.hunt.store import Store
from dga.hunt.suppressions import TimedKeys, is_private, split

MIN_REWRITTEN_DOMAINS = 5
# A web host's address serves many domains too, but then the log still has failures of its own.
MIN_REWRITTEN_PER_FAILURE = 3
MAX_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Network:
    rewrite_answers: NDArray[np.uint64]  # what a provider answers for names that do not exist
    resolvers: NDArray[np.uint64]  # the clients that others ask
    forwarded: TimedKeys  # each resolver with each domain that it was asked for

    @classmethod
    def of(cls, store: Store, parser: NameParser) -> Self:
        sample = DomainSample()
        clients = servers = np.zeros(0, np.uint64)
        for piece in store.pieces():
            sample.add(piece)
            clients = distinct(np.append(clients, piece["client"]))
            servers = distinct(np.append(servers, piece["server"][piece["server"] != piece["client"]]))
        resolvers = clients[is_in(clients, servers) & (clients != 0)]
        forwarded = TimedKeys.empty()
        for piece in store.pieces() if len(resolvers) else ():
            asked = piece.take(is_in(piece["server"], resolvers) & (piece["server"] != piece["client"]))
            keys = TimedKeys.of(key_of(asked["server"], asked["domain"]), asked)
            forwarded = TimedKeys.join([forwarded, keys])
        return cls(rewrite_answers(sample.observations, parser), resolvers, forwarded)

    def as_asked(self, observations: Observations) -> Observations:
        """Return the rows with rewritten answers as NXDOMAIN, and without those that a resolver forwarded."""
        if not len(self.rewrite_answers) and not len(self.resolvers):
            return observations
        keys = key_of(observations["client"], observations["domain"])
        if (rewritten := is_in(observations["answer"], self.rewrite_answers)).any():
            # A provider with no IPv6 address to give answers AAAA with NOERROR and nothing else.
            rewritten |= is_in(keys, keys[rewritten]) & (observations["answer"] == 0)
            status = observations["status"]
            as_failed = status & ~np.uint64(RESOLVED) | np.uint64(NXDOMAIN)
            observations = observations.with_status(np.where(rewritten, as_failed, status))
        return observations.take(~self.forwarded.near(keys, observations))


class DomainSample:
    """A row for each answer of the domains with the lowest hashes, whoever asked and in whatever order."""

    def __init__(self) -> None:
        self.observations = Observations.join([])
        self.limit = np.uint64(np.iinfo(np.uint64).max)

    def add(self, piece: Observations) -> None:
        sample = Observations.join([self.observations, piece.take(piece["domain"] < self.limit)])
        sample.rows["client"] = 0
        sample = sample.merged("answer")
        if len(sample) > MAX_SAMPLE_ROWS:
            self.limit = np.partition(sample["domain"], MAX_SAMPLE_ROWS)[MAX_SAMPLE_ROWS]
        self.observations = sample.take(sample["domain"] < self.limit)


def rewrite_answers(sample: Observations, parser: NameParser) -> NDArray[np.uint64]:
    """Return the answers that far more domains got than NXDOMAIN."""
    domains = sample.merged()
    # Providers rewrite only questions for an address, and a local name never reaches them.
    failed = domains.take(domains.failed & ~domains.has(BARE_LABEL | MAIL_QUERY))
    failures = np.count_nonzero(~is_private(split(failed, parser)[1], parser))
    answered = sample["answer"][sample.has(RESOLVED) & (sample["answer"] != 0)]
    answers, counts = np.unique(answered, return_counts=True)
    is_rewrite = (counts >= MIN_REWRITTEN_DOMAINS) & (counts > MIN_REWRITTEN_PER_FAILURE * failures)
    return np.asarray(answers[is_rewrite])


def distinct(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    keys = np.sort(keys)
    return keys[group_starts(keys)]
