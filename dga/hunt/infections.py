"""Judge clients: find each one's runs of generated names, and weigh the signals that go with them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga import DEFAULT_FPR
from dga._util.parallel import map_all, usable_threads
from dga.detector import Detector
from dga.hunt.generators import Generator, identify
from dga.hunt.names import Indices, ScoredNames
from dga.hunt.observations import RESOLVED, Observations, group_slices, is_in
from dga.hunt.signals import runs
from dga.hunt.signals.constants import fitted_constants
from dga.hunt.signals.pool import PoolModel
from dga.hunt.signals.retries import retry_signal
from dga.hunt.signals.servers import server_log_odds, server_signal
from dga.hunt.signals.signal import Signal
from dga.hunt.suppressions import MAX_TYPOS, is_directory, is_typo, own_names
from dga.readers.rows import Mask

MIN_NAMES = 3  # in a run, whatever else speaks against the client
MAX_OTHER_EVIDENCE = 8.0  # that a run may fall short by, and leave to the other signals
BURST_SECONDS = 7200
# However generated they look, it takes more than this many names to make a finding alone, by default.
FEW_FAILED, FEW_UNANSWERED = 4.5, 7.5
MAX_GENERATORS = 4  # on one client
MIN_ROWS_FOR_THREADS = 10_000

# By the number of the search, the evidence and the domains of a client's promising run among all its names.
FirstRuns = dict[int, tuple[float, NDArray[np.uint64]]]


@dataclass(frozen=True)
class Infection:
    """One generator's names on one client. The arrays have an entry for each row of `names`."""

    names: Observations
    scores: NDArray[np.float64]
    flagged: Mask
    server_log_odds: NDArray[np.float64]  # above 0 for a live server
    log_odds: NDArray[np.float64]  # that the name is the generator's, and no unrelated one
    signals: list[Signal]
    min_evidence: float
    generator: Generator

    @property
    def client(self) -> str:
        return self.names.clients[0]

    @property
    def evidence(self) -> float:
        return sum(signal.evidence for signal in self.signals)

    @property
    def servers(self) -> Observations:
        return self.names.take(self.server_log_odds > 0)


class Search(NamedTuple):
    """Where to look for a run, and what it takes to be a finding."""

    pooled: Mask
    model: PoolModel
    window: float
    min_evidence: float
    few_names: float  # each name adds at most so much that it takes more than these


