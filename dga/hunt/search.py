"""From observations to findings: each client alone, and then what they show of each other.

The rows stay where a `Partitioned` holds them. Only infections, and counts for their servers, are collected.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from dga.errors import DgaWarning
from dga.hunt.clients import AllowedClients
from dga.hunt.findings import Finding, channel_part, finding_of, infection_part, most_urgent_first
from dga.hunt.infections import Infection, Judge
from dga.hunt.network import Network
from dga.hunt.observations import NO_KEYS, Observations, is_in, key_of
from dga.hunt.outbreaks import outbreak_ids
from dga.hunt.partitioned import ClientGroups, Partitioned
from dga.hunt.signals import peers
from dga.hunt.signals.servers import is_repeated
from dga.hunt.subdomains import Channel, find_channels, is_first_use
from dga.readers.rows import Mask

# Returns a row for each client and server, from a group's rows.
CallsIn = Callable[[Observations], Observations]


def warn(message: str) -> None:
    warnings.warn(DgaWarning(message), stacklevel=1)


def search(
    log: Partitioned,
    judge: Judge,
    allowed: AllowedClients,
    is_false: Callable[[Finding], bool] | None = None,
    note: Callable[[str], None] = warn,
) -> list[Finding]:
    """Return a finding for each infected client that is not allowed, the most urgent first.

    A generator or tunnel that `is_false` is left out of a finding that has another cause. `note` is told
    what was assumed of the log.
    """
    network = log.survey(lambda survey: Network.of(survey, judge.detector.model.scorer.featurizer.parser))
    for answer in network.rewrite_texts:
        note(f"the answer {answer} is read as NXDOMAIN, since many names get it and hardly any fail")
    asked = log.by_client(network.prepare_for)

    def judge_group(rows: Observations) -> Iterator[Infection | Channel]:
        yield from judge.infections(rows, NO_KEYS)
        yield from find_channels(rows, judge, network.resolvers)

    found = [each for each in asked.collect(judge_group) if each.client not in allowed]
    infections = in_client_order(each for each in found if isinstance(each, Infection))
    infections, addresses = (
        with_servers(infections, log, asked, network, judge, allowed) if infections else ([], {})
    )
    parts = list(map(partial(infection_part, addresses), infections, outbreak_ids(infections, judge)))
    channels = unexplained([each for each in found if isinstance(each, Channel)], log, network)
    parts += (channel_part(channel, judge.detector) for channel in channels)

    by_client = defaultdict(list)
    for part in parts:
        by_client[part.client].append(part)
    for client, own in by_client.items():
        if is_false and len(own) > 1:
            by_client[client] = [part for part in own if not is_false(finding_of([part]))] or own
    return most_urgent_first(list(map(finding_of, by_client.values())))


def unexplained(channels: list[Channel], log: Partitioned, network: Network) -> list[Channel]:
    """Return the channels under domains that few clients use, in an order that no grouping changes."""
    if not channels:
        return []
    domains = np.array([channel.domain["domain"][0] for channel in channels], np.uint64)
    uses = log.select(partial(is_first_use, domains, network.resolvers))
    clients = sum(uses.collect(lambda rows: [Counter(rows.merged()["domain"].tolist())]), Counter[int]())
    kept = (
        each
        for each, domain in zip(channels, domains.tolist(), strict=True)
        if clients[domain] <= each.max_clients
    )
    return sorted(kept, key=lambda channel: channel.domain.domains[0])


def with_servers(
    infections: list[Infection],
    log: Partitioned,
    asked: ClientGroups,
    network: Network,
    judge: Judge,
    allowed: AllowedClients,
) -> tuple[list[Infection], dict[int, set[str]]]:
    """Check the infections' servers against all clients. Return the infections then, and their addresses."""
    servers = Observations.join(infection.servers for infection in infections)
    domains = np.concatenate([infection.names["domain"] for infection in infections])
    lookups = log.select(partial(is_answer_or_call, domains, servers["domain"]))
    calls_in = partial(own_calls, servers["domain"], network.resolvers, allowed)

    ordinary = ordinary_sites(infections, clean_callers(lookups, calls_in, clients_of(infections)))
    if len(ordinary):  # judge again those that took one for a server
        clients = servers["client"][is_in(servers["domain"], ordinary)]
        infections = list(compress(infections, ~is_in(clients_of(infections), clients)))
        infections += in_client_order(
            asked.collect(lambda rows: judge.infections(rows.take(is_in(rows["client"], clients)), ordinary))
        )
        if not infections:
            return [], {}
    infections += in_client_order(peer_infections(infections, lookups, calls_in))
    return infections, dict(lookups.collect(partial(addresses_of, name_keys(infections))))


