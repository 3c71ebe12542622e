"""Parquet files and tables in memory give what the same look-ups give as text."""

import gzip
import io
import json
import random
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal
from ipaddress import ip_address

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_readers import CLIENTS, NAMES, START, Drip, column, reading

from dga.datasets.examples import Role
from dga.datasets.options import LoadOptions
from dga.datasets.reading import read_source
from dga.errors import InputError, MissingExtraError
from dga.hunt import hunt
from dga.readers import Outcome, Reader
from dga.readers.columnar import frames
from dga.readers.detect import records
from dga.readers.formats import ALL

TIMES = [START + 0.25, START + 1, START + 2]
LOG = {"query": NAMES, "client": CLIENTS, "ts": TIMES, "rcode": [0, 3, None]}
OUTCOMES = [Outcome.RESOLVED, Outcome.NXDOMAIN, Outcome.UNKNOWN]


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


def details(source, **options):
    batches = list(Reader(source, details=True, **options))
    fields = "names", "clients", "servers", "times", "outcomes", "query_types", "answers"
    return {field: column(batches, field) for field in fields}


def assert_is_the_log(source):
    found = details(source)
    assert (found["names"], found["clients"], found["outcomes"]) == (NAMES, CLIENTS, OUTCOMES)
    assert found["times"] == pytest.approx(TIMES, abs=1e-6, rel=0)


def infected_log():
    draw = random.Random(1)
    names = ["".join(draw.choices("bcdfghjklmnpqrstvwxz", k=16)) + ".com" for _ in range(40)]
    return {
        "query": names,
        "client": ["192.0.2.7"] * 40,
        "ts": [START + row for row in range(40)],
        "rcode": [3] * 40,
    }


HOLDERS = {
    "parquet": lambda table: io.BytesIO(parquet(table)),
    "arrow": lambda table: table,
    "batch": lambda table: table.combine_chunks().to_batches()[0],
    "stream": lambda table: table.to_reader(2),
    "pandas": lambda table: table.to_pandas(),
    "pandas arrow types": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "lazy": lambda table: pl.DataFrame(table).lazy(),
}


@pytest.fixture(params=HOLDERS)
def holder(request):
    return lambda columns: HOLDERS[request.param](pa.table(columns))


def test_a_table_gives_its_details(holder):
    assert_is_the_log(holder({"other": [[1], [], None], "read": [1, 2, 3], "name": ["a", "b", "c"], **LOG}))


def test_hunt_finds_what_it_finds_in_csv(holder):
    findings = hunt(io.BytesIO(pd.DataFrame(infected_log()).to_csv(index=False).encode()))
    assert len(findings) == 1
    assert hunt(holder(infected_log())) == findings


@pytest.mark.parametrize("kind", [pa.large_string(), pa.string_view(), pa.binary(), pa.binary_view(), None])
def test_any_type_of_text(holder, kind):
    names = pa.array([None, *NAMES], kind)
    reader = Reader(holder({"query": names if kind else names.dictionary_encode()}))
    assert (column(reader), reader.passed_over) == (NAMES, {"records with no name": 1})


def test_invalid_bytes_are_kept(holder):
    assert column(Reader(holder({"query": [b"caf\xe9.com"]}))) == ["caf\udce9.com"]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("first", [START, 5, 4 * 10**9])
def test_a_timestamp_of_any_unit_and_zone(holder, unit, zone, first):
    times = pa.array([first, None, START], pa.timestamp("s", zone)).cast(pa.timestamp(unit, zone))
    found = details(holder({"query": NAMES, "time": times}))["times"]
    np.testing.assert_allclose(found, [first, np.nan, START], atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (date(2024, 5, 1), START - 36000),
        (START * 1000, START),
        (START * 1000.0, START),
        (Decimal(START) + Decimal("0.5"), START + 0.5),
        ("2024-05-01T12:00:00+02:00", START),
    ],
)
def test_other_types_of_time(holder, value, seconds):
    assert details(holder({"query": NAMES[:1], "time": [value]}))["times"] == [seconds]


def test_codes_and_ports_may_be_floats_and_nan_is_missing(holder):
    numbers = {"rcode": [0.0, 3.0, np.nan], "qtype": [1.0, 28.0, np.nan], "dest_port": [53.0, 53.0, np.nan]}
    found = details(holder({"query": NAMES, "dest_ip": ["192.0.2.53"] * 3, **numbers}))
    assert (found["outcomes"], found["query_types"]) == (OUTCOMES, [1, 28, 0])
    assert found["servers"] == ["192.0.2.53", "192.0.2.53", ""]


