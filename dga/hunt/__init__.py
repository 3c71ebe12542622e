"""Find infected clients in DNS logs. docs/hunt.md describes the method."""

from dga.hunt.findings import Finding
from dga.hunt.hunter import Hunter, hunt

__all__ = ["Finding", "Hunter", "hunt"]
