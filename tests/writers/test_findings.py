"""The table and the JSON of a finding."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from dga.hunt import Domain, Finding
from dga.writers.align import display_width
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
        f"{released} examples resolved generator outbreak signals reasons kind subdomains id status domains"
    )


def test_json_nests_the_domains():
    assert as_json(FINDING).endswith(
        '"kind":"dga","subdomains":[],"id":null,"status":null,'
        '"domains":[{"domain":"b.net","score":0.5,"outcome":"resolved","lookups":2,'
        '"first_seen":"2026-01-05T09:04:00.399Z","last_seen":null,"addresses":["192.0.2.9"],"probability":1.0}]}'
    )


def test_json_escapes_undecodable_bytes():
    document = json.loads(as_json(UNTRUSTED))
    texts = {document["client"], *document["reasons"], *document["domains"][0]["addresses"]}
    assert texts == {"pc\x1b[2J\n\\xff"}


def table(*findings, is_first=False, colour=False):
    return as_table(findings, is_first, colour).splitlines()


def test_the_table():
    assert table(FINDING, is_first=True) == [
        "CLIENT                        EVIDENCE     NAMES  NXDOMAIN  FIRST SEEN (UTC)     LAST SEEN",
        "",
        "Outbreak 896c0795",
        "  generator: 1 letter, .net",
        "  family:    unknown",
        "  examples:  a.net b.net",
        "10.0.0.23                         33.2        12        11  2026-01-05 09:04:00  -",
        "  resolved:  b.net",
        "  reason:    they score high",
        "  reason:    they resemble each other",
    ]


def test_the_table_escapes_all_text_from_logs():
    text = "\n".join(table(UNTRUSTED))
    assert text.count(r"pc\x1b[2J\n\xff") == 5 and "\x1b" not in text


def test_what_an_outbreak_shares_is_said_once():
    other = replace(FINDING, client="pc", resolved=("b.net", "c.net"), resolved_count=2, family="simda")
    assert table(FINDING, replace(other, reasons=("they score high",), id="7f3a", status="worse"))[1:] == [
        "Outbreak 896c0795 (2 clients)",
        "  generator: 1 letter, .net",
        "  family:    simda",
        "  examples:  a.net b.net",
        "  resolved:  b.net",
        "  reason:    they score high",
        "10.0.0.23                         33.2        12        11  2026-01-05 09:04:00  -",
        "  reason:    they resemble each other",
        "pc                                33.2        12        11  2026-01-05 09:04:00  -",
        "  id:        7f3a",
        "  status:    worse",
        "  resolved:  c.net",
    ]


def test_each_client_has_its_family_where_an_outbreak_has_several():
    lines = table(replace(FINDING, family="simda"), replace(FINDING, client="pc", family="tinba"))
    assert [line.split()[1:] for line in lines if "family:" in line] == [
        ["simda", "tinba"],
        ["simda"],
        ["tinba"],
    ]


def test_the_most_urgent_outbreak_comes_first_with_all_its_clients():
    quiet = replace(FINDING, resolved=(), resolved_count=0)
    lines = table(
        replace(quiet, client="strong", outbreak="a", evidence=900.0),
        replace(quiet, client="weak", outbreak="b"),
        replace(FINDING, client="live", outbreak="b"),
    )
    assert [line.split()[0] for line in lines if line[:1].islower()] == ["live", "weak", "strong"]


def test_a_long_client_or_name_stands_alone():
    client, name = "2001:db8:85a3:1234:5678:8a2e:370:7334", "x" * 120 + ".net"
    lines = table(replace(FINDING, client=client, resolved=(name, "b.net"), resolved_count=30))
    assert lines[5:10] == [
        client,
        "                                  33.2        12        11  2026-01-05 09:04:00  -",
        "  resolved:",
        name,
        "             b.net and 28 more",
    ]


def test_colour_changes_no_layout():
    finding = replace(FINDING, resolved=tuple(f"{'a' * 30}{n}.net" for n in range(9)), resolved_count=9)
    coloured = table(finding, colour=True)
    assert "\x1b[1;31m" in coloured[6]
    assert [re.sub("\x1b.*?m", "", line) for line in coloured] == table(finding)


NAMES = st.builds(
    lambda part, times: part * times, st.text("ab-.:界", min_size=1, max_size=13), st.integers(1, 20)
)


@settings(derandomize=True, deadline=None)
@given(NAMES, st.lists(NAMES, max_size=10), st.lists(NAMES, max_size=20), st.integers(0, 10**9))
def test_the_table_fits_100_columns_and_breaks_no_name(client, servers, words, count):
    finding = replace(
        FINDING,
        client=client,
        evidence=count / 10,
        names=count,
        last_seen=TIME,
        resolved=tuple(servers),
        resolved_count=len(servers),
        generator=" ".join(words),
        reasons=(" ".join(words),),
    )
    lines = table(finding, is_first=True)
    assert all(display_width(line) <= 100 or line in {client, *servers, *words} for line in lines)
    assert {client, *servers, *words} <= set(" ".join(lines).split())
