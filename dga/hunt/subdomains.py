"""Find the clients that ask for many machine-made names under one domain, as a DNS tunnel does."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga.detector import Detector
from dga.hunt.infections import Judge
from dga.hunt.observations import (
    DATA_QUERY,
    NO_KEYS,
    OWN_ZONE,
    RESOLVED,
    Observations,
    group_slices,
    is_in,
    key_of,
    repeated,
)
from dga.hunt.sampling import sample_of
from dga.hunt.signals.encodings import MOST, Encoding, find_encoding, share
from dga.hunt.signals.signal import Signal, count_of
from dga.hunt.suppressions import BLOCKLIST_ZONE, PROBE_LENGTHS, mail_servers
from dga.readers.rows import Mask

MIN_NAMES, MIN_BULK_NAMES = 20, 10
MIN_EVIDENCE = 20.0
MIN_TUNNEL_LENGTH = 45  # characters that vary in a name, on average
# More than any hash or tracking id has. So much data is explained by nothing but many clients that send it.
MIN_BULK_LENGTH = 70
# A tracker, a security product or the network's own zone has more clients than this.
MAX_CLIENTS, MAX_BULK_CLIENTS = 4, 19
MAX_EXAMPLES, MAX_ADDRESSES = 5, 8
PROBE = re.compile(rf"[a-z]{{{PROBE_LENGTHS[0]},{PROBE_LENGTHS[-1]}}}")
HOST_LABEL = re.compile(r"[a-z\d_-]{1,63}")
ORDINARY_LABEL = re.compile(r"_?[a-z-]{1,15}\d{0,3}")  # as in mail, autodiscover or ns1


class Channel(NamedTuple):
    """One client's machine-made names under one domain."""

    domain: Observations  # one row, for all its look-ups
    kind: Literal["tunnel", "subdomains"]
    names: int  # distinct; an estimate if there are more than the sample holds
    encoding: Encoding
    evidence: float
    examples: tuple[str, ...]
    addresses: frozenset[str]
    zone: str

    @property
    def client(self) -> str:
        return self.domain.clients[0]

    @property
    def bytes_sent(self) -> int:
        return round(self.names * self.encoding.bytes_per_name)

    @property
    def max_clients(self) -> int:
        is_bulk = self.encoding.length >= bulk_length(self.domain)[0]
        return MAX_BULK_CLIENTS if is_bulk else MAX_CLIENTS

    @property
    def description(self) -> str:
        what = "DNS tunnel" if self.kind == "tunnel" else "generated subdomains"
        return f"{what} under {self.domain.domains[0]}"

    @property
    def signal(self) -> Signal:
        reason = f"{count_of(self.names, 'machine-made name')} under {self.domain.domains[0]}"
        name = "dns_tunnel" if self.kind == "tunnel" else "generated_subdomains"
        return Signal(
            name, self.evidence, f"{reason}, which could carry about {count_of(self.bytes_sent, 'byte')}"
        )


def bulk_length(rows: Observations) -> NDArray[np.int64]:
    """Return from what length names need many clients to explain them. Trackers ask for addresses alone."""
    return np.where(rows.has(DATA_QUERY), MIN_TUNNEL_LENGTH, MIN_BULK_LENGTH)


def find_channels(rows: Observations, judge: Judge, resolvers: NDArray[np.uint64]) -> Iterator[Channel]:
    """Yield the channels that these clients' own look-ups show. Other clients' may still explain them."""
    pairs = key_of(rows["client"], rows["domain"])
    candidates = candidate_pairs(
        rows.take(is_in(pairs, repeated(pairs[rows["subdomain"] != 0], MIN_BULK_NAMES))), rows, resolvers
    )
    if not len(candidates):
        return
    senders, picked = mail_servers(rows), np.flatnonzero(is_in(pairs, candidates))
    picked = picked[np.argsort(pairs[picked])]
    for group in group_slices(pairs[picked]):
        own = rows.take(picked[group])
        channel = channel_of(own, judge.detector, judge.window, own["client"][0] in senders)
        if channel and channel.evidence >= MIN_EVIDENCE + judge.extra_evidence:
            yield channel


def candidate_pairs(
    frequent: Observations, rows: Observations, resolvers: NDArray[np.uint64]
) -> NDArray[np.uint64]:
    """Return the keys of the clients and domains among `frequent` that counts alone do not rule out."""
    frequent = frequent.take(frequent["subdomain"] != 0)
    if not len(frequent):
        return NO_KEYS
    pairs, domains = key_of(frequent["client"], frequent["domain"]), frequent["domain"]
    users = rows.take(is_first_use(domains, resolvers, rows))["domain"]
    is_bulk = np.diff(frequent.subdomains.spans).ravel() >= bulk_length(frequent)
    is_bulk &= ~is_in(domains, repeated(users, MAX_BULK_CLIENTS + 1))
    is_many = is_in(pairs, repeated(pairs, MIN_NAMES)) & ~is_in(domains, repeated(users, MAX_CLIENTS + 1))
    return pairs[is_bulk | is_many]


