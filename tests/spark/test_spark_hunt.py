"""Hunting on two real executor processes, on loopback."""

import io
import pickle
import random
import warnings
from datetime import UTC, datetime

import pytest

pytest.importorskip("pyspark")

import pyarrow as pa
from cluster import MARKS, spark_fixture
from hunt_logs import (
    CLIENT,
    HEADER,
    ORDINARY,
    OTHER,
    RESOLVER,
    START,
    calls,
    findings,
    generated,
    rows,
    word_pairs,
)
from pyspark import RDD
from pyspark.sql import DataFrame, functions
from test_store import busy_day

import dga.hunt
import dga.spark
from dga import Detector, InputError
from dga.errors import DgaWarning
from dga.spark import frames, hunting, partitioned
from dga.spark.messages import Messages

pytestmark, spark = MARKS, spark_fixture

TITLES = HEADER.split()[1:]
WORD_NAMES = word_pairs(80, seed=7)
VISITORS = [f"10.2.0.{number}" for number in range(12)]


def frame_of(spark, lines, partitions=3):
    """Return Zeek records as a frame with the same order."""
    cells = [[None if cell == "-" else cell for cell in line.split()] for line in lines]
    return spark.createDataFrame(
        spark.sparkContext.parallelize(cells, partitions), ", ".join(f"`{title}` string" for title in TITLES)
    )


def outcome_of(hunt, frame, **options):
    """Return the findings, and the text of each of dga's warnings."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        found = hunt(frame, **options)
    return found, [str(each.message) for each in warned if each.category is not FutureWarning]


def hunt_here(frame, **options):
    return dga.hunt.hunt(dga.readers.Reader(frame.toArrow(), details=True, **options))


@pytest.fixture
def collected(monkeypatch):
    """All that reaches the driver, pickled."""
    received, collect = io.BytesIO(), RDD.collect

    def recording(rdd):
        pickle.dump(items := collect(rdd), received)
        return items

    monkeypatch.setattr(RDD, "collect", recording)
    return received


@pytest.mark.parametrize(("seed", "partitions"), [(0, 5), (1, 1)], ids=["honest", "rewritten"])
def test_findings_equal_the_local_ones_and_no_clean_clients_row_reaches_the_driver(
    spark, collected, monkeypatch, seed, partitions
):
    lines = busy_day(seed) + rows(generated(20, seed=9), "10.0.0.11", step=0)
    # Clean clients visit a site that looks like one client's server.
    site = next(name for name in WORD_NAMES[40:] if not dga.score(name).is_dga)
    lines += rows(WORD_NAMES[:40], "10.0.0.12") + calls(site, "10.0.0.12", start=41)
    assert (site,) in [finding.resolved for finding in findings(lines)]
    lines += [line for client in VISITORS for line in calls(site, client)]
    expected = {finding.client: finding for finding in findings(lines)}
    assert (
        expected[OTHER].signals == ("known_server",) and expected[OTHER].outbreak == expected[CLIENT].outbreak
    )
    assert not expected["10.0.0.12"].resolved and RESOLVER not in expected

    monkeypatch.setattr(hunting, "ROWS_PER_PARTITION", 300)
    monkeypatch.setattr(partitioned, "MAX_MERGED_SURVEYS", 3)
    frame = frame_of(spark, random.Random(seed).sample(lines, len(lines)), partitions)
    assert dga.spark.hunt(frame) == list(expected.values())
    received, own = collected.getvalue(), {each.domain for one in expected.values() for each in one.domains}
    assert all(text.encode() in received for text in [*expected, *own])
    hidden = {"10.1.0.", "10.2.0.", "10.0.0.25", *ORDINARY} - own
    assert [text for text in hidden if text.encode() in received] == []


def test_what_reaches_the_driver_does_not_grow_with_the_log(spark, collected):
    """Each look-up has its own client and domain, and a resolver forwards it."""
    sizes = []
    for count in 1000, 20_000:
        frame = spark.range(count, numPartitions=2).selectExpr(
            f"{START} + id div 2 as ts",
            f"if(id % 2 = 0, concat('pc', id), '{RESOLVER}') as client",
            f"if(id % 2 = 0, '{RESOLVER}', '192.0.2.1') as server",
            "53 as dest_port",
            "concat(md5(string(id div 2)), '.com') as query",
            "'NXDOMAIN' as rcode",
        )
        start = collected.tell()
        assert dga.spark.hunt(frame) == []
        sizes.append(collected.tell() - start)
    assert sizes[1] < sizes[0] + 50 < 10_000


def test_options_nested_columns_and_times_in_another_zone(spark, tiny_model, tiny_corpus):
    allowed, *names = tiny_corpus.fresh_dga["hexer"][:40]
    records = [
        (
            datetime.fromtimestamp(START + step * at + 0.25, UTC),
            {"who": client},
            (name, 3, ["alias"]),
            b"\xff",
        )
        for client, step in [(CLIENT, 1), (OTHER, 1), ("10.0.0.7", 4000)]
        for at, name in enumerate([allowed, *names])
    ]
    lookup = "struct<asked: string, code: int, ips: array<string>>"
    schema = f"at timestamp, tags map<string, string>, d {lookup}, raw binary"
    frame = spark.createDataFrame(records, schema)
    details = {"time": "at", "client": "tags.who", "rcode": "d.code", "answers": "d.ips"}
    columns = {"field": "d.asked", "detail_fields": details}
    settings = {"detector": Detector(tiny_model, 0.05, [allowed]), "window": "1h", "allow_clients": OTHER}
    expected = dga.hunt.hunt(dga.readers.Reader(frame.toArrow(), details=True, **columns), **settings)
    spark.conf.set("spark.sql.session.timeZone", "GMT+05:30")
    try:
        (finding,) = dga.spark.hunt(frame, **columns, **settings)
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
    assert [finding] == expected
    assert (finding.client, finding.first_seen) == (CLIENT, datetime.fromtimestamp(START + 1.25, UTC))

    options = frames.ReadOptions(**columns)
    recognition = frames.recognise(frame, options, Messages(spark.sparkContext))
    assert sorted(frames.for_reading(frame, options, recognition).columns) == sorted(
        ["d.asked", *details.values()]
    )


def test_partitions_are_read_as_one_table(spark):
    """Alone, the third has no names, the fourth is ambiguous, and the fifth has its day first."""
    names = generated(30)
    parts = [
        [],
        [("12/31/2025 10:00:00", CLIENT, "dns1", name, "NXDOMAIN") for name in names[:20]],
        [("12/31/2025 10:00:01", CLIENT, "dns1", None, None)],
        [("12/31/2025 10:00:02", CLIENT, "dns1.example.com", names[20], None)],
        [("01/02/2026 10:00:00", CLIENT, "dns1", name, "NXDOMAIN") for name in names[21:]],
    ]
    records = spark.sparkContext.parallelize(parts, len(parts)).flatMap(list)
    frame = spark.createDataFrame(
        records, "time string, client string, host string, name string, rcode string"
    )
    (finding,), warned = outcome_of(dga.spark.hunt, frame)
    assert ([finding], warned) == outcome_of(hunt_here, frame)
    assert (finding.names, finding.last_seen) == (30, datetime(2026, 1, 2, 10, tzinfo=UTC))


def test_a_frame_with_no_clients_or_usable_times_keeps_its_order_and_warns_once(spark):
    names = generated(30)
    records = spark.sparkContext.parallelize([(f"soon {name}", name) for name in names], 3)
    frame = spark.createDataFrame(records, "time string, x string")
    (finding,), warned = outcome_of(dga.spark.hunt, frame, field=2)
    expected, warned_here = outcome_of(hunt_here, frame, field=2)
    assert [finding] == expected and [domain.domain for domain in finding.domains] == names
    assert len(warned) == len(warned_here) and warned[1:] == warned_here[1:]
    assert "cannot be read" in warned[0] and "no clients" in warned[1]


def test_replies_in_other_partitions_repeat_their_queries(spark):
    """Suricata's events, all replies first. Some look-ups have no client."""
    *failures, server = generated(31)
    replies, queries, lookups = [], [], [(name, CLIENT) for name in [*failures, server]]
    for at, (name, client) in enumerate(lookups + [(name, None) for name in generated(20, seed=1)]):
        rcode, answers = ("NOERROR", [("192.0.2.9",)]) if name == server else ("NXDOMAIN", None)
        queries.append((START + at + 0.1, "dns", client, 4000, RESOLVER, 53, ("query", name, None, None)))
        replies.append(
            (START + at + 0.2, "dns", RESOLVER, 53, client, 4000, ("answer", name, rcode, answers))
        )
    schema = (
        "timestamp double, event_type string, src_ip string, src_port int, dest_ip string, dest_port int, "
        "dns struct<type: string, rrname: string, rcode: string, answers: array<struct<rdata: string>>>"
    )
    frame = spark.createDataFrame(spark.sparkContext.parallelize(replies + queries, 2), schema)
    (finding,), warned = outcome_of(dga.spark.hunt, frame)
    assert ([finding], warned) == outcome_of(hunt_here, frame.orderBy("timestamp"))
    assert (finding.client, finding.lookups, finding.resolved) == (CLIENT, 31, (server,))
    assert "no client were not judged: 20 of 51" in warned[0]


