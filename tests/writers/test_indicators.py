"""Which names the indicators hold, and that resolvers, platforms and our readers accept each format."""

import csv
import io
import json
import random
import subprocess
import time
import warnings
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hunt_logs import HEADER, calls, generated, hexadecimal, rows
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import program, unbound

import dga
from dga.errors import DgaWarning
from dga.hunt import Domain, Finding, Subdomains
from dga.readers import Reader
from dga.writers.indicators import INDICATOR_FORMATS, indicators_of

DETECTOR = dga.Detector()
TIME = datetime(2026, 1, 5, 9, 4, 0, 399_000, UTC)
SITE, CLIENT = "quietmeadowpress.net", "payroll-pc"
*DEAD, SERVER = generated(4)
UNKNOWN = hexadecimal(2)
LONG_ZONE = ".".join(["a" * 63, "b" * 63, "c" * 63, "d" * 30, "longzoneexample.net"])


def domain(name, outcome="nxdomain", addresses=(), probability=1.0):
    return Domain(name, 0.9, outcome, 1, TIME, TIME + timedelta(hours=1), addresses, probability)


def finding(*domains, **changes):
    domains = tuple(domain(each) if isinstance(each, str) else each for each in domains)
    counts = dict.fromkeys(["names", "flagged", "nxdomain", "resolved_count", "lookups"], 1)
    lists = dict.fromkeys(["examples", "resolved", "signals", "reasons"], ())
    texts = {"family": "unknown", "generator": "", "outbreak": "896c0795"}
    return replace(Finding(CLIENT, 30, TIME, TIME, **counts, **lists, **texts, domains=domains), **changes)


def tunnel(zone, parent=SITE):
    subdomains = Subdomains(parent, "tunnel", 40, 900, (f"secret.{zone}",), zone)
    return finding(domain(parent, "resolved"), kind="tunnel", subdomains=(subdomains,), outbreak="0badc0de")


FINDINGS = [
    finding(*DEAD, domain(SERVER, "resolved", ("192.0.2.9", "2001:db8::9")), family="ramnit"),
    finding(*UNKNOWN, DEAD[0], client="10.0.0.6", outbreak="12345678"),
    tunnel(f"t.{SITE}"),
]
FAMILIES = dict.fromkeys([*DEAD, SERVER], "ramnit") | dict.fromkeys([*UNKNOWN, f"t.{SITE}"], "unknown")


def written(name, findings=FINDINGS):
    with warnings.catch_warnings(action="ignore", category=DgaWarning):
        return INDICATOR_FORMATS[name](findings, DETECTOR)


def names_of(*findings, detector=DETECTOR):
    return [each.name for each in indicators_of(findings, detector)]


def test_findings_that_share_a_name_give_one_indicator():
    indicators = {each.name: each for each in indicators_of(FINDINGS, DETECTOR)}
    assert list(indicators) == sorted(FAMILIES)
    assert indicators[DEAD[0]].clients == ("10.0.0.6", CLIENT)
    assert [indicators[name].kind for name in (DEAD[0], SERVER, f"t.{SITE}")] == [
        "generated",
        "server",
        "tunnel",
    ]


@pytest.mark.parametrize(
    "name",
    [
        *(
            "google.com",
            "cloudfront.net",
            "com",
            "co.uk",
            "ddns.net",
            "mooo.com",
            "github.io",
            "printer.local",
        ),
        *(
            "192.0.2.9",
            "com.rpz-nsdname",
            "1.0.0.0.0.rpz-client-ip",
            "a.com\n$INCLUDE x",
            "*.a.com",
            "a b.com",
        ),
    ],
)
def test_a_name_that_is_unsafe_to_block_is_left_out_with_a_warning(name):
    with pytest.warns(DgaWarning, match="left out of the indicators"):
        kept = names_of(finding(domain(name, "resolved"), SERVER), detector=dga.Detector(established=False))
    assert kept == [SERVER]


def test_a_tenant_is_blocked_without_its_zone():
    assert names_of(finding("xjkqwzrtplmvbn.ddns.net")) == ["xjkqwzrtplmvbn.ddns.net"]


