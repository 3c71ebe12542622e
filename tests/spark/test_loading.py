"""Logs and threat feeds give the same examples on Spark as in one process."""

import os
from unittest.mock import patch

import pytest

pytest.importorskip("pyspark")

from dga import Detector
from dga.datasets import LoadOptions, Role
from dga.datasets.threats import read_threats
from dga.spark import loading, session
from dga.training import pipeline
from dga.training.features.lexicon import build_lexicon

pytestmark = [
    pytest.mark.skipif(not session.has_java(), reason="Spark needs Java"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]


@pytest.fixture
def context():
    with patch.dict(os.environ), session.spark_session("local[2]") as spark:
        yield spark.sparkContext


def names_in(dataset):
    return {name for part in dataset.shards.collect(lambda _, shard: list(shard.domains)) for name in part}


def test_infected_clients_and_threats_are_left_out(context, tiny_corpus, tmp_path):
    threat, *benign = tiny_corpus.fresh_benign
    parts = [
        [f"bot,{name},NXDOMAIN" for name in tiny_corpus.fresh_dga["jumble"]],
        ["bot,own.com,NOERROR", "pc,typo.com,NXDOMAIN", f"pc,{threat},NOERROR"],
        [f"pc{number},{name},NOERROR" for number, name in enumerate(benign)],
    ]
    (logs := tmp_path / "logs").mkdir()
    for number, rows in enumerate(parts):
        (logs / f"part-{number}").write_text("\n".join(["client,query,rcode", *rows, ""]))
    (tmp_path / "threats.txt").write_text(threat)
    feeds = [read_threats(tmp_path / "threats.txt")]
    sources = [(tiny_corpus.dga, Role.DGA), (logs, Role.BENIGN)]
    inputs = sources, build_lexicon(threats=feeds), LoadOptions(contamination_detector=Detector), feeds

    with pytest.warns(UserWarning, match="clients with findings: bot. See"):
        there = loading.load(context, *inputs)
    with pytest.warns(UserWarning, match="clients with findings: bot. See"):
        here = pipeline.load(*inputs)
    assert (names_in(there), there.inputs, there.dropped) == (names_in(here), here.inputs, here.dropped)
    assert not names_in(there) & {"own.com", "typo.com", threat, *tiny_corpus.fresh_dga["jumble"]}
