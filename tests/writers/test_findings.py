"""The table and the JSON of a finding."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from dga.hunt import Domain, Finding
from dga.writers.findings import as_json, as_table

TIME = datetime(2026, 1, 5, 9, 4, 0, 399_000, UTC)
SERVER = Domain("b.net", 0.5, "resolved", 2, TIME, None, ("192.0.2.9",))
FINDING = Finding(
    client="10.0.0.23",
    evidence=33.2,
    first_seen=TIME,
    last_seen=None,
    names=12,
    flagged=10,
    nxdomain=11,
    resolved_count=1,
    lookups=13,
    family="unknown",
    examples=("a.net", "b.net"),
    resolved=("b.net",),
    generator="1 letter, .net",
    outbreak="896c0795",
    signals=("high_scores", "resemblance"),
    reasons=("they score high", "they resemble each other"),
    domains=(SERVER,),
)
RAW = "pc\x1b[2J\n\udcff"
UNTRUSTED = replace(
    FINDING,
    client=RAW,
    generator=RAW,
    examples=(RAW,),
    resolved=(RAW,),
    reasons=(RAW,),
    domains=(replace(SERVER, addresses=(RAW,)),),
)


def test_json_has_the_released_keys_first():
    released = "client evidence first_seen last_seen names flagged nxdomain resolved_count lookups family"
    assert " ".join(json.loads(as_json(FINDING))) == (
        f"{released} examples resolved generator outbreak signals reasons domains kind subdomains id status"
    )


def test_json_nests_the_domains():
    assert as_json(FINDING).endswith(
        '"domains":[{"domain":"b.net","score":0.5,"outcome":"resolved","lookups":2,'
        '"first_seen":"2026-01-05T09:04:00.399Z","last_seen":null,"addresses":["192.0.2.9"]}]}'
    )


def test_json_escapes_undecodable_bytes():
    document = json.loads(as_json(UNTRUSTED))
    texts = {document["client"], *document["reasons"], *document["domains"][0]["addresses"]}
    assert texts == {"pc\x1b[2J\n\\xff"}


def test_the_table():
    assert as_table(FINDING, colour=False).splitlines() == [
        "10.0.0.23            33.2     12        11  unknown       2026-01-05 09:04:00  -",
        "  resolved: b.net",
        "  examples: a.net b.net",
        "  outbreak: 896c0795  generator: 1 letter, .net",
        "  reason:   they score high",
        "  reason:   they resemble each other",
    ]


def test_the_table_escapes_all_text_from_logs():
    lines = as_table(UNTRUSTED, colour=False).splitlines()
    assert len(lines) == 5 and all(r"pc\x1b[2J\n\xff" in line for line in lines)
