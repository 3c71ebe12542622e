"""Read the feeds that come as whole JSON documents: MISP, STIX, ThreatFox and DGArchive."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from dga._util.strings import StringArray
from dga.readers.batch import Tally
from dga.readers.rows import Job, Rows
from dga.readers.stream import Chunks
from dga.readers.syntax.json_records import NOT_JSON, PARSE_ERRORS, split_records
from dga.readers.values import dgarchive_family, threatfox_family

DOCUMENT_LIMIT = 256 << 20
BATCH_ROWS = 16_384
OTHER_TYPES = "indicators of other types"

MISP_TYPES = ("domain", "hostname", "domain|ip", "hostname|port")
MALWARE_GALAXY = re.compile(
    r'misp-galaxy:(?:malpedia|botnet|banker|ransomware|rat|backdoor|stealer|tool|mitre-[\w-]*malware)="(.+)"'
)
STIX_COMPARISON = re.compile(r"domain-name:value\s*(?:=\s*('[^']*')|IN\s*\(([^)]*)\))")

Node = dict[str, Any]
Entries = Iterator[tuple[str, str]]  # name and family


def read_documents(chunks: Chunks, job: Job) -> Iterator[Rows]:
    extractors = {"misp": misp, "stix": stix, "threatfox": threatfox, "dgarchive": dgarchive}
    extract = extractors[job.layout.format.name]
    for line, texts in split_records(chunks, job, DOCUMENT_LIMIT):
        entries = extract(parsed(texts, line, job.tally), job.tally)
        while batch := list(islice(entries, BATCH_ROWS)):
            names, families = map(StringArray.of, zip(*batch, strict=True))
            yield Rows({"name": names, "family": families})


def parsed(texts: StringArray, line: int, tally: Tally) -> list[Node]:
    documents = []
    for start, end in texts.spans.tolist():
        try:
            documents.append(msgspec.json.decode(memoryview(texts.data)[start:end]))
        except PARSE_ERRORS as error:
            lines_before = 0 if tally.damaged else texts.data.count(b"\n", 0, start)
            tally.damage(line + lines_before, f"{NOT_JSON} ({error})")
    return nodes(documents)


def nodes(value: object) -> list[Node]:
    """Return the objects that a value is or lists. Feeds are not trusted to have the documented shape."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def unwrapped(parents: list[Node], key: str) -> list[Node]:
    """Return what each object holds under the key, or the object itself where it has no such wrapper."""
    return [child for parent in parents for child in nodes(parent.get(key, parent))]


def text(node: Node, key: str) -> str:
    value = node.get(key)
    return value if isinstance(value, str) else ""


def type_of(node: Node, key: str = "type") -> str:
    return text(node, key).strip().lower()


def misp(documents: list[Node], tally: Tally) -> Entries:
    for event in unwrapped(unwrapped(documents, "response"), "Event"):
        event_family = galaxy_family(event)
        for holder in [event, *nodes(event.get("Object"))]:
            for attribute in nodes(holder.get("Attribute")):
                if type_of(attribute) not in MISP_TYPES:
                    tally.pass_over(OTHER_TYPES)
                elif attribute.get("deleted") is True:
                    tally.pass_over("withdrawn indicators")
                else:
                    yield text(attribute, "value").partition("|")[0], galaxy_family(attribute) or event_family


def galaxy_family(node: Node) -> str:
    """Return the malware that the tags name, unless they name several."""
    tags = (MALWARE_GALAXY.fullmatch(text(tag, "name")) for tag in nodes(node.get("Tag")))
    families = {tag[1].lower(): tag[1] for tag in tags if tag}
    return families.popitem()[1] if len(families) == 1 else ""


def stix(documents: list[Node], tally: Tally) -> Entries:
    objects = unwrapped(documents, "objects")
    malware = {text(node, "id"): text(node, "name") for node in objects if type_of(node) == "malware"}
    families = {
        text(node, near): malware[text(node, far)]
        for node in objects
        for near, far in (("source_ref", "target_ref"), ("target_ref", "source_ref"))
        if type_of(node) == "relationship" and text(node, far) in malware
    }
    for node in objects:
        if type_of(node) != "indicator":
            if type_of(node) not in ("domain-name", "malware", "relationship"):
                tally.pass_over("other STIX objects")
            continue
        comparisons = STIX_COMPARISON.findall(text(node, "pattern"))
        names = [name for operands in comparisons for name in re.findall("'([^']*)'", "".join(operands))]
        if not names:
            tally.pass_over(OTHER_TYPES)
        elif node.get("revoked") is True:
            tally.pass_over("withdrawn indicators")
        else:
            yield from ((name, families.get(text(node, "id"), "")) for name in names)
    # A bundle that has indicators uses bare observables for context, and often repeats its names in them.
    has_indicators = any(type_of(node) == "indicator" for node in objects)
    for node in objects:
        if type_of(node) == "domain-name":
            if has_indicators:
                tally.pass_over("observables beside indicators")
            else:
                yield text(node, "value"), families.get(text(node, "id"), "")


def threatfox(documents: list[Node], tally: Tally) -> Entries:
    for node in unwrapped(documents, "data"):
        keyed_by_id = (record for value in node.values() for record in nodes(value))
        for record in [node] if "ioc_type" in node else keyed_by_id:
            if type_of(record, "ioc_type") == "domain":
                name = text(record, "ioc") or text(record, "ioc_value")
                yield name, threatfox_family(text(record, "malware_printable"))
            else:
                tally.pass_over(OTHER_TYPES)


def dgarchive(documents: list[Node], tally: Tally) -> Entries:
    for seed, names in (entry for document in documents for entry in document.items()):
        for name in names if isinstance(names, list) else [None]:
            if isinstance(name, str):
                yield name, dgarchive_family(seed)
            else:
                tally.pass_over("values that are not names")
