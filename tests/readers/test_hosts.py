"""One client is one client, however a log writes it."""

import io
import random
from ipaddress import IPv6Address

import pytest

from dga._util.strings import StringArray
from dga.readers import Reader
from dga.readers.hosts import canonical_hosts

FORMS = {
    "192.0.2.7": [
        *(f"192.0.2.7{port}" for port in ("", ":50000", "#5353", "@53", "/5353", ".5353", "/32")),
        *(" 192.0.2.7\t", '"192.0.2.7"', "'192.0.2.7:53' ", "192.000.002.007", "[192.0.2.7]:53"),
        *("::ffff:192.0.2.7", "::FFFF:C000:0207", "[::ffff:192.0.2.7]:53", "::ffff:192.0.2.7:50000"),
        *("0:0:0:0:0:ffff:192.0.2.7", "::ffff:192.0.2.7#53", "::ffff:192.0.2.7.5353"),
    ],
    "2001:db8::1": [
        *(f"2001:db8::1{port}" for port in ("", "#53", "@53", "/5353", ".5353", ":50000")),
        *("[2001:db8::1]", "[2001:db8::1]:53", "2001:DB8:0::0:1", "2001:0db8:0:0:0:0:0:0001:53"),
    ],
    "2001:db8::1:53": ["2001:db8::1:53"],
    "fe80::7": ["fe80::7%eth0", "FE80::7%2", "[fe80::7%eth0]:53", "fe80::7%eth0#53", "fe80::7%eth0.100"],
    "pc-7.corp.example": ["PC-7.Corp.Example", "pc-7.corp.example.", "pc-7.corp.example.:50000"],
    "büro": ["BÜRO", "Büro"],
    "": [
        "",
        " ",
        "-",
        "null",
        "NULL",
        "N/A",
        "Unknown",
        '""',
        "0.0.0.0",
        "0.0.0.0:0",
        "::",
        "[::]:53",
        "\\N",
    ],
}
DISTINCT = ["printer#2", "room #1204", "aa:bb:cc:dd:ee:53", "12345", "192.0.2.7:65536", "192.0.2", "jo@53"]


def hosts_of(texts):
    return list(canonical_hosts(StringArray.of(texts))[0])


@pytest.mark.parametrize("host", FORMS)
def test_the_forms_of_one_host(host):
    assert hosts_of(FORMS[host]) == [host] * len(FORMS[host])


def test_other_numbers_are_no_ports():
    assert hosts_of(DISTINCT) == DISTINCT


def test_ipv6_is_written_as_python_writes_it():
    draw = random.Random(0)
    groups = [draw.choices([0, 0, 0, 1, 0xAB, 0xFFFF, draw.getrandbits(16)], k=8) for _ in range(5000)]
    addresses = [IPv6Address(":".join(f"{group:x}" for group in each)) for each in groups]
    expected = [str(each.ipv4_mapped or each) for each in addresses]
    expected = ["" if each in ("::", "0.0.0.0") else each for each in expected]
    for form in "{0}", "{0.exploded}", "[{0}]:53", "{0.exploded}#50000":
        assert hosts_of(form.format(each).upper() for each in addresses) == expected


def test_any_text_gives_a_bounded_host():
    draw = random.Random(0)
    pieces = [*':.#%[]/" 01fF\udcff', "::", "ffff", "192.0.2.7", "53", "x" * 200]
    texts = ["".join(draw.choices(pieces, k=draw.randrange(12))) for _ in range(20_000)]
    hosts = hosts_of(texts)
    assert all(len(host) <= 255 and host == host.lower() for host in hosts)
    assert hosts[::50] == [hosts_of([text])[0] for text in texts[::50]]


@pytest.mark.parametrize(
    ("source", "destination", "client", "server"),
    [
        ("192.0.2.7:50000", "[::FFFF:192.0.2.53]:53", "192.0.2.7", "192.0.2.53"),
        ("192.0.2.53.53", "192.0.2.7.50000", "192.0.2.7", "192.0.2.53"),
        ("192.0.2.7#53", "192.0.2.53#53", "192.0.2.7", "192.0.2.53"),
        ("192.0.2.7:53", "-", "192.0.2.7", ""),
    ],
)
def test_the_side_on_port_53_is_the_server(source, destination, client, server):
    (batch,) = Reader(io.BytesIO(f"src,dst,query\n{source},{destination},a.example\n".encode()), details=True)
    assert (batch.clients[0], batch.servers[0]) == (client, server)