@pytest.mark.parametrize("allowed", [SITE, f"t.{SITE}", f"mail.t.{SITE}"])
def test_no_indicator_covers_an_allowed_name(allowed):
    with pytest.warns(DgaWarning, match="would block an allowed name"):
        assert names_of(tunnel(f"t.{SITE}"), detector=dga.Detector(allow=[allowed])) == []


def test_an_allowed_name_beside_a_zone_does_not_spare_it():
    assert names_of(tunnel(f"t.{SITE}"), detector=dga.Detector(allow=[f"www.{SITE}"])) == [f"t.{SITE}"]


def test_doubtful_names_are_left_out_and_a_doubtful_server_is_named():
    doubtful = domain(DEAD[0], probability=0.9), domain(SERVER, "resolved", probability=0.9)
    with pytest.warns(DgaWarning, match=f"may be unrelated sites: {SERVER}$"):
        assert names_of(finding(*doubtful, DEAD[1])) == [DEAD[1]]


def test_a_typo_among_generated_names_is_left_out():
    assert names_of(finding(replace(domain("microsofd.com"), score=0.3), DEAD[1])) == [DEAD[1]]


def test_a_name_with_no_response_code_must_be_more_certain():
    both = domain(DEAD[0], "unknown", probability=0.97), domain(DEAD[1], probability=0.97)
    assert names_of(finding(*both)) == [DEAD[1]]


def test_a_false_finding_gives_nothing_and_a_closed_one_stays_blocked():
    assert names_of(finding(DEAD[0], status="false"), finding(DEAD[1], status="closed")) == [DEAD[1]]


def test_a_zone_under_another_is_no_second_indicator():
    assert names_of(tunnel(f"a.t.{SITE}"), tunnel(f"t.{SITE}")) == [f"t.{SITE}"]


def test_a_tunnel_does_not_take_the_family_of_its_clients_generator():
    both = replace(FINDINGS[2], family="ramnit", kind="dga", domains=(*FINDINGS[2].domains, domain(SERVER)))
    families = {each.name: each.family for each in indicators_of([both], DETECTOR)}
    assert families == {SERVER: "ramnit", f"t.{SITE}": "unknown"}


@pytest.mark.parametrize("name", INDICATOR_FORMATS)
def test_our_readers_read_back_the_names_and_families(name):
    reader, found = Reader(io.BytesIO(written(name).encode())), {}
    for batch in reader:
        for host, family in zip(batch.names, batch.families or batch.names.blank(), strict=True):
            found[host.removeprefix("*.")] = family or "unknown"
    assert reader.format.name == name
    assert found == (dict.fromkeys(FAMILIES, "unknown") if name in ("rpz", "hosts") else FAMILIES)


@pytest.mark.parametrize("name", INDICATOR_FORMATS)
def test_the_order_and_repeats_of_findings_do_not_matter(name, monkeypatch):
    monkeypatch.setattr(time, "time", TIME.timestamp)
    assert {written(name, random.Random(seed).sample(FINDINGS * 2, 6)) for seed in range(5)} == {
        written(name)
    }


@pytest.mark.parametrize("name", INDICATOR_FORMATS)
def test_each_format_tells_only_what_it_should(name):
    text = written(name)
    assert (CLIENT in text) == ("10.0.0.6" in text) == (name == "csv")
    assert ("192.0.2.9" in text) == (name not in ("rpz", "hosts"))
    assert "secret" not in text


def test_a_hosts_file_warns_that_it_cannot_stop_a_tunnel():
    with pytest.warns(DgaWarning, match=f"cannot block the names under t.{SITE}"):
        INDICATOR_FORMATS["hosts"](FINDINGS, DETECTOR)


