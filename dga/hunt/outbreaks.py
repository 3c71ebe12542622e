"""Group infections that share names, a server or a generator into outbreaks."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from dga._util.strings import StringArray
from dga.hunt.infections import MIN_NAMES, Infection, Judge
from dga.hunt.names import ScoredNames
from dga.hunt.observations import ROW, Observations
from dga.model import UNKNOWN_FAMILY

SAMPLE_SIZE = 20  # of an infection's names, to compare generators by
MIN_SHARED_NAMES = 2  # two generators of short names may hit on one
# In nats for each name, by how much another infection may predict them worse than they predict each other.
MAX_SHORTFALL = 1.0
MAX_COMPARISONS = 50  # of an infection with earlier ones under the same main suffix


class Groups:
    """Disjoint sets of numbers."""

    def __init__(self, size: int) -> None:
        self.parents = list(range(size))

    def root(self, member: int) -> int:
        while self.parents[member] != member:
            self.parents[member] = member = self.parents[self.parents[member]]
        return member

    def join(self, one: int, other: int) -> None:
        self.parents[self.root(one)] = self.root(other)


def outbreak_ids(infections: Sequence[Infection], judge: Judge) -> list[str]:
    """Return an id for each infection. It is a hash of the outbreak's earliest name, so it is stable."""
    if not infections:
        return []
    groups = Groups(len(infections))
    join_by_names(infections, groups)
    join_by_generator(infections, groups, judge)
    earliest: dict[int, tuple[float, str]] = {}
    for number, infection in enumerate(infections):
        own, root = (float(infection.names["first_seen"][0]), infection.names.domains[0]), groups.root(number)
        earliest[root] = min(earliest.get(root, own), own)
    return [outbreak_id(earliest[groups.root(number)][1]) for number in range(len(infections))]


def outbreak_id(domain: str) -> str:
    return hashlib.sha256(domain.encode()).hexdigest()[:8]


def is_other_generator(old: Sequence[str], new: Sequence[str], judge: Judge) -> bool:
    """Return whether the old domains predict the new ones clearly worse than as many of their own do."""
    size = min(len(old), len(new) - 1)
    domains = StringArray.of([*old[-size:], *new[-size - 1 :]])
    rows = Observations(
        np.zeros(len(domains), ROW), domains.blank(), domains, domains.blank(), domains.blank()
    )
    traits, own = ScoredNames.of(rows, judge.detector).traits, slice(size, None)
    own_fit, fit = (judge.model.compare(traits, members, own)[1].mean() for members in (own, slice(size)))
    return bool(own_fit - fit > MAX_SHORTFALL)


def join_by_names(infections: Sequence[Infection], groups: Groups) -> None:
    first_with: dict[int, int] = {}
    for number, infection in enumerate(infections):
        shared: Counter[int] = Counter()
        for domain, is_server in zip(
            infection.names["domain"].tolist(), infection.server_log_odds > 0, strict=True
        ):
            shared[groups.root(first_with.setdefault(domain, number))] += MIN_SHARED_NAMES if is_server else 1
        for other, count in shared.items():
            if count >= MIN_SHARED_NAMES:
                groups.join(number, other)


def join_by_generator(infections: Sequence[Infection], groups: Groups, judge: Judge) -> None:
    """Join two infections if each one's names predict the other's about as well as their own."""
    samples = [each.names.take(slice(None, None, -(-len(each.names) // SAMPLE_SIZE))) for each in infections]
    traits = ScoredNames.of(Observations.join(samples), judge.detector).traits
    rows = np.split(np.arange(len(traits)), np.cumsum(list(map(len, samples)))[:-1])

    def fit(members: int, candidates: int) -> float:
        # A comparison takes time for every name in its traits, so it gets only these.
        size, pair = len(rows[members]), traits.take(np.append(rows[members], rows[candidates]))
        compared = slice(size) if members == candidates else slice(size, None)
        return float(judge.model.compare(pair, slice(size), compared)[1].mean())

    own_fits = [fit(number, number) for number in range(len(infections))]
    # One infection of each generator, under each of its suffixes.
    leaders: dict[str, list[int]] = defaultdict(list)
    for number in sorted(range(len(infections)), key=lambda number: -infections[number].evidence):
        if len(rows[number]) < MIN_NAMES:
            continue
        suffixes = Counter(domain.partition(".")[2] for domain in samples[number].domains)
        for leader in leaders[suffixes.most_common(1)[0][0]][:MAX_COMPARISONS]:
            families = {infections[each].generator.family for each in (number, leader)} - {UNKNOWN_FAMILY}
            shortfalls = own_fits[number] - fit(leader, number), own_fits[leader] - fit(number, leader)
            if len(families) < 2 and max(shortfalls) <= MAX_SHORTFALL:
                groups.join(number, leader)
                break
        else:
            for suffix in suffixes:
                leaders[suffix].append(number)