class Judge:
    """`window` is the longest time that a run may span."""

    def __init__(self, detector: Detector, window: float) -> None:
        self.detector = detector
        self.window = window
        self.threads = detector.threads or usable_threads()
        constants = fitted_constants()
        self.model = constants.pools["any"].model()
        self.word_list_model = constants.pools["word_list"].model()
        self.min_evidence = constants.min_evidence
        self.extra_evidence = 2 * math.log(DEFAULT_FPR / detector.fpr)

    def infections(self, observations: Observations, ordinary: NDArray[np.uint64]) -> Iterator[Infection]:
        """Return the infections of the clients whose rows these are. No `ordinary` domain is a server."""
        suspects = self.clients_with_enough_names(observations)
        rows = np.flatnonzero(is_in(observations["client"], suspects))
        threads = self.threads if len(rows) > MIN_ROWS_FOR_THREADS else 1
        shares = (observations["client"][rows] >> np.uint64(8)) % np.uint64(threads)

        def judge(share: int) -> list[Infection]:
            return list(self.suspects_infections(observations.take(rows[shares == share]), ordinary))

        return chain.from_iterable(map_all(judge, range(threads), threads))

    def suspects_infections(
        self, observations: Observations, ordinary: NDArray[np.uint64]
    ) -> Iterator[Infection]:
        seen = own_names(observations, self.detector.model.scorer.featurizer.parser)
        unresolved = ScoredNames.of(seen.take(is_unresolved(seen)), self.detector)
        first_runs: dict[int, FirstRuns] = defaultdict(dict)
        for number, search in enumerate(self.searches(unresolved)):
            for run in self.promising_runs(unresolved, search):
                members = unresolved.seen.rows[run.members]
                first_runs[int(members["client"][0])][number] = run.evidence, members["domain"]
        suspects = np.array(list(first_runs), np.uint64)
        seen = seen.take(
            is_in(seen["client"], suspects) & ~(is_in(seen["domain"], ordinary) & seen.has(RESOLVED))
        )
        for rows in group_slices(seen["client"]):
            names = ScoredNames.of(seen.take(rows), self.detector)
            yield from self.client_infections(names, first_runs[int(names.seen["client"][0])])

    def clients_with_enough_names(self, observations: Observations) -> NDArray[np.uint64]:
        clients, counts = np.unique(observations["client"][is_unresolved(observations)], return_counts=True)
        return np.asarray(clients[counts >= MIN_NAMES])

    def searches(self, names: ScoredNames) -> Iterator[Search]:
        """Failures are searched first and alone, so that no amount of browsing can hide them."""
        failed, unresolved, needed = names.seen.failed, is_unresolved(names.seen), self.min_evidence
        yield Search(failed, self.model, self.window, needed["failed"], FEW_FAILED)
        yield Search(failed, self.word_list_model, self.window, needed["failed_word_list"], FEW_UNANSWERED)
        if (unresolved != failed).any():
            burst = min(self.window, BURST_SECONDS)
            yield Search(unresolved, self.model, burst, needed["unanswered_burst"], FEW_UNANSWERED)
            yield Search(unresolved, self.model, self.window, needed["unanswered"], 2 * FEW_UNANSWERED)

    def promising_runs(
        self, names: ScoredNames, search: Search, is_free: Mask | bool = True
    ) -> list[runs.Run]:
        """Return each client's best run, if the other signals could make a finding of it."""
        per_name, needed = search.min_evidence / search.few_names, search.min_evidence + self.extra_evidence
        found = runs.best_runs(names, search.pooled & is_free, search.model, search.window)
        found = [run._replace(evidence=min(run.evidence, per_name * len(run.members))) for run in found]
        return [
            run
            for run in found
            if run.evidence >= needed - MAX_OTHER_EVIDENCE and len(run.members) >= MIN_NAMES
        ]

    def client_infections(self, names: ScoredNames, first_runs: FirstRuns) -> Iterator[Infection]:
        """Yield one client's infections. Each takes its names out of the search for the next."""
        is_free = np.ones(len(names.seen), np.bool_)
        for number, search in enumerate(self.searches(names)):
            for _ in range(MAX_GENERATORS):
                if not is_free.all():
                    found = self.promising_runs(names, search, is_free)
                elif number in first_runs:
                    evidence, domains = first_runs[number]
                    found = [runs.Run(evidence, np.flatnonzero(is_in(names.seen["domain"], domains)))]
                else:
                    found = []
                if not found:
                    break
                if len(suppressed := self.suppressed(names, found[0].members)):
                    is_free[suppressed] = False
                    continue
                infection, rows = self.weigh(names, found[0], is_free, search)
                if not infection:
                    break
                yield infection
                is_free[rows] = False

    def suppressed(self, names: ScoredNames, members: Indices) -> Indices:
        """Return the members that a clean habit explains: all of a directory's, or the typos."""
        domains = names.seen.domains.take(members)
        if is_directory(domains, names.p_values[members]):
            return members
        if len(members) > MAX_TYPOS:
            return members[:0]
        visited = set(names.seen.domains.take(names.seen.has(RESOLVED)))
        return members[is_typo(list(domains), visited, self.detector)]

    def weigh(
        self, names: ScoredNames, run: runs.Run, is_free: Mask, search: Search
    ) -> tuple[Infection | None, Indices]:
        """Return the infection, if the run and the other signals are enough, and the rows of its names."""
        model, minimum = search.model, search.min_evidence + self.extra_evidence
        members, member_log_odds = runs.generated_names(
            names, run, is_unresolved(names.seen) & is_free, model
        )
        log_odds = np.where(is_free, server_log_odds(names, members, model), -np.inf)
        servers = np.flatnonzero(log_odds > 0)
        others = list(filter(None, [retry_signal(names, members), server_signal(names, servers, log_odds)]))
        rows = np.union1d(members, servers)
        if run.evidence + sum(signal.evidence for signal in others) < minimum:
            return None, rows
        generator = identify(names.seen.domains.take(members), self.detector.model)
        signals = [*runs.run_signals(names, run, members, model), *others]
        own = Observations.join([names.seen.take(rows)])
        own_log_odds = log_odds[rows]
        own_log_odds[np.searchsorted(rows, members)] = member_log_odds
        columns = names.scores[rows], names.flagged[rows], log_odds[rows], own_log_odds
        return Infection(own, *columns, signals, minimum, generator), rows


def is_unresolved(seen: Observations) -> Mask:
    """Tell which names failed, or have an unknown outcome."""
    return ~seen.has(RESOLVED)
