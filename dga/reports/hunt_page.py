"""A hunt's findings as one HTML page that needs no network."""

import hashlib
from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from string import Template

import dga
from dga._util.files import StrPath, atomic_write
from dga._util.text import first_few
from dga.hunt import Domain, Finding
from dga.hunt.coverage import Summary
from dga.hunt.findings import most_urgent_first
from dga.reports.defang import defang, defang_within
from dga.reports.hunt_summary import STATUSES, coverage, has_kind, has_unlisted_servers, is_open, result, size
from dga.reports.hunt_timeline import timeline
from dga.reports.markup import Html, join, number_cell, table, tag
from dga.writers.align import align_row, display_width
from dga.writers.findings import by_outbreak, client_name, families_of, plain_time

MAX_ROWS = 5000  # in each table
MAX_NAMES = 20_000  # listed on the page, shared equally among the clients
MIN_CLIENT_NAMES, MAX_CLIENT_NAMES = 10, 500
MAX_EXAMPLE_LENGTH = 60
KINDS = {"dga": "generated domains", "subdomains": "generated subdomains", "tunnel": "DNS tunnel"}
OUTCOMES = {"resolved": "answered", "nxdomain": "no such name", "other": "other", "unknown": "not logged"}


def write_report(path: StrPath, findings: Sequence[Finding], summary: Summary | None = None) -> None:
    """Write the page atomically. With no `summary`, it says that nothing is known of the logs."""
    page = render(findings, summary)
    with atomic_write(path, mode=0o660) as file:  # it shows what the clients visit
        file.write(page.encode())


def render(findings: Sequence[Finding], summary: Summary | None = None) -> str:
    template = files(__package__).joinpath("hunt_page.html").read_text("utf-8")
    findings = sorted(most_urgent_first(list(findings)), key=lambda finding: not is_open(finding))
    real = [finding for finding in findings if finding.status != "false"]
    sections = {
        "outbreaks": ("Outbreaks", outbreaks(real)),
        "servers": ("Live servers", servers(real)),
        "subdomains": ("Tunnels and generated subdomains", subdomains(real)),
        "clients": ("Clients", clients(findings)),
    }
    sections = {key: (title, parts) for key, (title, parts) in sections.items() if parts}
    return Template(template).substitute(
        style_hash=content_hash(template, "style"),
        script_hash=content_hash(template, "script"),
        version=dga.__version__,
        created=f"{datetime.now(UTC):%Y-%m-%d %H:%M}",
        result=result(findings, summary),
        coverage=coverage(findings, summary),
        links=join(tag("a", title, href=f"#{key}") for key, (title, _) in sections.items()),
        choices=join(choices(findings)),
        sections=join(
            tag("section", tag("h2", title), *parts, id=key) for key, (title, parts) in sections.items()
        ),
    )


def content_hash(template: str, element: str) -> str:
    """Return the hash by which the Content-Security-Policy allows the template's own style or script."""
    content = template.partition(f"<{element}>")[2].partition(f"</{element}>")[0]
    return f"sha256-{b64encode(hashlib.sha256(content.encode()).digest()).decode()}"


def listing(title: str, note: str, columns: dict[str, str], rows: Iterable[Html], count: int) -> list[Html]:
    """Return a note and a table of the first of `count` rows, or nothing if there are none."""
    parts = [tag("p", note, class_="note")]
    if count > MAX_ROWS:
        text = f"Only the first {MAX_ROWS:,} of {count:,} are listed. The hunt's JSON output has them all."
        parts.append(tag("p", text, class_="gaps"))
    shown = (row for _, row in zip(range(MAX_ROWS), rows, strict=False))
    return [*parts, table(title, columns, shown)] if count else []


def outbreaks(findings: Sequence[Finding]) -> list[Html]:
    groups = sorted(by_outbreak(findings), key=lambda group: not any(map(is_open, group)))
    note = "Clients that share names, a server or a generator, the most urgent first. The family is a hint."
    columns = {"Outbreak": "", "Names": "wide", "Family": "", "Clients": "number", "Live servers": "number"}
    columns |= {"First seen": "time", "Last seen": "time"}
    return listing("Outbreaks", note, columns, map(outbreak_row, groups), len(groups))


