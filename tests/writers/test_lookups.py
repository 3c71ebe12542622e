"""Enriching an input that has no records gives JSON, which hunts as the input does."""

import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from test_columnar import infected_log
from test_readers import CLIENTS, NAMES, SAMPLES, START

from dga._util.strings import StringArray
from dga.hunt import hunt
from dga.readers import Batch, Outcome
from dga.writers.lookups import lookup_records

DGA_NAMES = infected_log()["query"]


def enrich(cli, *arguments, input=b""):
    done = cli("score", "--enrich", *arguments, input=input)
    assert done.returncode == 0, done.stderr
    return done.stdout


def parsed(output):
    return list(map(json.loads, output.decode("ascii").splitlines()))


def test_a_record_has_what_is_known():
    batch = Batch(
        StringArray.of(["a.com", b'\xff"\\\n\x1b', "c.com"]),
        clients=StringArray.of(["192.0.2.1", "", b"pc\xff\t"]),
        times=np.array([START + 0.000123, np.nan, 1e30]),
        outcomes=np.array([Outcome.RESOLVED, Outcome.UNKNOWN, Outcome.OTHER], np.uint8),
        is_reply=np.array([True, False, False]),
        servers=StringArray.of(["192.0.2.53", "", ""]),
        query_types=np.array([255, 0, 65280], np.uint16),
        answers=StringArray.of(["192.0.2.8,2001:db8::1", "", "192.0.2.9"]),
    )
    assert list(map(json.loads, lookup_records(batch).texts)) == [
        {
            "query": "a.com",
            "timestamp": "2024-05-01T10:00:00.000123Z",
            "client": "192.0.2.1",
            "server": "192.0.2.53",
            "qtype": "ANY",
            "rcode": "NOERROR",
            "answers": ["192.0.2.8", "2001:db8::1"],
            "is_reply": True,
        },
        {"query": '\\xff"\\\n\x1b', "is_reply": False},
        {
            "query": "c.com",
            "client": "pc\\xff\t",
            "qtype": "TYPE65280",
            "rcode": "OTHER",
            "answers": ["192.0.2.9"],
            "is_reply": False,
        },
    ]


@pytest.mark.parametrize("file", ["bind.log", "dnsmasq.log", "unbound.log", "windows.log", "coredns.log"])
def test_a_text_log_becomes_json(cli, file):
    queries = [record for record in parsed(enrich(cli, SAMPLES / file)) if not record["is_reply"]]
    assert [record["query"].rstrip(".") for record in queries] == NAMES
    assert [record["client"] for record in queries] == CLIENTS
    assert [record["dga"]["domain"] for record in queries] == ["example.com", "example.net", "example.org"]


def test_a_list_and_a_feed_become_json(cli):
    records = parsed(enrich(cli, input=b"not a name\nx.dga\nwikipedia.org\n"))
    assert [record["query"] for record in records] == ["not a name", "x.dga", "wikipedia.org"]
    assert records[0]["dga"]["score"] is None
    assert all(record["family"] for record in parsed(enrich(cli, SAMPLES / "misp.json")))


def test_only_dga_and_elastic(cli):
    (record,) = parsed(enrich(cli, "--only-dga", "--elastic", input=b"wikipedia.org\nxjkqwzrtplmvbn.com\n"))
    assert record["ml_is_dga"] == {"malicious_prediction": 1, "malicious_probability": record["dga"]["score"]}


def test_a_log_of_replies_hunts_the_same(cli):
    rcodes = ["SERVFAIL", *["NXDOMAIN"] * 9] * 4
    log = "".join(
        f"[{START + row}] unbound[1:0] info: 192.0.2.7 {name}. A IN {rcodes[row]} 0.1 0 40\n"
        for row, name in enumerate(DGA_NAMES)
    ).encode()
    assert hunt(io.BytesIO(enrich(cli, input=log))) == hunt(io.BytesIO(log)) != []


def test_a_database_hunts_the_same(cli, tmp_path):
    path = tmp_path / "log.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE log (query, client, ts, rcode)")
        database.executemany(
            "INSERT INTO log VALUES (?, ?, ?, ?)", zip(*infected_log().values(), strict=True)
        )
    assert hunt(io.BytesIO(enrich(cli, path))) == hunt(path) != []
