"""What only the whole log shows: which answers stand for NXDOMAIN, and what resolvers merely passed on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dga.domains.parser import NameParser
from dga.hunt.observations import (
    BARE_LABEL,
    MAIL_QUERY,
    NO_KEYS,
    NXDOMAIN,
    OTHER,
    RESOLVED,
    Observations,
    group_starts,
    is_in,
    key_of,
)
from dga.hunt.suppressions import TimedKeys, is_private, split

# Fewer domains on one address, or a smaller share of all, may be one advertiser's.
MIN_REWRITTEN_DOMAINS, MIN_REWRITTEN_SHARE = 20, 0.01
# A web host's address serves many domains too, but then the log still has failures of its own.
MIN_REWRITTEN_PER_FAILURE = 3
MAX_SAMPLE_ROWS = 20_000


class Survey:
    """The hosts of some rows, and a sample of their domains. Neither depends on the order of the rows."""

    def __init__(self, pieces: Iterable[Observations] = ()) -> None:
        self.clients = self.servers = NO_KEYS
        self.sample = Observations.join([])  # a row for each answer of each domain with a hash below `limit`
        self.limit = np.uint64(np.iinfo(np.uint64).max)
        for piece in pieces:
            self.add(piece)

    def add(self, piece: Observations) -> None:
        self._extend(piece["client"], piece["server"][piece["server"] != piece["client"]], piece)

    def merge(self, other: "Survey") -> Self:
        """Add another survey's rows to this one, and return it."""
        self.limit = min(self.limit, other.limit)
        self._extend(other.clients, other.servers, other.sample)
        return self

    def _extend(self, clients: NDArray[np.uint64], servers: NDArray[np.uint64], rows: Observations) -> None:
        self.clients = distinct(np.append(self.clients, clients))
        self.servers = distinct(np.append(self.servers, servers))
        is_low = rows["domain"] < self.limit
        if (count := np.count_nonzero(is_low)) > 2 * MAX_SAMPLE_ROWS:  # the lowest may rule out the others
            is_low = rows["domain"] < self.limit // np.uint64(count) * np.uint64(2 * MAX_SAMPLE_ROWS)
            self._sample(rows.take(is_low))
            is_low = ~is_low & (rows["domain"] < self.limit)
        self._sample(rows.take(is_low))

    def _sample(self, rows: Observations) -> None:
        sample = Observations.join([self.sample, rows])
        sample.rows["client"] = 0
        sample = replace(sample, clients=sample.clients.blank(), subdomains=sample.clients.blank()).merged(
            "answer"
        )
        if len(sample) > MAX_SAMPLE_ROWS:
            self.limit = min(self.limit, np.partition(sample["domain"], MAX_SAMPLE_ROWS)[MAX_SAMPLE_ROWS])
        self.sample = sample.take(sample["domain"] < self.limit)


@dataclass(frozen=True)
class Network:
    rewrite_answers: NDArray[np.uint64]  # what a provider answers for names that do not exist
    rewrite_texts: list[str]
    resolvers: NDArray[np.uint64]  # the clients that others ask

    @classmethod
    def of(cls, survey: Survey, parser: NameParser) -> Self:
        resolvers = survey.clients[is_in(survey.clients, survey.servers) & (survey.clients != 0)]
        answers = rewrite_answers(survey.sample, parser)
        texts = set(survey.sample.answers.take(is_in(survey.sample["answer"], answers)))
        return cls(answers, sorted(texts), resolvers)

    def prepare_for(self, pieces: Iterable[Observations]) -> Callable[[Observations], Observations]:
        """Return `as_asked` for the domains of which these are all the rows."""
        forwarded = TimedKeys.empty()  # each resolver with each domain that it was asked for
        for piece in pieces if len(self.resolvers) else ():
            asked = piece.take(is_in(piece["server"], self.resolvers) & (piece["server"] != piece["client"]))
            keys = TimedKeys.of(key_of(asked["server"], asked["domain"]), asked)
            forwarded = TimedKeys.join([forwarded, keys])
        return partial(self.as_asked, forwarded)

    def as_asked(self, forwarded: TimedKeys, observations: Observations) -> Observations:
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
        return observations.take(~forwarded.near(keys, observations))


def rewrite_answers(sample: Observations, parser: NameParser) -> NDArray[np.uint64]:
    """Return the answers that far more domains got than NXDOMAIN."""
    domains = sample.merged()
    # A log with no response codes shows a failure only by its lack of an answer.
    is_failure = domains.failed if domains.has(NXDOMAIN).any() else ~domains.has(RESOLVED | OTHER)
    # Providers rewrite only questions for an address, and a local name never reaches them.
    failed = domains.take(is_failure & ~domains.has(BARE_LABEL | MAIL_QUERY))
    failures = np.count_nonzero(~is_private(split(failed, parser)[1], parser))
    answered = sample["answer"][sample.has(RESOLVED) & (sample["answer"] != 0)]
    answers, counts = np.unique(answered, return_counts=True)
    is_common = counts >= max(MIN_REWRITTEN_DOMAINS, MIN_REWRITTEN_SHARE * len(domains))
    return np.asarray(answers[is_common & (counts > MIN_REWRITTEN_PER_FAILURE * failures)])


def distinct(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    keys = np.sort(keys)
    return keys[group_starts(keys)]
