"""Read the feeds that come as whole JSON documents: MISP, STIX, ThreatFox and DGArchive."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import msgspec

from dga._util.strings import StringArray
from dga.readers.context import ReadContext
from dga.readers.converters import dgarchive_family, threatfox_family
from dga.readers.formats import MISP_INDEX_ENTRIES
from dga.readers.rows import Rows
from dga.readers.skipped import SkipCounts
from dga.readers.stream import MAX_DOCUMENT_SIZE, Chunks, check_size
from dga.readers.syntax.findings import finding_entries
from dga.readers.syntax.json_records import NOT_JSON, PARSE_ERRORS, split_records
from dga.readers.syntax.stix_patterns import pattern_names

BATCH_ROWS = 16_384
OTHER_TYPES = "indicators of other types"

MISP_TYPES = ("domain", "hostname", "domain|ip", "hostname|port")
MALWARE_GALAXY = re.compile(
    r'misp-galaxy:(?:malpedia|botnet|banker|ransomware|rat|backdoor|stealer|tool|mitre-[\w-]*malware)="(.+)"'
)
UUID = re.compile(r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}")

Node = dict[str, Any]
Entries = Iterator[tuple[str, str]]  # name and family


def read_documents(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    extractors = {
        "misp": misp_entries,
        "stix": stix_entries,
        "threatfox": threatfox_entries,
        "dgarchive": dgarchive_entries,
    }
    name, groups = context.layout.format.name, document_groups(chunks, context)
    for entries in (
        [finding_entries(chain.from_iterable(groups), context.skipped)]  # later records overrule earlier ones
        if name == "findings"
        else (extractors[name](documents, context.skipped) for documents in groups)
    ):
        while batch := list(islice(entries, BATCH_ROWS)):
            names, families = map(StringArray.of, zip(*batch, strict=True))
            yield Rows({"name": names, "family": families})


def document_groups(chunks: Chunks, context: ReadContext) -> Iterator[list[Node]]:
    """Yield the documents as they arrive.

    STIX objects refer to each other, so each bundle is a group, and those outside any form a last one.
    """
    unbundled, unbundled_size = [], 0
    for line, texts in split_records(chunks, context, MAX_DOCUMENT_SIZE):
        parsed = parse_documents(texts, line, context.skipped)
        if context.layout.format.name != "stix":
            yield [document for document, _ in parsed]
            continue
        for document, size in parsed:
            if "objects" in document:
                yield [document]
            else:
                unbundled.append(document)
                unbundled_size += size
                check_size(unbundled_size, 1, MAX_DOCUMENT_SIZE)
    yield unbundled


def parse_documents(texts: StringArray, line: int, skipped: SkipCounts) -> Iterator[tuple[Node, int]]:
    """Yield each valid document with its size in bytes."""
    counted = 0  # the offset that `line` stands for
    for start, end in texts.spans.tolist():
        try:
            documents = nodes(msgspec.json.decode(memoryview(texts.data)[start:end]))
        except PARSE_ERRORS as error:
            line, counted = line + texts.data.count(b"\n", counted, start), start
            skipped.add_damage(line, f"{NOT_JSON} ({error})")
        else:
            yield from ((document, end - start) for document in documents)


def nodes(value: object) -> list[Node]:
    """Return a JSON object, or the objects in an array, as a list. Values of any other type are ignored."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def unwrapped(parents: list[Node], key: str) -> list[Node]:
    """Return what each object holds under the key, or the object itself where it has no such wrapper."""
    return [child for parent in parents for child in nodes(parent.get(key, parent))]


def string_at(node: Node, key: str) -> str:
    value = node.get(key)
    return value if isinstance(value, str) else ""


def type_of(node: Node, key: str = "type") -> str:
    return string_at(node, key).strip().lower()


