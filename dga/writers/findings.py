"""The output formats of `dga hunt`."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from dga.writers.align import align_row
from dga.writers.escapes import decodable, visible

if TYPE_CHECKING:
    from dga.hunt import Domain, Finding, Subdomains

TITLES = ("CLIENT", "EVIDENCE", "NAMES", "NXDOMAIN", "FAMILY", "FIRST SEEN (UTC)", "LAST SEEN")
MAX_RESOLVED_SHOWN = 10


# Takes some findings, and whether they are the first to be printed.
FindingFormat = Callable[[Sequence["Finding"], bool], str]


def finding_formats(colour: bool) -> dict[str, FindingFormat]:
    return {
        "table": lambda findings, is_first: "\n".join(
            [table_row(*TITLES)] * is_first + [as_table(each, colour) for each in findings]
        ),
        "jsonl": lambda findings, _: "\n".join(map(as_json, findings)),
    }


def as_json(finding: "Finding") -> str:
    document = as_object(finding) | {
        "client": finding.client and decodable(finding.client),
        "reasons": list(map(decodable, finding.reasons)),
        "examples": list(map(decodable, finding.examples)),
        "subdomains": [
            as_object(each) | {"examples": list(map(decodable, each.examples))} for each in finding.subdomains
        ],
        "domains": [
            as_object(domain) | {"addresses": list(map(decodable, domain.addresses))}
            for domain in finding.domains
        ],
    }
    return json.dumps(document, separators=(",", ":"), default=iso_time)


def as_object(record: "Finding | Domain | Subdomains") -> dict[str, object]:
    """Return the fields in their order. `dataclasses.asdict` would copy every value, which is slow."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def iso_time(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def as_table(finding: "Finding", colour: bool) -> str:
    times = (f"{time:%Y-%m-%d %H:%M:%S}" if time else "-" for time in (finding.first_seen, finding.last_seen))
    client, family = visible(finding.client or "(not logged)"), visible(finding.family)
    lines = [table_row(client, finding.evidence, finding.names, finding.nxdomain, family, *times)]
    if shown := finding.resolved[:MAX_RESOLVED_SHOWN]:
        more = finding.resolved_count - len(shown)
        resolved = visible(" ".join(shown)) + (f" and {more:,} more" if more else "")
        lines.append(f"  resolved: \x1b[1;31m{resolved}\x1b[0m" if colour else f"  resolved: {resolved}")
    lines.append(f"  examples: {visible(' '.join(finding.examples))}")
    lines.append(f"  outbreak: {finding.outbreak}  generator: {visible(finding.generator)}")
    lines += (f"  reason:   {visible(reason)}" for reason in finding.reasons)
    return "\n".join(lines)


def table_row(*cells: object) -> str:
    # The widths are fixed, since findings are printed as they arrive.
    return align_row(list(map(str, cells)), (15, 8, 5, 8, 12, 19, 0), "<>>><<<")
