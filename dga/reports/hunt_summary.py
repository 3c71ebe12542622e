"""The parts of a hunt's report that are for any reader: the result, and what could be judged."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dga._util.text import first_few
from dga.hunt import Finding
from dga.hunt.coverage import InputSummary, Summary
from dga.hunt.signals.signal import count_of
from dga.reports.defang import defang_within
from dga.reports.hunt_timeline import has_unset_clock
from dga.reports.markup import Html, join, number_cell, table, tag
from dga.writers.findings import client_name, plain_time

MAX_GAPS, MAX_INPUTS = 20, 200
STATUSES = {
    "new": "new",
    "worse": "worse than before",
    "open": "still open",
    "closed": "closed",
    "false": "marked as false",
}
INPUT_COLUMNS = {"Input": "wide", "Format": ""} | dict.fromkeys(
    ["Look-ups", "With a client", "With a time", "With a response code", "Damaged", "Not judged"], "number"
)
LIMITS = (
    "A hunt sees only the DNS look-ups in its logs, and only generated names and DNS tunnels. It misses "
    "malware that uses fixed names or addresses, encrypted DNS or another resolver, and generators whose "
    "names all resolve. Allowed clients and names are never listed. A resolver, proxy or NAT gateway may be "
    "listed in place of a device behind it."
)


def is_open(finding: Finding) -> bool:
    return finding.status not in ("closed", "false")


def result(findings: Sequence[Finding], summary: Summary | None) -> Html:
    """Return the headline, and what it means in plain words."""
    active = list(filter(is_open, findings))
    parts = [tag("h2", headline(active, findings, summary))]
    if active:
        parts += tiles(active), *(tag("p", text) for text in explanations(active))
    elif summary and summary.lookups and not findings:
        text = (
            f"In {count_of(summary.lookups, 'DNS look-up')}, no client showed a pattern of generated names "
            "or a DNS tunnel. That does not rule out other kinds of malware."
        )
        parts.append(tag("p", text))
    if statuses := Counter(str(finding.status) for finding in findings if finding.status):
        counts = [f"{statuses[status]:,} {text}" for status, text in STATUSES.items() if status in statuses]
        parts.append(tag("p", f"Findings by status: {', '.join(counts)}."))
    if summary and summary.gaps:
        link = tag("a", "what could not be judged", href="#coverage")
        warning = tag("strong", "This result may be incomplete."), " See ", link, "."
        parts.append(tag("p", *warning, class_="gaps"))
    if active:
        parts += tag("h3", "What to do"), tag("ol", *(tag("li", step) for step in steps(active)))
    is_clear = not active and summary and summary.lookups and not summary.gaps
    return tag("section", *parts, id="summary", class_="bad" if active else "good" if is_clear else None)


def headline(active: Sequence[Finding], findings: Sequence[Finding], summary: Summary | None) -> str:
    if clients := {finding.client for finding in active}:
        count = count_of(len(clients), "client")
        verb = "shows" if count == "1 client" else "show"
        return f"{'At least ' * (None in clients)}{count} {verb} signs of infection"
    if findings:
        return "None of these findings is open"
    if not summary:
        return "No findings to show"
    if not summary.lookups:
        return "Nothing was judged: no look-ups were read"
    return "No signs of infection" + (" in what could be judged" if summary.gaps else " were found")


def tiles(active: Sequence[Finding]) -> Html:
    counts = {
        "Clients with a live server": sum(bool(finding.resolved) for finding in active),
        "Live servers": len({name for finding in active for name in finding.resolved}),
        "Outbreaks": len({finding.outbreak for finding in active}),
        "Clients with a DNS tunnel": sum(has_kind(finding, "tunnel") for finding in active),
    }
    texts = {name: f"{count:,}" for name, count in counts.items()}
    texts["Live servers"] += "+" * has_unlisted_servers(active)
    return tag("dl", *(tag("div", tag("dt", name), tag("dd", text)) for name, text in texts.items()))


def has_unlisted_servers(findings: Sequence[Finding]) -> bool:
    return any(finding.resolved_count > len(finding.resolved) for finding in findings)


def has_kind(finding: Finding, kind: str) -> bool:
    return finding.kind == kind or any(each.kind == kind for each in finding.subdomains)


def explanations(active: Sequence[Finding]) -> Iterator[str]:
    if count := sum(has_kind(each, "dga") or has_kind(each, "subdomains") for each in active):
        yield (
            f"{count_of(count, 'client')} looked up machine-generated names. A client is a computer or other "
            "device on the network. Malware tries such names until one leads to its operator's server."
        )
    if count := sum(bool(finding.resolved) for finding in active):
        yield (
            f"{count_of(count, 'client')} got an answer for a likely live server, and may be under someone "
            "else's control. DNS logs do not show whether a connection followed."
        )
    elif any(domain.outcome == "unknown" for finding in active for domain in finding.domains):
        yield "The logs do not say how every look-up ended, so there may be live servers that are not listed."
    else:
        yield "No live server was seen to answer. One may at any time, for as long as the malware runs."
    if count := sum(has_kind(finding, "tunnel") for finding in active):
        sent = sum(each.bytes_sent for one in active for each in one.subdomains if each.kind == "tunnel")
        yield (
            f"{count_of(count, 'client')} used what looks like a DNS tunnel, which hides data in look-ups. "
            f"The names could have carried about {size(sent)} out of the network."
        )
    if any(finding.client is None for finding in active):
        yield "A log does not name its clients, so one finding may stand for several devices."


def steps(active: Sequence[Finding]) -> Iterator[str]:
    if any(finding.client is None for finding in active):
        yield "Find the devices behind these look-ups, in a log that names its clients."
    if any(finding.resolved for finding in active):
        names = first_few(client_name(finding) for finding in active if finding.resolved)
        yield f"Isolate the clients that have a live server, and check what they connected to: {names}."
        yield "Block the live servers' names. Check an address before blocking it: it may be shared."
    if any(finding.subdomains for finding in active):
        yield "Find the program behind the generated subdomains. Unless it is wanted, block their domain."
    yield "Examine each listed client. A finding is strong evidence, not proof."


def size(count: float) -> str:
    for unit, scale in ("GB", 1e9), ("MB", 1e6), ("kB", 1e3):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return count_of(int(count), "byte")


def coverage(findings: Sequence[Finding], summary: Summary | None) -> Html:
    """Return what was read, and what it did and did not allow to be judged."""
    if summary:
        parts = list(what_was_read(summary))
    else:
        parts = [tag("p", "These are saved findings. What their logs held or lacked is not known here.")]
    times = [summary.first_seen if summary else None, *(finding.first_seen for finding in findings)]
    if any(map(has_unset_clock, times)):
        text = (
            "Dates in the 1970s come from a clock that was not set. Only the time between them has meaning."
        )
        parts.append(tag("p", text))
    title = tag("h2", "What could and could not be judged")
    return tag("section", title, *parts, tag("p", LIMITS, class_="note"), id="coverage")


def what_was_read(summary: Summary) -> Iterator[Html]:
    lookups, sources = count_of(summary.lookups, "look-up"), count_of(len(summary.inputs), "input")
    text = f"This hunt read {lookups} from {sources}."
    if any(each.lookups for each in summary.inputs):
        text += (
            f" Of those, {percent(summary.client_share)} name their client, {percent(summary.time_share)} "
            f"have a time, and {percent(summary.rcode_share)} have a response code."
        )
    if summary.first_seen:
        period = f"{plain_time(summary.first_seen)} to {plain_time(summary.last_seen)}"
        text += f" They run from about {period}."
    yield tag("p", text)
    if summary.gaps:
        more = len(summary.gaps) - MAX_GAPS
        gaps = [*summary.gaps[:MAX_GAPS], *[f"and {more:,} more"] * (more > 0)]
        for error in filter(None, {each.error for each in summary.inputs}):  # it may quote the log
            gaps = [gap.replace(error, defang_within(error)) for gap in gaps]
        yield tag("ul", *(tag("li", gap) for gap in gaps), class_="gaps")
    if summary.inputs:
        inputs = sorted(summary.inputs, key=lambda each: not each.error)
        yield table("Inputs", INPUT_COLUMNS, map(input_row, inputs[:MAX_INPUTS]))
        if len(inputs) > MAX_INPUTS:
            yield tag("p", f"{count_of(len(inputs) - MAX_INPUTS, 'more input')} not shown.", class_="note")
    text = (
        f"The model is set to flag {summary.fpr * 100:g}% of little-known real sites, when it judges a name "
        "alone. That is not the share of clean clients that get listed: a client's names are judged together."
    )
    yield tag("p", text, class_="note")


def input_row(each: InputSummary) -> Html:
    shares = [count / max(each.lookups, 1) for count in (each.with_client, each.with_time, each.with_rcode)]
    name = join([each.name, " ", tag("b", "failed", class_="badge urgent")]) if each.error else each.name
    return tag(
        "tr",
        tag("th", name, scope="row"),
        tag("td", each.format or "-"),
        number_cell(each.lookups),
        *(
            tag("td", percent(share) if each.lookups else "-", class_="number", data_key=share)
            for share in shares
        ),
        number_cell(each.damaged),
        number_cell(each.unjudged),
    )


def percent(share: float) -> str:
    """Return a whole percentage, which is 0% or 100% only if that is exact."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