def outbreak_row(group: Sequence[Finding]) -> Html:
    described = max(group, key=lambda finding: finding.names)
    example = (
        tag("div", "such as ", name_text(described.examples[0]), class_="note") if described.examples else ""
    )
    return row(
        group,
        tag("th", outbreak_link(described), scope="row"),
        tag("td", defang_within(described.generator), example if described.kind == "dga" else ""),
        tag("td", ", ".join(families_of(group))),
        number_cell(len({finding.client for finding in group})),
        number_cell(len({name for finding in group for name in finding.resolved})),
        *period_cells(group),
    )


def servers(findings: Sequence[Finding]) -> list[Html]:
    callers: defaultdict[str, list[Finding]] = defaultdict(list)
    lookups: defaultdict[str, list[Domain]] = defaultdict(list)
    for finding in findings:
        for name in finding.resolved:
            callers[name].append(finding)
        for domain in finding.domains:
            if domain.domain in finding.resolved:
                lookups[domain.domain].append(domain)
    note = (
        "Names that were answered, and likely lead to the malware's operator. Some may be researchers' "
        "sinkholes. Names and addresses are written with [.] so that nobody opens one by accident."
    )
    if has_unlisted_servers(findings):
        note += " Some clients have more live servers than a finding lists."
    columns = {"Name": "wide", "Addresses": "list", "Clients": "wide", "Look-ups": "number"}
    columns |= {"First seen": "time", "Last seen": "time"}
    names = sorted(callers, key=lambda name: -len(callers[name]))
    rows = (server_row(name, callers[name], lookups[name]) for name in names)
    return listing("Live servers", note, columns, rows, len(names))


def server_row(name: str, callers: Sequence[Finding], lookups: Sequence[Domain]) -> Html:
    addresses = sorted({address for domain in lookups for address in domain.addresses})
    names = first_few(map(client_name, callers)).split(", ")
    return row(
        callers,
        tag("th", name_text(name), scope="row"),
        tag("td", *(tag("div", name_text(each)) for each in addresses), "not logged" * (not addresses)),
        tag("td", *(tag("div", each) for each in names), data_key=len(callers)),
        number_cell(sum(domain.lookups for domain in lookups)),
        *period_cells(lookups),
    )


def subdomains(findings: Sequence[Finding]) -> list[Html]:
    pairs = [(finding, each) for finding in findings for each in finding.subdomains]
    rows = (
        row(
            [finding],
            tag("th", name_text(each.domain), scope="row"),
            tag("td", client_name(finding)),
            tag("td", KINDS[each.kind]),
            number_cell(each.names),
            tag("td", size(each.bytes_sent), class_="number", data_key=each.bytes_sent),
            tag("td", *(name_text(shortened(name)) for name in each.examples[:1])),
        )
        for finding, each in sorted(pairs, key=lambda pair: -pair[1].bytes_sent)
    )
    note = "Many machine-made names under one domain. The data is an estimate of what the names could carry."
    columns = {
        "Domain": "list",
        "Client": "list",
        "Kind": "",
        "Names": "number",
        "Data": "number",
        "Example": "wide",
    }
    return listing("Tunnels and generated subdomains", note, columns, rows, len(pairs))