def misp_entries(documents: list[Node], skipped: SkipCounts) -> Entries:
    for event in unwrapped(unwrapped(documents, "response"), "Event"):
        if not (event.get("Attribute") or event.get("Object")):
            # A feed's manifest is one object that holds each event's summary under its UUID.
            skipped.pass_over(MISP_INDEX_ENTRIES, sum(bool(UUID.fullmatch(key)) for key in event) or 1)
        event_family = galaxy_family(event)
        for parent in [event, *nodes(event.get("Object"))]:
            for attribute in nodes(parent.get("Attribute")):
                if type_of(attribute) not in MISP_TYPES:
                    skipped.pass_over(OTHER_TYPES)
                elif attribute.get("deleted") is True:
                    skipped.pass_over("withdrawn indicators")
                else:
                    yield (
                        string_at(attribute, "value").partition("|")[0],
                        galaxy_family(attribute) or event_family,
                    )


def galaxy_family(node: Node) -> str:
    """Return the malware family in a MISP node's galaxy tags, or "" unless there is exactly one."""
    tags = (MALWARE_GALAXY.fullmatch(string_at(tag, "name")) for tag in nodes(node.get("Tag")))
    families = {tag[1].lower(): tag[1] for tag in tags if tag}
    return families.popitem()[1] if len(families) == 1 else ""


def stix_entries(documents: list[Node], skipped: SkipCounts) -> Entries:
    objects = unwrapped(documents, "objects")
    malware = {
        string_at(node, "id"): string_at(node, "name") for node in objects if type_of(node) == "malware"
    }
    families = {
        string_at(node, this_end): malware[string_at(node, other_end)]
        for node in objects
        for this_end, other_end in (("source_ref", "target_ref"), ("target_ref", "source_ref"))
        if type_of(node) == "relationship" and string_at(node, other_end) in malware
    }
    for node in objects:
        if type_of(node) != "indicator":
            if type_of(node) not in ("domain-name", "malware", "relationship"):
                skipped.pass_over("other STIX objects")
            continue
        is_stix_pattern = type_of(node, "pattern_type") in ("", "stix")  # and not, say, Snort's or YARA's
        compared = list(pattern_names(string_at(node, "pattern"))) if is_stix_pattern else []
        if not compared:
            skipped.pass_over(OTHER_TYPES)
        elif node.get("revoked") is True:
            skipped.pass_over("withdrawn indicators")
        elif is_benign(node):
            skipped.pass_over("benign indicators")
        else:
            names = [name for name, is_negated in compared if not is_negated]
            skipped.pass_over("names that a pattern excludes", len(compared) - len(names))
            yield from ((name, families.get(string_at(node, "id"), "")) for name in names)
    # A bundle that has indicators uses bare observables for context, and often repeats its names in them.
    has_indicators = any(type_of(node) == "indicator" for node in objects)
    for node in objects:
        if type_of(node) == "domain-name":
            if has_indicators:
                skipped.pass_over("observables beside indicators")
            else:
                yield string_at(node, "value"), families.get(string_at(node, "id"), "")


def is_benign(indicator: Node) -> bool:
    """Return whether a STIX indicator is typed benign, and not also malicious. STIX 2.0 uses `labels`."""
    given = indicator.get("indicator_types") or indicator.get("labels")
    types = {str(each).strip().lower() for each in (given if isinstance(given, list) else [given])}
    return "benign" in types and not types & {"malicious-activity", "compromised"}


def threatfox_entries(documents: list[Node], skipped: SkipCounts) -> Entries:
    for node in unwrapped(documents, "data"):
        keyed_by_id = (record for value in node.values() for record in nodes(value))
        for record in [node] if "ioc_type" in node else keyed_by_id:
            if type_of(record, "ioc_type") == "domain":
                name = string_at(record, "ioc") or string_at(record, "ioc_value")
                yield name, threatfox_family(string_at(record, "malware_printable"))
            else:
                skipped.pass_over(OTHER_TYPES)


def dgarchive_entries(documents: list[Node], skipped: SkipCounts) -> Entries:
    for seed, names in (entry for document in documents for entry in document.items()):
        for name in names if isinstance(names, list) else [None]:
            if isinstance(name, str):
                yield name, dgarchive_family(seed)
            else:
                skipped.pass_over("values that are not names")
