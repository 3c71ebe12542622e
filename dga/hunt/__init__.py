"""Find infected clients in DNS logs. docs/hunt.md describes the method."""

from dga.hunt.coverage import Summary
from dga.hunt.findings import Domain, Finding, Subdomains
from dga.hunt.hunter import Hunter, hunt

__all__ = ["Domain", "Finding", "Hunter", "Subdomains", "Summary", "hunt"]