def test_nested_columns_read_as_json_does(holder):
    draw = random.Random(2)

    def some(make):
        return draw.choice([None, [draw.choice([None, make(), make()]) for _ in range(draw.randrange(4))]])

    def address():
        return f"192.0.2.{draw.randrange(9)}"

    rows = [
        {
            "dns": draw.choice(
                [None, *[{"id": row, "question": some(lambda: {"name": draw.choice(NAMES)})}] * 4]
            ),
            "source": draw.choice([None, {"port": 1, "ip": address()}]),
            "answers": some(lambda: {"ttl": 5, "rdata": some(address)}),
        }
        for row in range(300)
    ]
    fields = {
        "field": "dns.question.name",
        "detail_fields": {"client": "source.ip", "answers": "answers.rdata"},
    }
    expected = details(io.BytesIO(json.dumps(rows).encode()), **fields)
    table = pa.Table.from_pylist([rows[0], *rows])[1:]
    found = details(HOLDERS["arrow"](table), **fields), details(holder(table), **fields)
    assert any("," in answers for answers in expected["answers"])
    for key in "names", "clients", "answers":
        assert found[0][key] == found[1][key] == expected[key]


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_the_keys_of_a_map_are_titles(kind):
    maps = [[("port", "1"), ("ip", CLIENTS[0])], None, [("ip", CLIENTS[2])]]
    table = pa.table({"source": pa.array(maps, pa.map_(pa.string(), pa.string())), "query": NAMES})
    assert details(HOLDERS[kind](table))["clients"] == [CLIENTS[0], "", CLIENTS[2]]


def test_the_recognised_format_applies(holder, monkeypatch):
    def use(name):
        format = next(format for format in ALL if format.name == name)
        monkeypatch.setattr(records, "columns_format", lambda *_: format)

    use("adguard")
    reader = Reader(holder({"QH": NAMES[:1], "Result": [{"IsFiltered": True}]}), details=True)
    assert (column(reader, "outcomes"), reader.format.name, reader.format.kind) == (
        [Outcome.OTHER],
        "adguard",
        "log",
    )
    use("zeek")
    found = details(holder({"query": ["-", NAMES[0]], "rcode": [0, 0], "answers": ["-", "-"]}))
    assert (found["names"], found["outcomes"]) == (NAMES[:1], [Outcome.OTHER])


def test_a_table_with_no_names_is_refused(holder):
    with pytest.raises(InputError, match=r"no domain column among 'a', 'b\.c'"):
        list(Reader(holder({"a": [1], "b": [{"c": "x"}]})))
    with pytest.raises(InputError, match="records with no name: 2"):
        list(Reader(holder({"query": [None, None]})))
    with pytest.raises(InputError, match="no column 'who'"):
        details(holder(LOG), detail_fields={"client": "who"})


@pytest.mark.parametrize("kind", [kind for kind in HOLDERS if kind != "batch"])
def test_a_table_with_no_rows_is_empty(kind):
    assert list(Reader(HOLDERS[kind](pa.table(LOG)[:0]), details=True)) == []


def test_a_long_table_comes_in_blocks(holder):
    names = [f"n{row}.com" for row in range(40_000)]
    batches = list(Reader(holder({"query": names})))
    assert column(batches) == names
    assert len(batches) > 2


@pytest.mark.parametrize("name", [None, "when", "query"])
def test_a_datetime_index_is_the_time(name):
    index = pd.to_datetime(TIMES, unit="s", utc=True).tz_convert("Asia/Tokyo").rename(name)
    frame = pd.DataFrame({**LOG, "date": date(2024, 5, 1)}, index).drop(columns="ts")
    assert_is_the_log(frame)
    assert_is_the_log(frame.set_index("client", append=True))
    assert_is_the_log(io.BytesIO(frame.to_parquet()))


@pytest.mark.parametrize("block_rows", [1, 100])
def test_python_objects_are_read_as_text(monkeypatch, block_rows):
    monkeypatch.setattr(frames, "BLOCK_ROWS", block_rows)
    columns = {
        "query": [NAMES[0], NAMES[1].encode(), [NAMES[2]]],
        "source": [{"ip": ip_address(client)} for client in CLIENTS],
        "time": [datetime.fromtimestamp(TIMES[0], UTC), TIMES[1], "2024-05-01 10:00:02"],
        "rcode": [0, "NXDOMAIN", None],
        "answers": [[ip_address("192.0.2.9"), "192.0.2.8"], np.nan, None],
        "odd": [2**80, object(), "\ud800"],
    }
    for frame in pd.DataFrame(columns), pl.DataFrame(columns, dict.fromkeys(columns, pl.Object)):
        assert_is_the_log(frame)
        assert details(frame)["answers"] == ["192.0.2.9,192.0.2.8", "", ""]


