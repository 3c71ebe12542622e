"""From a store of observations to findings: each client alone, and then what they show of each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from dga.hunt.clients import AllowedClients
from dga.hunt.findings import Finding, finding_of, most_urgent_first
from dga.hunt.infections import Infection, Judge
from dga.hunt.network import Network
from dga.hunt.observations import Observations, is_in, key_of
from dga.hunt.outbreaks import outbreak_ids
from dga.hunt.signals import peers
from dga.hunt.signals.servers import is_repeated
from dga.hunt.store import Store

NO_KEYS = np.zeros(0, np.uint64)


def search(store: Store, judge: Judge, allowed: AllowedClients) -> list[Finding]:
    """Return a finding for each infected client that is not allowed, the most urgent first."""
    network = Network.of(store, judge.detector.model.scorer.featurizer.parser)

    def infections_of(
        clients: NDArray[np.uint64] | None, ordinary: NDArray[np.uint64]
    ) -> Iterator[Infection]:
        for rows in store.by_client(network.as_asked):
            rows = rows if clients is None else rows.take(is_in(rows["client"], clients))
            found = judge.infections(rows, ordinary)
            yield from (infection for infection in found if infection.names.clients[0] not in allowed)

    infections = list(infections_of(None, NO_KEYS))
    if not infections:
        return []
    domains = np.concatenate([infection.names["domain"] for infection in infections])
    servers = Observations.join(infection.servers for infection in infections)
    lookups = answers_and_calls(store, domains, servers["domain"])
    calls = lookups.take(is_in(lookups["domain"], servers["domain"]))
    calls = peers.other_callers(calls, network.resolvers)
    calls = calls.take(np.array([client not in allowed for client in calls.clients], np.bool_))

    if len(ordinary := ordinary_sites(infections, calls)):  # judge again those that took one for a server
        clients = servers["client"][is_in(servers["domain"], ordinary)]
        infections = list(compress(infections, ~is_in(clients_of(infections), clients)))
        infections += infections_of(clients, ordinary)
        if not infections:
            return []
    infections += peer_infections(infections, calls)

    by_client = defaultdict(list)
    for infection, outbreak in zip(infections, outbreak_ids(infections, judge), strict=True):
        by_client[int(infection.names["client"][0])].append((infection, outbreak))
    addresses = addresses_of(lookups)
    return most_urgent_first([finding_of(own, addresses) for own in by_client.values()])


def answers_and_calls(store: Store, domains: NDArray[np.uint64], servers: NDArray[np.uint64]) -> Observations:
    """Return the rows of these domains that have an address, and all rows of these servers."""
    parts = []
    for piece in store.pieces():
        is_answer = (piece["answer"] != 0) & is_in(piece["domain"], domains)
        parts.append(Observations.join([piece.take(is_answer | is_in(piece["domain"], servers))]))
    return Observations.join(parts)


def clients_of(infections: list[Infection]) -> NDArray[np.uint64]:
    return np.array([infection.names["client"][0] for infection in infections], np.uint64)


def ordinary_sites(infections: list[Infection], calls: Observations) -> NDArray[np.uint64]:
    """Return the supposed servers that too many clients with no finding ask for."""
    callers = Counter(calls["domain"][~is_in(calls["client"], clients_of(infections))].tolist())
    findings = Counter(
        (domain, is_flagged)
        for each in infections
        for domain, is_flagged in zip(
            each.servers["domain"].tolist(), each.flagged[each.server_log_odds > 0], strict=True
        )
    )
    ordinary = [
        domain
        for (domain, flagged), count in findings.items()
        if peers.is_ordinary_site(callers[domain], count, flagged)
    ]
    return np.array(ordinary, np.uint64)


def peer_infections(infections: list[Infection], calls: Observations) -> list[Infection]:
    """Return an infection for each client that calls a sure server of these, and has not found it itself."""
    known = np.concatenate([key_of(each.names["client"], each.names["domain"]) for each in infections])
    calls = calls.take(~is_in(key_of(calls["client"], calls["domain"]), known))
    finders = {
        int(infection.names["domain"][row]): (infection, row)
        for infection in sorted(infections, key=lambda infection: infection.evidence)
        for row in np.flatnonzero(infection.server_log_odds >= peers.MIN_LOG_ODDS)
    }
    evident = [
        domain
        for domain, (infection, row) in finders.items()
        if infection.flagged[row] and is_repeated(infection.names.take(slice(row, row + 1)))[0]
    ]
    found = []
    calls = calls.take(is_in(calls["domain"], np.array(list(finders), np.uint64)))
    for own in peers.peers(calls, np.array(evident, np.uint64)):
        sources = [finders[domain] for domain in own["domain"].tolist()]
        finder = sources[0][0]
        infection = replace(
            finder,
            names=own,
            scores=np.array([each.scores[row] for each, row in sources]),
            flagged=np.array([each.flagged[row] for each, row in sources]),
            server_log_odds=np.array([each.server_log_odds[row] for each, row in sources]),
            signals=[peers.peer_signal(own, finder.names.clients[0], finder.min_evidence)],
        )
        found.append(infection)
    return found


def addresses_of(lookups: Observations) -> dict[int, set[str]]:
    """Return the addresses in the answers, by the key of the client and the domain."""
    answered, addresses = lookups.take(lookups["answer"] != 0), defaultdict(set)
    for key, answer in zip(
        key_of(answered["client"], answered["domain"]).tolist(), answered.answers, strict=True
    ):
        addresses[key].update(answer.split(","))
    return addresses
