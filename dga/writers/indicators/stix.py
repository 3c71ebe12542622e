"""Write indicators as a STIX 2.1 bundle."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID, uuid5

from dga.hunt.findings import EPOCH
from dga.model import UNKNOWN_FAMILY
from dga.writers.escapes import decodable
from dga.writers.findings import iso_time
from dga.writers.indicators.selection import Indicator

NAMESPACE = UUID("6f1d3c0e-58a7-4b52-9d0b-7a4e2c91f5d3")
# STIX prescribes this one for observables, and forbids it for other objects.
OBSERVABLE_NAMESPACE = UUID("00abedb4-aa42-466c-9c01-fed23315a9b7")

Node = dict[str, Any]


def as_stix(indicators: Sequence[Indicator]) -> str:
    objects = {node["id"]: node for indicator in indicators for node in objects_of(indicator)}
    bundle: Node = {"type": "bundle", "id": f"bundle--{uuid5(NAMESPACE, ' '.join(objects))}"}
    if objects:  # STIX forbids an empty list
        bundle["objects"] = list(objects.values())
    return json.dumps(bundle, indent=1) + "\n"


def objects_of(indicator: Indicator) -> Iterator[Node]:
    """Yield the indicator, and any family and addresses with their relationships to it."""
    first, last = map(iso_time, indicator.period)
    under = f" OR domain-name:value LIKE '%.{indicator.name}'" * indicator.is_zone
    own = versioned("indicator", indicator.name, first, last) | {
        "name": indicator.name,
        "description": indicator.description,
        "indicator_types": ["malicious-activity"],
        "pattern": f"[domain-name:value = '{indicator.name}'{under}]",
        "pattern_type": "stix",
        "valid_from": first,
    }
    yield own

    def relationship(kind: str, target: Node) -> Node:
        ends = {"relationship_type": kind, "source_ref": own["id"], "target_ref": target["id"]}
        return versioned("relationship", " ".join(ends.values()), first, last) | ends

    if indicator.family != UNKNOWN_FAMILY:
        # With fixed times, a family is the same object in every bundle.
        family, epoch = decodable(indicator.family), iso_time(EPOCH)
        malware = versioned("malware", family, epoch, epoch) | {"name": family, "is_family": True}
        yield from (malware, relationship("indicates", malware))
    if addresses := [
        observable("ipv6-addr" if ":" in each else "ipv4-addr", each) for each in indicator.addresses
    ]:
        domain = observable("domain-name", indicator.name)
        domain["resolves_to_refs"] = [each["id"] for each in addresses]
        yield from (*addresses, domain, relationship("related-to", domain))


def versioned(kind: str, key: str, created: str, modified: str) -> Node:
    """Return an object's common properties. Its id depends on `created`, which no version may change."""
    uuid = uuid5(NAMESPACE, f"{kind} {key} {created}")
    return {
        "type": kind,
        "spec_version": "2.1",
        "id": f"{kind}--{uuid}",
        "created": created,
        "modified": modified,
    }


def observable(kind: str, value: str) -> Node:
    uuid = uuid5(OBSERVABLE_NAMESPACE, json.dumps({"value": value}, separators=(",", ":")))
    return {"type": kind, "spec_version": "2.1", "id": f"{kind}--{uuid}", "value": value}
