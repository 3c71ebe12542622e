"""The output formats of `dga hunt`."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from dga.writers.align import align_row, display_width
from dga.writers.escapes import decodable, visible

if TYPE_CHECKING:
    from dga.hunt import Domain, Finding, Subdomains

TITLES = ("CLIENT", "EVIDENCE", "NAMES", "NXDOMAIN", "FIRST SEEN (UTC)", "LAST SEEN")
MAX_WIDTH = 100
WIDTHS = (28, 8, 8, 8, 19, 19)  # fixed, since findings are printed as they arrive
INDENT = 13  # of the text after a key such as "resolved:"
RED, BOLD = "1;31", "1"
MAX_RESOLVED_SHOWN = 10


# Takes some findings, and whether they are the first to be printed.
FindingFormat = Callable[[Sequence["Finding"], bool], str]


def finding_formats(colour: bool) -> dict[str, FindingFormat]:
    return {
        "table": lambda findings, is_first: as_table(findings, is_first, colour),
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
    document["domains"] = document.pop("domains")  # last, so that a line that syslog cuts off has all else
    return json.dumps(document, separators=(",", ":"), default=iso_time)


def as_object(record: "Finding | Domain | Subdomains") -> dict[str, object]:
    """Return the fields in their order. `dataclasses.asdict` would copy every value, which is slow."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def iso_time(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def by_outbreak(findings: Iterable["Finding"]) -> list[list["Finding"]]:
    """Return the findings of each outbreak. Both are in order of urgency: live servers, then evidence."""
    from dga.hunt.findings import most_urgent_first

    outbreaks: dict[str, list[Finding]] = {}
    for finding in most_urgent_first(list(findings)):
        outbreaks.setdefault(finding.outbreak, []).append(finding)
    return list(outbreaks.values())


def families_of(outbreak: Sequence["Finding"]) -> list[str]:
    """Return the known families that fit an outbreak's findings, the most common first."""
    from dga.model import UNKNOWN_FAMILY

    counts = Counter(finding.family for finding in outbreak if finding.family != UNKNOWN_FAMILY)
    return [family for family, _ in counts.most_common()] or [UNKNOWN_FAMILY]


def client_name(finding: "Finding") -> str:
    return visible(finding.client or "(not logged)")


def plain_time(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S}" if time else "-"


def as_table(findings: Sequence["Finding"], is_first: bool, colour: bool) -> str:
    lines = list(table_row(*TITLES)) if is_first else []
    for outbreak in by_outbreak(findings):
        lines += "", *outbreak_lines(outbreak, colour)
    return "\n".join(lines)


def outbreak_lines(outbreak: Sequence["Finding"], colour: bool) -> Iterator[str]:
    """Yield what the findings share, and then each one's row with what is its own."""
    first, *others = outbreak
    servers = [name for name in first.resolved if others and all(name in each.resolved for each in others)]
    reasons = [text for text in first.reasons if others and all(text in each.reasons for each in others)]
    described = max(outbreak, key=lambda finding: finding.names)  # the most names describe a generator best
    families = families_of(outbreak)
    count = f" ({len(outbreak):,} clients)" if others else ""
    yield styled(f"Outbreak {visible(first.outbreak)}{count}", BOLD * colour)
    yield from wrapped("generator", described.generator.split(" "))
    yield from wrapped("family", families)
    # A tunnel's names take several lines each, and one shows what they are like.
    short = [name for name in described.examples if len(name) <= MAX_WIDTH]
    yield from wrapped("examples", short or described.examples[:1])
    yield from detail_lines(servers, len(servers), reasons, colour)
    for finding in outbreak:
        times = map(plain_time, (finding.first_seen, finding.last_seen))
        yield from table_row(client_name(finding), finding.evidence, finding.names, finding.nxdomain, *times)
        yield from wrapped("id", [finding.id] if finding.id else [])
        yield from wrapped("status", [finding.status] if finding.status else [])
        yield from wrapped("family", [finding.family] if len(families) > 1 else [])
        own_servers = [name for name in finding.resolved if name not in servers]
        own_reasons = [text for text in finding.reasons if text not in reasons]
        yield from detail_lines(own_servers, finding.resolved_count - len(servers), own_reasons, colour)


def detail_lines(servers: list[str], server_count: int, reasons: list[str], colour: bool) -> Iterator[str]:
    shown = servers[:MAX_RESOLVED_SHOWN]
    more = [f"and {server_count - len(shown):,} more"] if server_count > len(shown) else []
    yield from wrapped("resolved", shown + more, RED * colour)
    for reason in reasons:
        yield from wrapped("reason", reason.split(" "))


def table_row(client: str, *cells: object) -> Iterator[str]:
    """Yield a row. A client that does not fit its column gets a line of its own, above the other cells."""
    rest = align_row(list(map(str, cells)), WIDTHS[1:], ">>><<")
    room = min(WIDTHS[0], MAX_WIDTH - len(rest) - 2)
    if display_width(client) > room:
        yield client
        client = ""
    yield align_row([client, rest], (room, 0), "<<")


def wrapped(key: str, words: Iterable[str], style: str = "") -> Iterator[str]:
    """Yield the key and the escaped words as lines that fit. No word is broken, and no words give no line.

    A word that is too long for that stands alone, as far left as it needs to.
    """
    lines: list[str] = []
    for word in map(visible, words):
        if lines and INDENT + display_width(joined := f"{lines[-1]} {word}") <= MAX_WIDTH:
            lines[-1] = joined
        else:
            lines.append(word)
    margin = f"  {key}:"
    for line in lines:
        indent = min(INDENT, MAX_WIDTH - display_width(line))
        if margin and indent < INDENT:
            yield margin
            margin = ""
        yield margin.ljust(indent) + styled(line, style)
        margin = ""


def styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style else text
