"""The clients that must never be reported, such as sandboxes and scanners."""

from collections.abc import Iterable
from ipaddress import ip_address

from dga._util.strings import StringArray
from dga.allow import client_in
from dga.readers.hosts import canonical_hosts

# Stands for the missing clients of a log that names others. They may be many hosts, so it is never reported.
UNNAMED_CLIENT = "-"


class AllowedClients:
    """Entries are addresses, networks such as 10.0.8.0/24, and host names, which may start with "client:"."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        clients = set(map(client_in, entries))
        names = StringArray.of(client for client in clients if isinstance(client, str))
        self.hosts = {UNNAMED_CLIENT, *filter(None, canonical_hosts(names)[0])}
        self.networks = [client for client in clients if not isinstance(client, str)]

    def __contains__(self, client: str) -> bool:
        """Take a client as a reader gives it. A host name with no dot matches that host in any domain."""
        try:
            address = ip_address(client)
        except ValueError:
            return client in self.hosts or (client.partition(".")[0] or client) in self.hosts
        return client in self.hosts or any(address in network for network in self.networks)