@pytest.mark.parametrize(
    "times",
    [[datetime.fromtimestamp(START, UTC), START], [date(2024, 5, 1), datetime.fromtimestamp(START, UTC)]],
)
def test_mixed_times_are_not_coerced(times):
    assert (
        details(pd.DataFrame({"query": NAMES[:2], "time": pd.Series(times, dtype=object)}))["times"][1]
        == START
    )


def test_a_string_among_lists_stays_whole():
    assert column(Reader(pd.DataFrame({"query": [NAMES[:2], NAMES[2]]}))) == NAMES


def test_any_column_labels_and_categories():
    frame = pd.DataFrame(LOG).astype("category")
    assert_is_the_log(
        frame.set_axis(
            pd.MultiIndex.from_tuples([("query", ""), ("source", "ip"), ("ts", ""), ("rcode", "")]), axis=1
        )
    )
    assert_is_the_log(pd.concat([frame, frame, pd.Series([1j, 2j, 3j], name=7)], axis=1))
    assert_is_the_log(
        pl.DataFrame(LOG).cast({"query": pl.Categorical, "client": pl.Enum(CLIENTS[:2]), "rcode": pl.Int128})
    )


@pytest.mark.parametrize("names", [pd.Series(NAMES), pl.Series(NAMES), pa.chunked_array([NAMES]), NAMES])
def test_one_column_is_no_table(names):
    with pytest.raises(TypeError, match="a table"):
        list(Reader(names))


def test_parquet_from_a_pipe_or_an_archive():
    data, archive = parquet(LOG), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("a.parquet", data)
    assert_is_the_log(Drip(data[at : at + 7] for at in range(0, len(data), 7)))
    assert_is_the_log(io.BytesIO(gzip.compress(data)))
    assert_is_the_log(io.BytesIO(archive.getvalue()))


def test_a_plain_file_is_read_in_place_and_only_in_part(tmp_path, monkeypatch):
    class Counting(io.FileIO):
        total = 0

        def read(self, size):
            data = super().read(size)
            self.total += len(data)
            return data

    draw, path = random.Random(3), tmp_path / "wide.parquet"
    rows = [{"dns": {"payload": draw.randbytes(400), "name": NAMES[0]}} for _ in range(50_000)]
    pq.write_table(pa.Table.from_pylist(rows), path)
    monkeypatch.delattr(tempfile, "TemporaryFile")
    with Counting(path) as file:
        assert (
            len(column(Reader(file, field="dns.name")))
            == len(column(Reader(path, field="dns.name")))
            == 50_000
        )
        assert file.total < path.stat().st_size / 4


def test_damaged_parquet_is_an_input_error():
    data, draw = (
        parquet({**LOG, "answers": [["192.0.2.1"], [], None]}, write_page_checksum=True),
        random.Random(4),
    )
    for size in range(5, len(data), 37):
        with pytest.raises(InputError, match="truncated or corrupt"):
            list(reading(data[:size]))
    for _ in range(300):
        damaged = bytearray(data)
        damaged[draw.randrange(5, len(data))] ^= 1 << draw.randrange(8)
        try:
            assert len(column(reading(bytes(damaged)))) == 3
        except InputError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("rows", [(1, 1), (3, 1), (1, 3), (1, 3000)])
def test_joined_parquet_files_are_refused(rows):
    first, second = (parquet({"query": [f"n{row}.com" for row in range(count)]}) for count in rows)
    with pytest.raises(InputError, match=r"joined together|corrupt"):
        list(reading(first + second))


def test_without_pyarrow_the_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "log").write_bytes(parquet(LOG))
    script = "import sys; sys.modules['pyarrow'] = None; from dga.cli import main; main()"
    command = [sys.executable, "-c", script, "score", tmp_path / "log", "-"]
    done = subprocess.run(command, input="a.com\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[0], done.stderr.count("\n")) == (2, "a.com", 1)
    assert ".[parquet]" in done.stderr
    frame = pl.DataFrame(LOG)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(MissingExtraError, match="parquet"):
        hunt(frame)


def test_a_feed_in_parquet_gives_its_families():
    reader = reading(parquet({"domain": NAMES, "family": ["a", None, "b"]}))
    assert (column(reader, "families"), reader.format.name, reader.format.kind) == (
        ["a", "", "b"],
        "parquet",
        "table",
    )


def test_parquet_feeds_train_as_csv_does(tiny_corpus, parser, tmp_path):
    path = tmp_path / "dga.parquet"
    pd.read_csv(tiny_corpus.dga).to_parquet(path)
    found, expected = (read_source(file, Role.DGA, parser, LoadOptions()) for file in (path, tiny_corpus.dga))
    assert (found.groups, len(found.examples)) == (expected.groups, len(expected.examples))
