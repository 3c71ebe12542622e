"""Take benign names from DNS logs, without those of suspect clients and those that do not exist."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dga._util.files import StrPath
from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets.examples import Examples
from dga.detector import Detector
from dga.domains.parser import NameParser
from dga.errors import DgaWarning, InputError
from dga.hunt import Hunter
from dga.readers import Batch, Outcome
from dga.readers.rows import non_empty

PAIR = np.dtype(
    [
        ("domain", np.uint64),  # these two are fingerprints
        ("client", np.uint64),
        ("queries", np.int64),
        ("outcomes", np.uint8),  # a bit for each `Outcome` seen
    ]
)
Pairs = NDArray[np.void]
MIN_ROWS_TO_MERGE = 500_000
UNKNOWN_CLIENT = ""
# Names that all resolve give no finding, as they may be advertising's. Sinkholed names look the same, so a
# client is left out if this many, and this share, of its little-known names are flagged.
MIN_FLAGGED, MIN_FLAGGED_SHARE = 10, 0.02


@dataclass(frozen=True)
class Lookups:
    """Which clients asked for which registrable domains, and how the look-ups ended."""

    examples: Examples  # each domain once, in group 0
    pairs: Pairs  # each client and domain once
    resolvers: NDArray[np.uint64]  # the fingerprints of the servers that were queried
    infected: frozenset[str]  # the clients with findings
    suspects: frozenset[str] = frozenset()  # other clients, with many flagged names
    keeps_nonexistent: bool = False

    def benign(self) -> tuple[Examples, Counter[str], int]:
        """Return the benign examples, the number of queries left out for each reason, and of repeats."""
        is_infected, is_left_out = self._is_from(self.infected), self._is_from(self.infected | self.suspects)
        is_nonexistent = ~is_left_out & self._is_nonexistent() & (not self.keeps_nonexistent)
        kept = self.pairs[~is_left_out & ~is_nonexistent & (self.pairs["queries"] > 0)]
        examples = self.examples.take(np.isin(fingerprints(self.examples.domains), kept["domain"]))
        dropped = {
            "from a client with findings": int(self.pairs["queries"][is_infected].sum()),
            "from a client with many flagged names": int(
                self.pairs["queries"][is_left_out & ~is_infected].sum()
            ),
            "non-existent name": int(self.pairs["queries"][is_nonexistent].sum()),
        }
        return examples.compacted(), +Counter(dropped), int(kept["queries"].sum()) - len(examples)

    def client_counts(self, domains: StringArray) -> list[int]:
        """Return how many clients that are not left out asked for each domain, or 0 if it never resolved."""
        is_client = ~np.isin(self.pairs["client"], [*self.resolvers, *client_keys([UNKNOWN_CLIENT])])
        is_client &= ~self._is_from(self.infected | self.suspects)
        asked = np.sort(self.pairs["domain"][is_client & self._domain_had(Outcome.RESOLVED)])
        keys = fingerprints(domains)
        return list(map(int, np.searchsorted(asked, keys, "right") - np.searchsorted(asked, keys)))

    def clients_with_many_flagged(self, detector: Detector) -> NDArray[np.uint64]:
        """Return the fingerprints of the clients that would add too many flagged names to the examples."""
        names = self.examples.domains.take(detector.reason_indices(self.examples.domains) == 0)
        keys, is_flagged = fingerprints(names), detector.score_block(names).is_dga
        is_kept = ~self._is_from(self.infected) & ~self._is_nonexistent() & (self.pairs["queries"] > 0)
        pairs = self.pairs[is_kept & np.isin(self.pairs["domain"], keys)]
        is_resolver = np.isin(pairs["client"], self.resolvers)
        pairs = pairs[~(is_resolver & np.isin(pairs["domain"], pairs["domain"][~is_resolver]))]  # forwarded
        clients, owners, counts = np.unique(pairs["client"], return_inverse=True, return_counts=True)
        flagged = np.bincount(owners[np.isin(pairs["domain"], keys[is_flagged])], minlength=len(clients))
        return np.asarray(clients[flagged >= np.maximum(MIN_FLAGGED, MIN_FLAGGED_SHARE * counts)])

    def _is_nonexistent(self) -> NDArray[np.bool_]:
        return self._domain_had(Outcome.NXDOMAIN) & ~self._domain_had(Outcome.RESOLVED)

    def _is_from(self, names: Collection[str]) -> NDArray[np.bool_]:
        """Return a mask of the named clients' pairs, and of a resolver's that may forward those."""
        domains, clients = self.pairs["domain"], self.pairs["client"]
        is_own = np.isin(clients, client_keys(names))
        return is_own | (np.isin(clients, self.resolvers) & np.isin(domains, domains[is_own]))

    def _domain_had(self, outcome: Outcome) -> NDArray[np.bool_]:
        """Return a mask of the pairs whose domain had this outcome for any client."""
        domains = self.pairs["domain"]
        return np.isin(domains, domains[self.pairs["outcomes"] & (1 << outcome) != 0])


class LookupCollector:
    """Hunts through the batches of one or more logs, and keeps a row for each client and domain."""

    def __init__(self, parser: NameParser, make_detector: Callable[[], Detector]) -> None:
        self._parser = parser
        self._make_detector = make_detector
        self._examples: list[Examples] = []
        self._pairs: list[Pairs] = []
        self._clients: list[StringArray] = []
        self._resolvers = np.zeros(0, np.uint64)
        self._rows, self._merge_at = 0, MIN_ROWS_TO_MERGE

    @cached_property
    def _hunter(self) -> Hunter:
        return Hunter(self._make_detector())

    def add(self, batch: Batch) -> tuple[int, int]:
        """Add a batch with details. Return its number of queries, and of those for no registrable name."""
        assert batch.clients is not None and batch.servers is not None
        assert batch.outcomes is not None and batch.is_reply is not None
        self._hunter.add_batch(batch)
        # With a group for each row, the examples say which rows they came from.
        examples = Examples.parse(self._parser, batch.names, np.arange(len(batch.names), dtype=np.int32))
        rows = examples.groups.copy()
        pairs = np.zeros(len(rows), PAIR)
        pairs["domain"], pairs["client"] = fingerprints(examples.domains), fingerprints(batch.clients)[rows]
        pairs["queries"], pairs["outcomes"] = ~batch.is_reply[rows], 1 << batch.outcomes[rows]
        examples.groups[:] = 0
        self._examples.append(examples.distinct())
        self._pairs.append(merged(pairs))
        self._clients.append(distinct(batch.clients))
        is_forwarded = non_empty(batch.servers) & (fingerprints(batch.servers) != fingerprints(batch.clients))
        self._resolvers = np.union1d(self._resolvers, fingerprints(batch.servers.take(is_forwarded)))
        self._rows += len(self._pairs[-1])
        if self._rows >= self._merge_at:
            self._merge()
        queries = int((~batch.is_reply).sum())
        return queries, queries - int(pairs["queries"].sum())

    def finish(self, source: StrPath, for_evaluation: bool = False) -> Lookups | None:
        """Return the look-ups, or None if there were none. Raise if an infection cannot be left out.

        An evaluation leaves out the infected clients alone, since any other name may be a false positive.
        """
        if not self._pairs:
            return None
        self._merge()
        infected = frozenset(finding.client or UNKNOWN_CLIENT for finding in self._hunter.findings())
        clients = np.unique(self._pairs[0]["client"])
        has_clients = (clients != client_keys([UNKNOWN_CLIENT])).any()
        if infected and not (has_clients and np.isin(client_keys(infected), clients).all()):
            raise InputError(
                f"{display_name(source)} shows an infection, and does not say which client to leave out. "
                "See dga hunt; to take the names for benign all the same, give them as a plain list"
            )
        lookups = Lookups(self._examples[0], self._pairs[0], self._resolvers, infected)
        if for_evaluation:
            return replace(lookups, keeps_nonexistent=True)
        keys = lookups.clients_with_many_flagged(self._hunter.detector)
        suspects = frozenset(self._clients[0].take(np.isin(fingerprints(self._clients[0]), keys)))
        if suspects and not has_clients:
            raise InputError(
                f"{display_name(source)} has many flagged names, and does not say which client to leave out. "
                "See dga score; to take them for benign all the same, give them as a plain list"
            )
        warn_of_left_out(source, suspects, "many flagged names", "dga score")
        return replace(lookups, suspects=suspects)

    def _merge(self) -> None:
        self._examples = [Examples.join(self._examples).distinct()]
        self._pairs = [merged(np.concatenate(self._pairs))]
        self._clients = [distinct(StringArray.join(self._clients))]
        self._rows = len(self._pairs[0])
        self._merge_at = max(2 * self._rows, MIN_ROWS_TO_MERGE)


def merged(pairs: Pairs) -> Pairs:
    """Return one row for each client and domain."""
    pairs = pairs[np.lexsort((pairs["client"], pairs["domain"]))]
    is_first = np.ones(len(pairs), bool)
    is_first[1:] = (np.diff(pairs["domain"]) != 0) | (np.diff(pairs["client"]) != 0)
    starts = np.flatnonzero(is_first)
    result = pairs[starts]
    result["queries"] = np.add.reduceat(pairs["queries"], starts)
    result["outcomes"] = np.bitwise_or.reduceat(pairs["outcomes"], starts)
    return result


def distinct(texts: StringArray) -> StringArray:
    """Return each text once, in a buffer that holds nothing else."""
    return StringArray.join([texts.take(np.unique(fingerprints(texts), return_index=True)[1])])


def client_keys(clients: Collection[str]) -> NDArray[np.uint64]:
    return fingerprints(StringArray.of(clients))


def display_name(source: StrPath) -> str:
    return "standard input" if str(source) == "-" else str(source)


def warn_of_infected(source: StrPath, clients: Collection[str]) -> None:
    warn_of_left_out(source, clients, "findings", "dga hunt")


def warn_of_left_out(source: StrPath, clients: Collection[str], cause: str, command: str) -> None:
    if clients:
        listed = ", ".join(client or "the look-ups with no client" for client in sorted(clients))
        message = f"{display_name(source)}: left out the clients with {cause}: {listed}. See {command}"
        warnings.warn(DgaWarning(message), stacklevel=1)
