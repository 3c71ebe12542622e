"""Write indicators as one MISP event."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from uuid import UUID, uuid5

from dga._util.text import first_few
from dga.model import UNKNOWN_FAMILY
from dga.writers.escapes import decodable
from dga.writers.findings import iso_time
from dga.writers.indicators.selection import Indicator, today

NAMESPACE = UUID("c2b7e9a4-0d36-4f18-8e65-3b9a1f7d40c8")
OWN_ORGANISATION_ONLY, MEDIUM_THREAT, INITIAL_ANALYSIS = "0", "2", "0"

Node = dict[str, Any]


def as_misp(indicators: Sequence[Indicator]) -> str:
    latest = max((each.period[1] for each in indicators), default=today())
    uuid = uuid5(NAMESPACE, " ".join([str(latest), *(each.name for each in indicators)]))
    names_by_address = defaultdict(list)
    for indicator in indicators:
        for address in indicator.addresses:
            names_by_address[address].append(indicator.name)
    attributes = [
        *map(name_attribute, indicators),
        *(address_attribute(*each) for each in names_by_address.items()),
    ]
    event = {
        "uuid": str(uuid),
        "info": "Indicators from dga hunt",
        "date": latest.date().isoformat(),
        "timestamp": str(int(latest.timestamp())),
        "published": False,
        "distribution": OWN_ORGANISATION_ONLY,
        "threat_level_id": MEDIUM_THREAT,
        "analysis": INITIAL_ANALYSIS,
        "Attribute": [
            {"uuid": str(uuid5(uuid, each["value"])), "category": "Network activity"} | each
            for each in attributes
        ],
    }
    return json.dumps({"Event": event}, indent=1) + "\n"


def name_attribute(indicator: Indicator) -> Node:
    attribute: Node = {
        "type": "domain",
        "value": indicator.name,
        "to_ids": True,
        "comment": indicator.description,
    }
    if indicator.first_seen:
        attribute["first_seen"], attribute["last_seen"] = map(iso_time, indicator.period)
    if indicator.family != UNKNOWN_FAMILY:
        attribute["Tag"] = [{"name": f'misp-galaxy:malpedia="{decodable(indicator.family)}"'}]
    return attribute


def address_attribute(address: str, names: list[str]) -> Node:
    comment = f"Answer for {first_few(names)}. It may be shared hosting or a sinkhole"
    return {"type": "ip-dst", "value": address, "to_ids": False, "comment": comment}