def test_a_flood_is_cut_with_one_warning(spark):
    frame = spark.range(160_000, numPartitions=2).selectExpr(
        f"{START} + id as ts", "'proxy' as client", "concat(md5(string(id)), '.com') as query", "0 as rcode"
    )
    with pytest.warns(DgaWarning, match="proxy has too many little-known names") as warned:
        assert dga.spark.hunt(frame) == []
    assert sum(each.category is DgaWarning for each in warned) == 1


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("id", {}, "no domain column among 'id': name one with `field`"),
        ("'a.com' as query", {"detail_fields": {"client": "who"}}, r"'who'.*`detail_fields\['client'\]`"),
        ("string(null) as query", {}, "no names in this .* no name: 30"),
        ("'10.0.0.1' as query", {}, "30 of 30 look-ups are of addresses or invalid names: check `field`"),
    ],
)
def test_wrong_columns_are_an_input_error(spark, column, options, message):
    with pytest.raises(InputError, match=message):
        dga.spark.hunt(spark.range(30, numPartitions=2).selectExpr(column), **options)
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_an_empty_frame_has_no_findings(spark):
    assert dga.spark.hunt(spark.range(5).select(functions.lit("a.com").alias("query")).where("id > 9")) == []


def test_only_a_whole_frame_of_a_classic_session_is_taken(spark):
    with pytest.raises(TypeError, match=r"not Table: see dga\.hunt\.hunt"):
        dga.spark.hunt(pa.table({"query": ["a.com"]}))
    with pytest.raises(InputError, match="Spark Connect"):
        dga.spark.hunt(object.__new__(type("Remote", (DataFrame,), {})))
    with pytest.raises(InputError, match="is a stream"):
        dga.spark.hunt(spark.readStream.format("rate").load())
