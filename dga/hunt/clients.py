"""The clients that must never be reported, such as sandboxes and scanners."""

from collections.abc import Iterable
from ipaddress import ip_address

from dga.allow import client_in


class AllowedClients:
    """Entries are addresses, networks such as 10.0.8.0/24, and host names, which may start with "client:"."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        clients = set(map(client_in, entries))
        self.hosts = {client for client in clients if isinstance(client, str)}
        self.networks = [client for client in clients if not isinstance(client, str)]

    def __contains__(self, client: str) -> bool:
        """A host name with no dot also matches that host in any domain."""
        name = client.lower().rstrip(".")
        try:
            address = ip_address(name.partition("%")[0])
        except ValueError:
            return name in self.hosts or name.partition(".")[0] in self.hosts
        forms = address, getattr(address, "ipv4_mapped", None) or address
        return any(form in network for network in self.networks for form in forms)
