"""The clients that must never be reported, such as sandboxes and scanners."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from dga.errors import InputError

MARK = "client:"


def is_client_entry(entry: str) -> bool:
    """Tell an address, a network, or a host name that is marked as a client's, from a domain to allow."""
    text = entry.partition("#")[0].strip().lower()
    return text.startswith(MARK) or network_in(text.partition("/")[0]) is not None


def network_in(text: str) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        return None


class AllowedClients:
    """Entries are addresses, networks such as 10.0.8.0/24, and host names, with or without "client:" first."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.networks: list[IPv4Network | IPv6Network] = []
        self.hosts: set[str] = set()
        for entry in entries:
            text = entry.partition("#")[0].strip().lower().removeprefix(MARK).strip()
            if network := network_in(text):
                self.networks.append(network)
            elif text and "/" not in text:
                self.hosts.add(text.rstrip("."))
            else:
                raise InputError(f"cannot allow {entry!r}: it is no address, network or client's name")

    def __contains__(self, client: str) -> bool:
        """A host name with no dot also matches that host in any domain."""
        name = client.lower().rstrip(".")
        try:
            address = ip_address(name.partition("%")[0])
        except ValueError:
            return name in self.hosts or name.partition(".")[0] in self.hosts
        forms = address, getattr(address, "ipv4_mapped", None) or address
        return any(form in network for network in self.networks for form in forms)
