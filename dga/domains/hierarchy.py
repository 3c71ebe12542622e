"""Walk up the DNS hierarchy."""

from collections.abc import Iterator


def parent_zones(name: str) -> Iterator[str]:
    """Yield the zones above a name, the nearest first."""
    while name := name.partition(".")[2]:
        yield name
