"""A feed gives the names that it marks as threats, and no others."""

import json

import pytest
from test_readers import NAMES, SAMPLES, column, reading
from test_streams import zipped

from dga.errors import InputError

A = ["a.example"]
EVENT = {"info": "A campaign", "date": "2024-05-01", "Orgc": {"name": "Example"}}
UUID = "5f0c1b2a-0000-4000-8000-00000000000a"


def stix_names(pattern="[domain-name:value = 'a.example']", **properties):
    indicators = [{"pattern": "[domain-name:value = 'first.example']"}, {"pattern": pattern, **properties}]
    bundle = {"type": "bundle", "objects": [{"type": "indicator", **each} for each in indicators]}
    reader = reading(json.dumps(bundle))
    names = column(reader)[1:]
    assert names or reader.passed_over.total() == 1
    return names


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("[domain-name : 'value'\n== 'a.example']", A),
        ("[domain-name:value in ( 'a.example','b.example' )]", [*A, "b.example"]),
        ("[domain-name:value != 'a.example']", []),
        ("[domain-name:value <> 'a.example']", []),
        ("[domain-name:value NOT = 'a.example']", []),
        ("[domain-name:value NOT IN ('a.example')]", []),
        ("[domain-name:value NOT != 'a.example']", A),
        ("[NOT domain-name:value = 'a.example']", []),
        ("[domain-name:value = 'a.example' AND NOT (domain-name:value = 'b.example')]", A),
        ("[domain-name:value NOT LIKE '%.b.example' AND domain-name:value = 'a.example']", A),
        ("[network-traffic:dst_ref.type = 'domain-name' AND network-traffic:dst_ref.value = 'a.example']", A),
        ("[network-traffic:'src_ref'.'value'='a.example']", A),
        ("[network-traffic:dst_ref.value IN ('192.0.2.1', '192.0.2.0/24', '2001:db8::1', 'a.example')]", A),
        ("[domain-name:resolves_to_refs[*].value = 'a.example']", A),
        ("[network-traffic:dst_ref.resolves_to_refs[0].value = 'a.example']", A),
        ("[domain-name:resolves_to_refs[*].value = '192.0.2.1']", []),
        ("[email-message:from_ref.value = 'me@a.example']", []),
        ("[x-domain-name:value = 'a.example']", []),
        (r"[file:name = 'domain-name:value = \'b.example\''] OR [domain-name:value = 'a.example']", A),
    ],
)
def test_stix_patterns(pattern, names):
    assert stix_names(pattern) == names


@pytest.mark.parametrize(
    ("properties", "names"),
    [
        ({"indicator_types": ["benign"]}, []),
        ({"labels": ["Benign"]}, []),
        ({"indicator_types": ["anomalous-activity"], "labels": ["benign"]}, A),
        ({"indicator_types": ["benign", "malicious-activity"]}, A),
        ({"pattern_type": "yara"}, []),
    ],
)
def test_stix_indicator_types(properties, names):
    assert stix_names(**properties) == names


@pytest.mark.parametrize("origin", ["", "$ORIGIN rpz.example.\n"])
@pytest.mark.parametrize(
    ("rule", "names"),
    [
        ("a.example CNAME a.example.", []),
        ("a.example 60 IN cname A.Example.", []),
        ("A.example CNAME a.example", []),
        ("a.example.rpz.example. CNAME a.example.", []),
        ("*.a.example CNAME *.a.example.", []),
        ("a.example CNAME RPZ-PASSTHRU.", []),
        ("a.example CNAME garden.example.", A),
        ("a.example CNAME *.", A),
        ("*.a.example CNAME a.example.", ["*.a.example"]),
    ],
)
def test_an_rpz_cname_to_its_own_name_is_a_pass_through(origin, rule, names):
    text = f"{origin}rpz.example. SOA ns. admin. 1 1 1 1 1\n{rule}\nlast.example CNAME .\n"
    assert column(reading(text)) == [*names, "last.example"]


@pytest.mark.parametrize("index", [{UUID: EVENT}, {UUID: {"info": "A campaign"}}, [EVENT]])
@pytest.mark.parametrize("indent", [None, 1])
def test_a_misp_index_is_refused(index, indent):
    with pytest.raises(InputError, match=r"events with no attributes: 1.*manifest\.json"):
        column(reading(json.dumps(index, indent=indent)))


def test_a_zipped_misp_feed_may_include_its_manifest():
    members = {"manifest.json": json.dumps({UUID: EVENT}), "event.json": (SAMPLES / "misp.json").read_text()}
    assert column(reading(zipped(members))) == NAMES
