"""Enriching Parquet gives one Parquet file, with the inputs' columns and the results."""

import io
import os
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_columnar import parquet
from test_enrich import TITLES, score_many
from test_readers import NAMES, reading

from dga.errors import InputError
from dga.writers import parquet as parquet_writer
from dga.writers.enrich import Enricher

TABLE = pa.table(
    {
        "query": pa.array([*NAMES[:2], "wpad", None]).dictionary_encode(),
        "at": pa.array([1, 2, 3, None], pa.timestamp("ns", "Asia/Tokyo")),
        "cost": [Decimal("1.5"), None, None, None],
        "nested": [{"a": [1, None]}, None, {"a": []}, None],
        "view": pa.array(["a", "b", None, "c"], pa.string_view()),
    },
    metadata={"owner": "soc"},
)


def enrich(*inputs, **options):
    return pq.ParquetFile(io.BytesIO(enriched_bytes(*inputs, **options)))


def enriched_bytes(*inputs, **options):
    enricher = Enricher(**options)
    batches = (batch for data in inputs for batch in reading(data, records=True))
    parts = [
        enricher.encode(batch.records, enricher.render(batch.records, score_many(batch.names)))
        for batch in batches
    ]
    return b"".join(parts) + enricher.finish()


def test_the_columns_are_kept_and_results_added():
    table, original = enrich(parquet(TABLE)).read(), pq.read_table(io.BytesIO(parquet(TABLE)))
    assert table.column_names == [*TABLE.column_names, *TITLES.split(",")]
    assert table.select(TABLE.column_names).equals(original, check_metadata=True)
    assert table["dga_score"].to_pylist() == [0.25, 0.987654, None, None]
    assert table["dga_domain"].to_pylist() == ["example.com", "example.net", None, None]
    assert table["dga_verdict"].to_pylist() == ["benign", "dga", "skipped", None]


@pytest.mark.parametrize("columns", [["query"], TABLE.column_names])
def test_only_dga_and_several_inputs(columns, monkeypatch):
    monkeypatch.setattr(parquet_writer, "ROW_GROUP_ROWS", 2)
    table = TABLE.select(columns)
    file = enrich(*map(parquet, [table, table[:1], table[:0], table, table]), only_dga=True)
    assert file.read()["query"].to_pylist() == [NAMES[1]] * 3
    assert file.num_row_groups == 2


def test_no_rows_still_give_a_file():
    for file in enrich(parquet(TABLE[:0])), enrich(parquet(TABLE[:1]), only_dga=True):
        assert (file.metadata.num_rows, file.schema_arrow.names[-1]) == (0, "dga_reason")


def test_elastic_columns():
    table = enrich(parquet(TABLE), elastic=True).read()
    assert table["ml_is_dga.malicious_prediction"].to_pylist() == [0, 1, None, None]
    assert table["ml_is_dga.malicious_probability"] == table["dga_score"]


def test_a_row_takes_its_most_suspicious_name():
    table = enrich(parquet({"query": [NAMES, [], NAMES[:1]]})).read()
    assert table["dga_verdict"].to_pylist() == ["dga", None, "benign"]


def test_a_file_from_spark_stays_readable_there():
    key = b"org.apache.spark.sql.parquet.row.metadata"
    table = pa.table({"query": NAMES[:1], "until": [datetime(9999, 12, 31)]}, metadata={key: "{}"})
    data = enriched_bytes(parquet(table, use_deprecated_int96_timestamps=True))
    file = pq.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us")
    assert key not in file.metadata.metadata
    assert file.schema.column(1).physical_type == "INT96"
    assert file.read()["until"].to_pylist() == table["until"].to_pylist()


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([parquet({"query": NAMES, "DGA_score": [1, 2, 3]})], "already has"),
        (
            [parquet({"query": NAMES, "n": [1, 2, 3]}), parquet({"query": NAMES, "n": NAMES})],
            "columns differ",
        ),
        ([parquet({"query": NAMES}), b"query,n\na.com,1\n"], "columns differ"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(inputs, message):
    with pytest.raises(InputError, match=message):
        enrich(*inputs)


def test_the_file_is_whole_after_a_bad_input(cli, tmp_path):
    (tmp_path / "good").write_bytes(parquet(TABLE))
    (tmp_path / "bad").write_bytes(parquet(TABLE)[:-9])
    done = cli("score", "--enrich", tmp_path / "good", tmp_path / "bad", "-", input=parquet(TABLE))
    assert (done.returncode, len(pq.read_table(io.BytesIO(done.stdout)))) == (2, 8)


@pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")
def test_a_terminal_is_refused(cli):
    controller, terminal = os.openpty()
    done = cli("score", "--enrich", input=parquet(TABLE), stdout=terminal)
    os.close(controller)
    os.close(terminal)
    assert (done.returncode, b"redirect the output" in done.stderr) == (2, True)
