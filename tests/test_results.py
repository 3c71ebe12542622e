"""Results convert to Arrow, pandas and Polars, with nulls for missing values."""

import sys
from dataclasses import asdict

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dga
from dga.errors import MissingExtraError

NAMES = ["wikipedia.org", "xjkqwzrtplmvbn.com", "bücher.de", "printer.local", "not a name", None]


@pytest.fixture(scope="module")
def results():
    return dga.Detector().score_many(NAMES)


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -2), slice(3, 5), slice(0)])
def test_a_table_holds_each_result(results, rows):
    table = results[rows].to_arrow()
    table.validate(full=True)
    assert table.to_pylist() == list(map(asdict, results[rows]))
    assert table.schema == results.to_arrow().schema
    assert pa.table(results[rows]) == table


def test_a_missing_score_passes_no_filter(results):
    for frame in results.to_polars(), pl.DataFrame(results):
        assert frame.filter(pl.col("score") > 0.9)["name"].to_list() == [NAMES[1]]
        assert frame["score"].null_count() == 3
    for frame in results.to_pandas(), pd.DataFrame(results):
        assert frame[frame["score"] > 0.9]["name"].tolist() == [NAMES[1]]
        assert frame["score"].isna().sum() == 3


def test_invalid_bytes_are_escaped():
    table = dga.Detector().score_many([b"caf\xe9.com", "bücher.de"]).to_arrow()
    assert table["name"].to_pylist() == ["caf\\xe9.com", "bücher.de"]


def test_without_pyarrow_the_extra_is_named(results, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(MissingExtraError, match="parquet"):
        results.to_polars()
