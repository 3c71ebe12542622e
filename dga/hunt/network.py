"""What only the whole log shows: which answers stand for NXDOMAIN, and what resolvers merely passed on."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dga.hunt.observations import BARE_LABEL, NXDOMAIN, RESOLVED, Observations, is_in, key_of
from dga.hunt.store import Store
from dga.hunt.suppressions import TimedKeys

MIN_REWRITTEN_DOMAINS = 5


@dataclass(frozen=True)
class Network:
    rewrite_answers: NDArray[np.uint64]  # what a provider answers for names that do not exist
    resolvers: NDArray[np.uint64]  # the clients that others ask
    forwarded: TimedKeys  # each resolver with each domain that it was asked for, and that did not resolve

    @classmethod
    def of(cls, store: Store) -> Self:
        failures = 0
        domains_by_answer: Counter[int] = Counter()
        clients = servers = np.zeros(0, np.uint64)
        for piece in store.pieces():
            failures += len(distinct(piece["domain"][piece.failed & ~piece.has(BARE_LABEL)]))
            domains_by_answer.update(shared_answers(piece))
            clients = distinct(np.append(clients, piece["client"]))
            servers = distinct(np.append(servers, piece["server"][piece["server"] != piece["client"]]))
        # A web host's address serves many domains too, but then the log still has failures of its own.
        rewritten = [answer for answer, domains in domains_by_answer.items() if domains > 3 * failures]
        resolvers = clients[is_in(clients, servers) & (clients != 0)]
        forwarded = [TimedKeys.empty()]
        for piece in store.pieces() if len(resolvers) else ():
            asked = piece.take(is_in(piece["server"], resolvers) & (piece["server"] != piece["client"]))
            asked = asked.take(~asked.has(RESOLVED) | is_in(asked["answer"], np.array(rewritten, np.uint64)))
            forwarded.append(TimedKeys.of(key_of(asked["server"], asked["domain"]), asked))
        return cls(np.array(rewritten, np.uint64), resolvers, TimedKeys.join(forwarded))

    def as_asked(self, observations: Observations) -> Observations:
        """Return the rows with rewritten answers as NXDOMAIN, and without those that a resolver forwarded."""
        if (rewritten := is_in(observations["answer"], self.rewrite_answers)).any():
            status = observations["status"]
            as_failed = status & ~np.uint64(RESOLVED) | np.uint64(NXDOMAIN)
            observations = observations.with_status(np.where(rewritten, as_failed, status))
        if not len(self.resolvers):
            return observations
        keys = key_of(observations["client"], observations["domain"])
        return observations.take(~self.forwarded.near(keys, observations))


def distinct(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]


def shared_answers(observations: Observations) -> dict[int, int]:
    """Return the answers that several domains got, each with the number of those."""
    answered = observations.rows[observations.has(RESOLVED) & (observations["answer"] != 0)]
    _, firsts = np.unique(key_of(answered["answer"], answered["domain"]), return_index=True)
    answers, counts = np.unique(answered["answer"][firsts], return_counts=True)
    is_shared = counts >= MIN_REWRITTEN_DOMAINS
    return dict(zip(answers[is_shared].tolist(), counts[is_shared].tolist(), strict=True))
