"""Many machine-made names under one domain make a finding, and the habits that look like them do not."""

import base64
import json
import random
import shutil
import string
import subprocess

import numpy as np
import pytest
from hunt_logs import (
    CLIENT,
    DAY,
    HOUR,
    ORDINARY,
    OTHER,
    RESOLVER,
    clients,
    findings,
    generated,
    log,
    names_of,
    rows,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import dga
from dga._util.strings import StringArray
from dga.hunt import Hunter, hunt, store
from dga.hunt.host_names import split_names, split_search_suffixes
from dga.hunt.sampling import SAMPLE_SIZE

DOMAIN = "quietmeadowpress.net"
HEX = "0123456789abcdef"
PARSER = dga.Detector().model.scorer.featurizer.parser


def under(labels, domain=DOMAIN):
    return [f"{label}.{domain}" for label in labels]


def hashes(count, seed=0, size=24):
    return generated(count, seed, "", (size, size), HEX)


def encoded(count, encode, size=90, seed=0):
    draw = random.Random(seed)
    texts = (encode(draw.randbytes(size)) for _ in range(count))
    return [".".join(text[at : at + 63] for at in range(0, len(text), 63)) for text in texts]


def base32(data):
    return base64.b32encode(data).decode().lower().strip("=")


def answered(names, client=CLIENT, **options):
    return rows(names, client, "NOERROR", **{"answer": "192.0.2.9"} | options)


def test_generated_subdomains():
    (finding,) = findings(answered(under(f"{label}.api.eu-west-1" for label in hashes(40))))
    assert (finding.client, finding.kind, finding.signals) == (
        CLIENT,
        "subdomains",
        ("generated_subdomains",),
    )
    assert (finding.names, finding.lookups, finding.resolved) == (40, 40, (DOMAIN,))
    (subdomains,) = finding.subdomains
    assert (subdomains.domain, subdomains.names, subdomains.bytes_sent) == (DOMAIN, 40, 40 * 12)
    assert finding.domains[0].addresses == ("192.0.2.9",)
    assert all(example.endswith(f".api.eu-west-1.{DOMAIN}") for example in finding.examples)


@pytest.mark.parametrize(
    "names",
    [
        encoded(40, base32),
        encoded(40, lambda data: base64.b64encode(data).decode()),
        encoded(40, lambda data: data.hex().upper()),
        ["".join(f"\\x{byte:02x}" for byte in bytes.fromhex(text)) for text in hashes(40, size=126)],
        ["".join(f"\\{byte:03}" for byte in bytes.fromhex(text)) for text in hashes(40, size=126)],
    ],
    ids=["base32", "base64", "upper case", "Zeek's escapes", "BIND's escapes"],
)
@pytest.mark.filterwarnings("error")
def test_a_tunnel_with_any_bytes(names):
    (finding,) = findings(answered(under(names)))
    (tunnel,) = finding.subdomains
    size = 63 if "\\" in names[0] else 90
    assert (finding.kind, finding.signals, tunnel.domain) == ("tunnel", ("dns_tunnel",), DOMAIN)
    assert (tunnel.names, tunnel.bytes_sent) == (pytest.approx(40, abs=1), pytest.approx(40 * size, rel=0.05))


@pytest.mark.parametrize(
    "labels",
    [
        [
            "".join(string.ascii_lowercase[n // 26**at % 26] for at in range(3)) + ".part.4711"
            for n in range(40)
        ],
        [
            base64.b64encode(b"\x11\x2b\0" + bytes([n, 0, n + 3, 4])).decode().lower().strip("=")
            for n in range(40)
        ],
        [
            f"{label}.{name.partition('.')[0]}"
            for label, name in zip(hashes(40, size=8), ORDINARY, strict=False)
        ],
        generated(40, 0, ".shop", (4, 4)),
    ],
    ids=["a counter in letters", "polls", "before a word", "four letters"],
)
def test_short_names(labels):
    assert clients(answered(under(labels))) == [CLIENT]


def test_a_slow_tunnel_is_found_unless_the_window_is_short():
    lines = answered(under(encoded(10, base32)), step=DAY / 16, qtype="TXT")
    assert clients(lines) == [CLIENT]
    assert clients(lines[:9]) == clients(lines, window=HOUR) == []


def test_a_large_tunnel_takes_constant_memory_and_is_counted(monkeypatch):
    monkeypatch.setattr(store, "MAX_ROWS", 5000)
    names = under(encoded(30_000, base32))
    lines = [
        answered([name], start=n, answer=f"198.18.{n >> 8}.{n & 255}")[0] for n, name in enumerate(names)
    ]
    hunter = Hunter()
    hunter.read(log(lines))
    (finding,) = hunter.findings()
    assert not hunter._store.spills
    assert sum(map(len, hunter._store.pieces())) <= SAMPLE_SIZE + 1
    assert (finding.lookups, finding.names) == (30_000, pytest.approx(30_000, rel=0.25))
    assert finding.subdomains[0].bytes_sent == pytest.approx(30_000 * 90, rel=0.25)
    random.Random(0).shuffle(lines)
    assert findings(lines) == [finding]


def test_hosts_that_share_a_tunnel_are_one_outbreak():
    found = findings(
        [line for n in range(8) for line in answered(under(encoded(30, base32, seed=n)), f"10.0.1.{n}")]
    )
    assert (len(found), len({finding.outbreak for finding in found})) == (8, 1)


def test_a_visitor_of_the_domain_and_the_resolver_are_not_blamed():
    names = under(hashes(40))
    lines = (
        answered(names)
        + answered(names, RESOLVER, server="192.0.2.53")
        + answered(under(["www"] * 50), OTHER)
    )
    assert clients(lines) == [CLIENT]


def test_a_generator_and_a_tunnel_on_one_client():
    (finding,) = findings(rows(generated(20)) + answered(under(encoded(40, base32))))
    assert (finding.names, len(finding.domains), finding.kind) == (60, 21, "tunnel")


LABELS = [name.partition(".")[0] for name in ORDINARY]
QUIET = {
    "a content network": answered(under(hashes(200), "akamaihd.net")),
    "antivirus": rows(under(hashes(200, size=32), "avqs.mcafee.com")),
    "a tracker": [line for n in range(8) for line in answered(under(hashes(30, n)), f"10.0.1.{n}")],
    "a blocklist of hashes": rows(under(hashes(60, size=40), f"hashbl.{DOMAIN}")),
    "a reputation service": answered(under(hashes(60, size=40)), answer="127.0.0.2"),
    "a blocklist of addresses": rows(
        under(f"{n}.{n * 7 % 256}.{n * 13 % 256}.{n * 29 % 256}.check" for n in range(200))
    ),
    "a blocklist of names": rows(under(generated(60), "dbl.spamhaus.org")),
    "reverse look-ups": rows(
        under((".".join(each) for each in hashes(60, size=32)), "ip6.arpa"), qtype="PTR"
    ),
    "service discovery": answered(
        under(f"_ldap._tcp.{each}.domains._msdcs" for each in hashes(60)), qtype="SRV"
    ),
    "mail keys": answered(under(f"{each}._domainkey" for each in hashes(60)), qtype="TXT"),
    "Chrome's probes": rows(under(generated(60, 0, ".corp", (7, 15))), step=100),
    "computers in the network's zone": answered(under(["wpad.corp", *generated(300, 0, ".corp", (8, 8))])),
    "a search suffix": rows(under(["www.wikipedia.org", *generated(60, 0, "", (8, 8))])),
    "blogs": answered(under(LABELS)),
    "numbered hosts": answered(under(f"node{n:03}" for n in range(300))),
    "hosts named by address": answered(
        under(f"host-198-{n}-{n * 7 % 256}-{n * 13 % 256}" for n in range(200))
    ),
    "stale computers in a country's zone": rows(
        under((f"ws{each}1" for each in hashes(40, size=6)), "de.example.com")
    ),
    "a mail server": answered(ORDINARY[:30], qtype="MX") + rows(under(generated(30), "lookup.example.com")),
}


@pytest.mark.parametrize("habit", QUIET)
def test_clean_habits(habit):
    assert findings(QUIET[habit]) == []


@pytest.mark.parametrize(("qtype", "count", "found"), [("TXT", 8, 8), ("TXT", 20, 0), ("A", 8, 0)])
def test_a_tunnel_that_asks_for_data_is_not_hidden_by_a_few_more_clients(qtype, count, found):
    logs = (answered(under(hashes(40, n, size=56)), f"10.0.1.{n}", qtype=qtype) for n in range(count))
    assert len(findings(*logs)) == found


def test_an_allowed_zone_is_quiet():
    names = under(encoded(40, lambda data: base64.b64encode(data).decode()), f"t.{DOMAIN}")
    assert findings(answered(names), detector=dga.Detector(allow=[f"t.{DOMAIN}"])) == []


@pytest.mark.parametrize(
    "suffix", ["corp.example.com", f"corp.{DOMAIN}", "lan", "default.svc.cluster.local", "fritz.box"]
)
@pytest.mark.parametrize("tld", [".com", ".ru", ".sbs", ".co.uk", ".ddns.net"])
def test_a_name_with_a_search_suffix_counts_as_itself(suffix, tld):
    names = generated(12, suffix=tld)
    (finding,) = findings(rows(under(names, suffix), step=5))
    assert (names_of(finding), finding.nxdomain, finding.kind) == (set(names), 12, "dga")


def test_a_name_that_resolves_without_its_suffix_has_not_failed():
    names = generated(30)
    assert (
        findings(
            rows(under(names, "corp.example.com"))
            + [answered([name], answer=f"198.18.0.{n}")[0] for n, name in enumerate(names)]
        )
        == []
    )


@pytest.mark.parametrize(
    "name",
    [
        "a.com",
        "a.com.br",
        "a.co.uk",
        "a.us.com",
        "laptop-7.de.example.com",
        "generated.ad.example.com",
        ".",
        "",
    ],
)
def test_names_with_no_search_suffix(name):
    assert list(split_search_suffixes(StringArray.of([name]))[0]) == [""]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(
        st.lists(
            st.sampled_from([b".", b"com", b"co.uk", b"abcdefg", b"A" * 63, b"/", b"\\", b"\xff", b"://"])
        ).map(b"".join)
    )
)
def test_kernels_give_parts_of_any_name(texts):
    names = StringArray.of([text + b"." + DOMAIN.encode() for text in texts] + texts)
    hosts = split_names(PARSER, names)
    assert np.array_equal(hosts.subdomain_keys != 0, [bool(each) for each in hosts.subdomains])
    for name, domain, subdomain, is_repaired in zip(
        names, hosts.domains, hosts.subdomains, hosts.is_repaired, strict=True
    ):
        assert not subdomain or f"{subdomain}.{domain}".lower() in name.lower()
        assert is_repaired or domain == (dga.score(name).domain or "")
    for name, inner, suffix in zip(names, *split_search_suffixes(names)[:2], strict=True):
        assert not inner or f"{inner}.{suffix}" == name.removesuffix(".")


def test_the_command_prints_any_bytes_as_text(cli, tmp_path):
    draw = random.Random(0)
    names = [b"\x1b" + bytes(draw.choices(range(128, 256), k=50)) + b"." + DOMAIN.encode() for _ in range(30)]
    (path := tmp_path / "log").write_bytes(
        b"client,query\n" + b"".join(b"pc7," + name + b"\n" for name in names)
    )
    assert "\x1b" not in cli("hunt", str(path)).stdout
    finding = json.loads(cli("hunt", "--format", "jsonl", str(path)).stdout)
    assert (finding["kind"], finding["subdomains"][0]["names"]) == ("tunnel", 30)


IODINE = f"""
ip link set lo up
timeout 8 tcpdump -Z root -U -i lo -w tunnel.pcap port 53 &
timeout 8 iodined -f -c -P secret -l 127.0.0.1 10.9.0.1 t.{DOMAIN} &
sleep 2
timeout 5 iodine -f -r -I 1 -P secret 127.0.0.1 t.{DOMAIN}
wait
"""


def test_a_real_tunnel(tmp_path):
    tools = all(map(shutil.which, ["iodine", "iodined", "tcpdump", "unshare", "ip"]))
    if (
        not tools
        or subprocess.run(["unshare", "-n", "ip", "tuntap", "add", "mode", "tun"], check=False).returncode
    ):
        pytest.skip("it takes iodine, tcpdump, and the right to make a network namespace")
    subprocess.run(["unshare", "-n", "sh", "-c", IODINE], cwd=tmp_path, capture_output=True, check=False)
    (finding,) = hunt(tmp_path / "tunnel.pcap")
    assert (finding.client, finding.kind, finding.subdomains[0].domain) == ("127.0.0.1", "tunnel", DOMAIN)