def clients(findings: Sequence[Finding]) -> list[Html]:
    limit = min(max(MAX_NAMES // max(len(findings), 1), MIN_CLIENT_NAMES), MAX_CLIENT_NAMES)
    known = {finding.client or "" for finding in findings}
    note = join(
        [
            "Those with a live server come first. Higher evidence is stronger. Each timeline has its own "
            "scale. A bar counts the names first or last looked up then, and a line joins the two: ",
            tag("span", "answered", class_="key answered"),
            tag("span", "failed: no such name", class_="key failed"),
            tag("span", "other or not logged", class_="key unknown"),
        ]
    )
    columns = {"Client": "list", "Evidence": "number", "Names": "number", "Why it is listed": "wide"}
    columns["Timeline"] = "timeline"
    rows = (client_row(finding, limit, known) for finding in findings)
    return listing("Clients", note, columns, rows, len(findings))


def client_row(finding: Finding, max_names: int, known_clients: Collection[str]) -> Html:
    badges = [tag("b", "live server", class_="badge urgent")] if finding.resolved else []
    badges += (
        tag("b", KINDS[kind], class_="badge") for kind in ("tunnel", "subdomains") if has_kind(finding, kind)
    )
    badges += [tag("b", finding.status, class_="badge status")] if finding.status else []
    identity = [tag("div", "id ", tag("code", finding.id), class_="note")] if finding.id else []
    identity.append(tag("div", "outbreak ", outbreak_link(finding), class_="note"))
    why = [tag("ul", *(tag("li", defang_within(reason, known_clients)) for reason in finding.reasons))]
    if finding.resolved:
        why.append(tag("div", "Live: ", tag("code", first_few(map(defang, finding.resolved)))))
    name = client_name(finding)
    return row(
        [finding],
        tag(
            "th", tag("div", name, class_="client"), join(badges, " "), *identity, scope="row", data_key=name
        ),
        number_cell(finding.evidence),
        number_cell(finding.names),
        tag("td", *why),
        tag("td", timeline(finding), data_key=plain_time(finding.first_seen)),
        tag("td", name_list(finding, max_names), class_="names"),
    )


def name_list(finding: Finding, limit: int) -> Html:
    """Return a client's names as preformatted text, which a browser loads far faster than a table."""
    live = set(finding.resolved)
    domains = sorted(finding.domains, key=lambda domain: domain.domain not in live)[:limit]
    rows = [["Name", "Outcome", "Score", "Look-ups", "First seen", "Addresses"]]
    for each in domains:
        addresses = first_few(map(defang, each.addresses))
        cells = OUTCOMES[each.outcome], f"{each.score:.2f}", f"{each.lookups:,}", plain_time(each.first_seen)
        rows.append([defang(each.domain), *cells, addresses])
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    lines = [align_row(cells, widths, "<<>><<") for cells in rows]
    if more := len(finding.domains) - len(domains):
        lines.append(
            f"and {more:,} more, which the filter does not search. The hunt's JSON output has them all."
        )
    for under in finding.subdomains:
        lines += "", f"Examples under {defang(under.domain)}", *map(defang, under.examples)
    about = f"Generator: {defang_within(finding.generator)}. Family: {finding.family}."
    return tag("details", tag("summary", "Names"), tag("div", about), tag("pre", join(lines, "\n")))


def row(findings: Sequence[Finding], *cells: Html) -> Html:
    """Return a table row about these findings, with what the filters need to know of them."""
    groups = sorted({group for finding in findings for group in groups_of(finding)})
    terms = dict.fromkeys(term for finding in findings for term in (finding.outbreak, client_name(finding)))
    style = None if any(map(is_open, findings)) else "closed"
    return tag("tr", *cells, class_=style, data_groups=" ".join(groups), data_terms=" ".join(terms))


def groups_of(finding: Finding) -> list[str]:
    """Return the values of the page's "Show" menu that select a finding."""
    kinds = [kind for kind in KINDS if has_kind(finding, kind)]
    return [*["live"] * bool(finding.resolved), *kinds, *filter(None, [finding.status])]


def choices(findings: Sequence[Finding]) -> Iterator[Html]:
    present = {group for finding in findings for group in groups_of(finding)}
    for value, text in ({"live": "with a live server"} | KINDS | STATUSES).items():
        if value in present:
            yield tag("option", text, value=value)


def period_cells(records: Sequence[Finding] | Sequence[Domain]) -> list[Html]:
    first = min(filter(None, (each.first_seen for each in records)), default=None)
    last = max(filter(None, (each.last_seen for each in records)), default=None)
    return [tag("td", plain_time(time)) for time in (first, last)]


def outbreak_link(finding: Finding) -> Html:
    return tag("a", finding.outbreak, href="#clients", class_="outbreak")


def shortened(name: str) -> str:
    return name if len(name) <= MAX_EXAMPLE_LENGTH else f"…{name[-MAX_EXAMPLE_LENGTH:]}"


def name_text(name: str) -> Html:
    return tag("code", defang(name))