def channel_of(rows: Observations, detector: Detector, window: float, is_mail_server: bool) -> Channel | None:
    """Judge one client's rows for one domain."""
    sample, count = sample_of(rows.take(rows["subdomain"] != 0).merged("subdomain"))
    in_window = count * busiest_share(sample["first_seen"], window)
    subdomains = list(sample.subdomains)
    if in_window < MIN_BULK_NAMES or not (encoding := find_encoding(subdomains, detector)):
        return None
    asks_for_data = sample.has(DATA_QUERY).mean() > 0.5
    is_tunnel = encoding.length >= MIN_TUNNEL_LENGTH or encoding.is_binary or asks_for_data
    is_enough = in_window >= MIN_NAMES or encoding.length >= MIN_BULK_LENGTH
    if not (is_enough and (encoding.is_random or asks_for_data)):
        return None
    domain = Observations.join([rows.merged()])
    addresses = {address for answer in sample.answers for address in answer.split(",") if address}
    if encoding.length < MIN_BULK_LENGTH and (
        is_mail_server
        or domain.has(OWN_ZONE)[0]
        or is_probing(sample)
        or is_blocklist(domain, subdomains, addresses)
    ):
        return None
    return Channel(
        domain,
        "tunnel" if is_tunnel else "subdomains",
        count,
        encoding,
        encoding.evidence * min(in_window, len(sample)),
        tuple(f"{subdomain}.{domain.domains[0]}" for subdomain in subdomains[:MAX_EXAMPLES]),
        frozenset(addresses if len(addresses) <= MAX_ADDRESSES else ()),  # more are a tunnel's data
        narrowest_zone(subdomains, domain.domains[0]),
    )


def narrowest_zone(subdomains: list[str], domain: str) -> str:
    """Return the narrowest zone that covers the subdomains, but for a few ordinary hosts of the same site."""
    zone, names = domain, [re.split(r"(?<!\\)\.", subdomain.lower()) for subdomain in subdomains]
    while len(names) > 1:
        label, count = Counter(labels[-1] for labels in names).most_common(1)[0]
        others = (other for labels in names if labels[-1] != label for other in labels)
        if count < MOST * len(names) or not (
            HOST_LABEL.fullmatch(label) and all(map(ORDINARY_LABEL.fullmatch, others))
        ):
            break
        zone, names = (
            f"{label}.{zone}",
            [labels[:-1] for labels in names if labels[:-1] and labels[-1] == label],
        )
    return zone


def busiest_share(times: NDArray[np.float64], window: float) -> float:
    """Return the largest share of the times that lie within one window."""
    if math.isinf(window):
        return 1.0
    times = np.sort(times)
    return float((np.searchsorted(times, times + window, "right") - np.arange(len(times))).max() / len(times))


def is_probing(sample: Observations) -> bool:
    """Tell Chrome's probes under a search suffix: 7 to 15 letters, of many lengths, that never resolve."""
    labels = [subdomain.partition(".")[0].lower() for subdomain in sample.subdomains]
    probes = [
        label
        for label, resolved in zip(labels, sample.has(RESOLVED), strict=True)
        if not resolved and PROBE.fullmatch(label)
    ]
    return len(probes) >= len(labels) / 2 and len(set(map(len, probes))) > len(PROBE_LENGTHS) / 2


def is_blocklist(domain: Observations, subdomains: list[str], addresses: set[str]) -> bool:
    """Tell a reputation service, by its zone's name or by its answers, which are 127.0.0.2 and up."""
    zones = [f"{subdomain.partition('.')[2]}.{domain.domains[0]}" for subdomain in subdomains]
    is_listing = addresses and all(each.startswith("127.") and each != "127.0.0.1" for each in addresses)
    return bool(is_listing) or share(zones, BLOCKLIST_ZONE.search) >= MOST


def is_first_use(domains: NDArray[np.uint64], resolvers: NDArray[np.uint64], rows: Observations) -> Mask:
    """Tell one row for each client that asks for subdomains of one of the domains."""
    uses = np.flatnonzero(rows["subdomain"])
    uses = uses[is_in(rows["domain"][uses], domains) & ~is_in(rows["client"][uses], resolvers)]
    is_first = np.zeros(len(rows), np.bool_)
    is_first[uses[np.unique(key_of(rows["client"][uses], rows["domain"][uses]), return_index=True)[1]]] = True
    return is_first
