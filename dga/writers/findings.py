"""The output formats of `dga hunt`."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

from dga.writers.escapes import decodable, visible

if TYPE_CHECKING:
    from dga.hunt import Finding

# Aligned without seeing the rest of the stream: a long client overflows its column.
ROW = "{:15}  {:>8}  {:>5}  {:>8}  {:12}  {:19}  {}"
HEADER = ROW.format("CLIENT", "EVIDENCE", "NAMES", "NXDOMAIN", "FAMILY", "FIRST SEEN (UTC)", "LAST SEEN")
RESOLVED_SHOWN = 10


def as_json(finding: "Finding") -> str:
    document = asdict(finding) | {"client": finding.client and decodable(finding.client)}
    return json.dumps(document, separators=(",", ":"), default=iso_time)


def iso_time(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def as_table(finding: "Finding", colour: bool) -> str:
    times = (
        f"{moment:%Y-%m-%d %H:%M:%S}" if moment else "-" for moment in (finding.first_seen, finding.last_seen)
    )
    client, family = visible(finding.client or "(not logged)"), visible(finding.family)
    lines = [ROW.format(client, finding.evidence, finding.names, finding.nxdomain, family, *times)]
    if shown := finding.resolved[:RESOLVED_SHOWN]:
        more = finding.resolved_count - len(shown)
        resolved = " ".join(shown) + (f" and {more:,} more" if more else "")
        lines.append(f"  resolved: \x1b[1;31m{resolved}\x1b[0m" if colour else f"  resolved: {resolved}")
    lines.append(f"  examples: {' '.join(finding.examples)}")
    return "\n".join(lines)