@settings(max_examples=40)
@given(st.text() | st.sampled_from(["=1+1", "@x", "a\r\n0.0.0.0 b.com", 'a",b;c', "\udcff", "fe80::1%\nx"]))
def test_text_from_a_log_stays_text(text):
    hostile = [finding(domain(SERVER, "resolved", (text,)), f"{text};.com", client=text)]
    _, row = csv.reader(io.StringIO(written("csv", hostile)))
    assert len(row) == 8
    assert all(cell.isprintable() and not cell.lstrip().startswith(tuple("=+-@")) for cell in row)
    assert written("hosts", hostile).splitlines()[1:] == [f"0.0.0.0 {SERVER}"]
    assert written("rpz", hostile).splitlines()[4:] == [f"{SERVER} CNAME .", f"*.{SERVER} CNAME ."]


def test_the_serial_grows_even_if_the_zone_shrinks(monkeypatch):
    serials = []
    for seconds, findings in enumerate([FINDINGS, FINDINGS[:1], []]):
        monkeypatch.setattr(time, "time", lambda seconds=seconds: TIME.timestamp() + seconds)
        serials.append(int(written("rpz", findings).splitlines()[2].split()[5]))
    assert serials[0] < serials[1] < serials[2] < 2**32


@pytest.mark.parametrize("findings", [[], [*FINDINGS, tunnel(LONG_ZONE, "longzoneexample.net")]])
def test_bind_accepts_the_zone_under_a_long_name(findings, tmp_path):
    (zone := tmp_path / "dga.rpz").write_text(text := written("rpz", findings))
    assert ("longzoneexample.net" in text) == bool(findings)
    done = subprocess.run(
        [program("named-checkzone"), "z" * 56 + ".rpz", zone], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.splitlines()[1:]) == (0, ["OK"]), done.stdout


def test_unbound_blocks_what_a_hunt_found_and_nothing_else(cli, tmp_path):
    *dead, server = generated(21, suffix=".ddns.net")
    data = [f"{label}.t.{SITE}" for label in generated(41, 1, "", (60, 60), "0123456789abcdef")]
    lines = rows(dead) + calls(server, start=21) + rows([*data[1:], f"mail.{SITE}"], "10.0.0.6", "NOERROR")
    done = cli("hunt", "--format", "rpz", input=HEADER + "".join(lines))
    assert done.returncode == 0, done.stderr
    with unbound(tmp_path, done.stdout) as ask:
        blocked = [*dead, server, f"a.b.{server}", data[0], f"t.{SITE}"]
        assert set(map(ask, blocked)) == {"NXDOMAIN"}
        spared = [SITE, f"mail.{SITE}", "ddns.net", f"other{server}", "net", UNKNOWN[0]]
        assert set(map(ask, spared)) == {"NOERROR"}


def test_unbound_loads_a_zone_with_no_findings(tmp_path):
    with unbound(tmp_path, written("rpz", [])) as ask:
        assert ask(SERVER) == "NOERROR"


TIMELESS = [finding(replace(domain(SERVER), first_seen=None, last_seen=None), client=None)]
CASES = [(FINDINGS, sorted(FAMILIES)), (TIMELESS, [SERVER]), ([], [])]


@pytest.mark.parametrize(("findings", "names"), CASES)
def test_stix2_accepts_the_bundle(findings, names):
    stix2, validator = pytest.importorskip("stix2"), pytest.importorskip("stix2patterns.validator")
    bundle = stix2.parse(written("stix", findings), allow_custom=False, version="2.1")
    objects = {each.id: each for each in bundle.get("objects", [])}
    indicators = [each for each in objects.values() if each.type == "indicator"]
    assert [each.name for each in indicators] == names
    assert not any(validator.run_validator(each.pattern, stix_version="2.1") for each in indicators)
    for each in objects.values():
        if each.type == "relationship":
            assert {each.source_ref, each.target_ref} <= objects.keys()
        elif "value" in each:
            assert each.id == type(each)(value=each.value).id


@pytest.mark.parametrize(("findings", "names"), CASES)
def test_pymisp_accepts_the_event(findings, names):
    event = pytest.importorskip("pymisp").MISPEvent(strict_validation=True)
    event.load(text := written("misp", findings))
    assert [each.value for each in event.attributes if each.to_ids] == names
    assert len({each.uuid for each in event.attributes}) == len(json.loads(text)["Event"]["Attribute"])
    assert (event.published, event.distribution) == (False, 0)
