"""Read the findings of a hunt as a feed: each outbreak's generated names, as one family."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from dga.errors import InputError
from dga.model import UNKNOWN_FAMILY
from dga.readers.skipped import SkipCounts

MIN_PROBABILITY = 0.95  # that a name belongs to the infection, before it is blocked or learned
MAX_NAMES = 2_000_000
OUTBREAK_ID = re.compile(r"[0-9a-f]{8}")


class DomainRecord(msgspec.Struct):
    domain: str
    probability: float = 1.0


class FindingRecord(msgspec.Struct):
    """The keys of a finding that say what to learn from it."""

    outbreak: str
    domains: list[DomainRecord]
    client: str | None = None
    family: str = UNKNOWN_FAMILY
    generator: str = ""
    subdomains: list[DomainRecord] = []
    id: str | None = None
    status: str | None = None


class Source(NamedTuple):
    """What a finding says of one of its names."""

    outbreak: str
    family: str
    left_out: str = ""  # why the name is not to be learned


def finding_entries(documents: Iterable[dict[str, Any]], skipped: SkipCounts) -> Iterator[tuple[str, str]]:
    """Yield each name once, with its outbreak's known family, or else with the outbreak's id."""
    sources = name_sources(documents)
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for source in sources.values():
        if source.left_out:
            skipped.pass_over(source.left_out)
        else:
            votes[source.outbreak][source.family] += 1
    families = {}
    for outbreak, counts in votes.items():
        family, count = counts.most_common(1)[0]
        families[outbreak] = family if family != UNKNOWN_FAMILY and 2 * count > counts.total() else outbreak
    yield from ((name, families[each.outbreak]) for name, each in sources.items() if not each.left_out)


def name_sources(documents: Iterable[dict[str, Any]]) -> dict[str, Source]:
    """Return what the findings say of each name. A finding's later records overrule its earlier ones."""
    by_finding: dict[str | None, dict[str, Source]] = defaultdict(dict)
    statuses: dict[str | None, str | None] = {}
    # A generator that asks for new names each day gets a new outbreak id each day, and keeps the first here.
    first_ids: dict[str, str] = {}
    outbreaks: dict[tuple[str | None, str], str] = {}  # by client and generator
    size = 0
    for finding in map(finding_record, documents):
        key = finding.id or finding.client
        statuses[key], outbreak = finding.status, first_ids.get(finding.outbreak, finding.outbreak)
        if finding.generator:
            outbreak = outbreaks.setdefault((finding.client, finding.generator), outbreak)
        first_ids.setdefault(finding.outbreak, outbreak)
        size -= len(by_finding[key])
        by_finding[key].update(sources_in(finding))
        if (size := size + len(by_finding[key])) > MAX_NAMES:
            raise InputError(f"the findings hold over {MAX_NAMES:,} names: give fewer days of them")
    sources: dict[str, Source] = {}
    for key, own in by_finding.items():
        for name, source in own.items():
            if statuses[key] == "false":
                source = source._replace(left_out="names of false findings")
            if name not in sources or sources[name].left_out:
                sources[name] = source._replace(outbreak=first_ids[source.outbreak])
    return sources


def finding_record(document: dict[str, Any]) -> FindingRecord:
    try:
        return msgspec.convert(document, FindingRecord)
    except msgspec.ValidationError as error:
        raise InputError(f"a record is not a whole finding ({error})") from error


def sources_in(finding: FindingRecord) -> Iterator[tuple[str, Source]]:
    parents = {each.domain for each in finding.subdomains}
    for domain in finding.domains:
        if domain.domain in parents:
            left_out = "domains of tunnels or generated subdomains"
        else:
            left_out = "names that may be unrelated" * (domain.probability < MIN_PROBABILITY)
        yield domain.domain, Source(finding.outbreak, finding.family, left_out)