def in_client_order(infections: Iterable[Infection]) -> list[Infection]:
    """Return the infections in an order that does not depend on how the clients were grouped."""
    return sorted(infections, key=lambda infection: int(infection.names["client"][0]))


def is_answer_or_call(domains: NDArray[np.uint64], servers: NDArray[np.uint64], rows: Observations) -> Mask:
    """Tell the rows of these domains that have an address, and all rows of these servers."""
    return np.asarray((rows["answer"] != 0) & is_in(rows["domain"], domains) | is_in(rows["domain"], servers))


def own_calls(
    servers: NDArray[np.uint64], resolvers: NDArray[np.uint64], allowed: AllowedClients, rows: Observations
) -> Observations:
    """Return a row for each server and each client that may be reported for calling it."""
    calls = peers.other_callers(rows.take(is_in(rows["domain"], servers)), resolvers)
    return calls.take(np.array([client not in allowed for client in calls.clients], np.bool_))


def clean_callers(lookups: ClientGroups, calls_in: CallsIn, infected: NDArray[np.uint64]) -> Counter[int]:
    """Return how many clients with no finding ask for each server."""

    def count(rows: Observations) -> list[Counter[int]]:
        calls = calls_in(rows)
        return [Counter(calls["domain"][~is_in(calls["client"], infected)].tolist())]

    return sum(lookups.collect(count), Counter())


def clients_of(infections: list[Infection]) -> NDArray[np.uint64]:
    return np.array([infection.names["client"][0] for infection in infections], np.uint64)


def name_keys(infections: list[Infection]) -> NDArray[np.uint64]:
    """Return the key of the client and the domain, for each name of the infections."""
    return np.concatenate([key_of(each.names["client"], each.names["domain"]) for each in infections])


def ordinary_sites(infections: list[Infection], callers: Counter[int]) -> NDArray[np.uint64]:
    """Return the supposed servers that too many clients with no finding ask for."""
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


def peer_infections(infections: list[Infection], lookups: ClientGroups, calls_in: CallsIn) -> list[Infection]:
    """Return an infection for each client that calls a sure server of these, and has not found it itself."""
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
    known, sure = name_keys(infections), np.array(list(finders), np.uint64)

    def peer_calls(rows: Observations) -> Iterator[Observations]:
        calls = calls_in(rows)
        is_new = is_in(calls["domain"], sure) & ~is_in(key_of(calls["client"], calls["domain"]), known)
        # The join drops the text of the other clients' rows.
        return (
            Observations.join([own]) for own in peers.peers(calls.take(is_new), np.array(evident, np.uint64))
        )

    found = []
    for own in lookups.collect(peer_calls):
        sources = [finders[domain] for domain in own["domain"].tolist()]
        finder = sources[0][0]
        infection = replace(
            finder,
            names=own,
            scores=np.array([each.scores[row] for each, row in sources]),
            flagged=np.array([each.flagged[row] for each, row in sources]),
            server_log_odds=np.array([each.server_log_odds[row] for each, row in sources]),
            log_odds=np.array([each.log_odds[row] for each, row in sources]),
            signals=[peers.peer_signal(own, finder.names.clients[0], finder.min_evidence)],
        )
        found.append(infection)
    return found


def addresses_of(wanted: NDArray[np.uint64], rows: Observations) -> Iterable[tuple[int, set[str]]]:
    """Return each `wanted` key of a client and a domain, with the addresses in its answers."""
    keys, addresses = key_of(rows["client"], rows["domain"]), defaultdict(set)
    answered = (rows["answer"] != 0) & is_in(keys, wanted)
    for key, answer in zip(keys[answered].tolist(), rows.answers.take(answered), strict=True):
        addresses[key].update(answer.split(","))
    return addresses.items()
