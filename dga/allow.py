"""The entries of an allow list: names and clients. One that covers others' domains must be deliberate."""

import re
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network
from itertools import compress

import numpy as np

from dga._util.hashset import fingerprints, keys_of
from dga._util.strings import StringArray
from dga._util.text import first_few
from dga.domains.parser import REASONS, RULE_FLAGS, NameParser, host_of
from dga.errors import DgaWarning, InputError

WILDCARD = "*."
PROBE_LABEL = "0-0"  # in no suffix rule
BARE_SUFFIX = REASONS.index("bare suffix")
CLIENT_MARK = "client:"
# Loose on purpose, so that a mistyped address or a range is an error, and is not taken for a name.
ADDRESS_LIKE = r"(?:\d+[./][\d.* -]+|\[?[\da-f]*:[\da-f]*:[\w:.%-]*\]?)(?:/[\w./]*)?"


def checked_entries(entries: Iterable[str], parser: NameParser, source: str = "") -> tuple[str, ...]:
    """Return typed entries in lower-case punycode, with "*." before each shared zone and no other.

    A bare ICANN suffix is an error, and any other bare shared zone gets a warning. `source` starts each.
    """
    hosts = {entry: host for entry in entries if (host := host_in(entry, source))}
    shared = shared_zones(list(hosts.values()), parser)
    bare = {entry: host for entry, host in hosts.items() if host in shared and not has_wildcard(entry)}
    for entry, host in bare.items():
        if is_icann_suffix(host, parser):
            raise InputError(
                f"{source}cannot allow {entry!r}: it is a public suffix. To allow every name under .{host}, "
                f"write {WILDCARD}{host}; if it is a heading, remove it"
            )
    if zones := list(bare.values()):
        advice = f"If that is meant, write {WILDCARD}{zones[0]}; if not, list your own names"
        message = f"{source}every tenant of {first_few(zones)} is allowed, whoever it is. {advice}"
        warnings.warn(DgaWarning(message), stacklevel=3)
    return tuple(WILDCARD + host if host in shared else host for host in hosts.values())


def host_in(entry: str, source: str = "") -> str | None:
    """Return the host that an entry names, or None for a comment, an IP address or the root."""
    name = entry.partition("#")[0].strip()
    try:
        return host_of(name.removeprefix(".")) if name.strip(".") or not entry else None
    except ValueError as error:
        raise InputError(f"{source}cannot allow {entry!r}: {error}") from error


def is_client_entry(entry: str) -> bool:
    """Return whether an entry is meant as a client: an address, a network, or client:NAME."""
    text = entry.partition("#")[0].strip().lower()
    return text.startswith(CLIENT_MARK) or bool(re.fullmatch(ADDRESS_LIKE, text))


def client_in(entry: str, source: str = "") -> IPv4Network | IPv6Network | str:
    """Return the network or the lower-case host name in a client's entry. An address is a network of one."""
    text = entry.partition("#")[0].strip().lower().removeprefix(CLIENT_MARK).strip().rstrip(".")
    if text and not re.fullmatch(ADDRESS_LIKE, text) and not re.search(r"[/*,]", text):
        return text
    try:
        network = ip_network(re.sub(r"[\[\]]|%[\w.-]+", "", text), strict=False)
    except ValueError as error:
        raise InputError(
            f"{source}cannot allow {entry!r}: it is not a valid address, network or host name. "
            f"Write a client as 10.0.8.5, 10.0.8.0/24, 2001:db8::/64 or {CLIENT_MARK}NAME"
        ) from error
    if isinstance(network, IPv6Network) and (mapped := network.network_address.ipv4_mapped):
        return IPv4Network((mapped, network.prefixlen - 96))  # as a reader gives such clients
    return network


def has_wildcard(entry: str) -> bool:
    """Return whether an entry is written as *.zone or .zone."""
    return entry.lstrip().startswith((WILDCARD, "."))


def shared_zones(hosts: Sequence[str], parser: NameParser) -> set[str]:
    """Return the hosts that have others' domains under them: suffixes, tenant zones and their parents."""
    if not hosts:
        return set()
    # A tenant zone's apex may be scored as an ordinary name, so parse a name under each host.
    probes = StringArray.of(f"{PROBE_LABEL}.{host}" for host in hosts)
    domains, _, statuses = parser.split(probes)
    is_suffix = np.diff(domains.spans)[:, 0] == np.diff(probes.spans)[:, 0]
    parents = keys_of(parser.rules[parser.rules & np.uint64(RULE_FLAGS["parent"]) != 0])
    is_parent = np.isin(fingerprints(StringArray.of(hosts)), parents)
    return set(compress(hosts, is_suffix | is_parent | (statuses == BARE_SUFFIX)))


def is_icann_suffix(zone: str, parser: NameParser) -> bool:
    """Return whether a shared zone is a registry's, such as com or co.uk, or lies above one."""
    if "." not in zone:
        return bool(parser.split(StringArray.of([zone]))[2][0] == BARE_SUFFIX)
    return not _icann_zones().isdisjoint([zone, WILDCARD + zone.partition(".")[2]])


@cache
def _icann_zones() -> frozenset[str]:
    """Return the ICANN rules of the Public Suffix List, and every zone above one."""
    from dga.domains.zones import icann_suffixes

    return frozenset(
        rule.split(".", depth)[-1] for rule in icann_suffixes() for depth in range(rule.count(".") + 1)
    )
