"""Scoring and training on two real executor processes, on loopback."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("pyspark")

from cluster import MARKS, spark_fixture

import dga.spark
from dga import Detector, InputError
from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets import LoadOptions, Role, read_source, shard_by_label
from dga.model import read_model
from dga.model.file import checksum
from dga.spark import loading, session
from dga.spark.shards import SparkShards
from dga.training import pipeline, tuning
from dga.training.features.lexicon import build_lexicon
from dga.training.shards import LocalShards

pytestmark, spark = MARKS, spark_fixture

SETTINGS = {"trees": 8}
ODD_NAMES = [
    None,
    "",
    "a b.com",
    "10.0.0.1",
    "printer.local",
    "bücher.de",
    "hxxp://a[.]com",
    "x" * 300,
    "a\0.com",
]


@pytest.fixture(scope="module")
def folder(tiny_corpus, tmp_path_factory):
    """Benign names in overlapping part files, one of which also has a DGA name."""
    folder = tmp_path_factory.mktemp("spark")
    names = tiny_corpus.benign.read_text().split()
    disputed = tiny_corpus.dga.read_text().split()[1].partition(",")[0]
    (folder / "benign").mkdir()
    for number, part in enumerate([names[:4000] + names[:50], [*names[3000:6000], disputed], []]):
        (folder / "benign" / f"part-{number}").write_text("".join(f"{name}\n" for name in part))
    (folder / "more.txt").write_text("\n".join(names[5900:7000]))
    (folder / "established.txt").write_text("wikipedia.org\n")
    return folder


@pytest.fixture(scope="module")
def lexicon(folder):
    return build_lexicon([], [folder / "established.txt"])


@pytest.fixture(scope="module")
def inputs(tiny_corpus, folder, lexicon):
    sources = [(tiny_corpus.dga, Role.DGA), (folder / "benign", Role.BENIGN)]
    given = [read_source(folder / "more.txt", Role.BENIGN, lexicon.parser, LoadOptions())]
    return sources, lexicon, LoadOptions(), given


@pytest.fixture(scope="module")
def prepared_here(inputs, lexicon):
    """The same four shards, with no Spark."""
    dataset = pipeline.load(*inputs)
    shards = LocalShards(part for _, part in shard_by_label(dataset.shards.parts[0], 4))
    return pipeline.prepare(replace(dataset, shards=shards), lexicon)


@pytest.fixture(scope="module")
def prepared(spark, inputs, lexicon):
    return pipeline.prepare(loading.load(spark.sparkContext, *inputs), lexicon)


def file_bytes(model, folder):
    model.save(folder / "model.dga")
    return (folder / "model.dga").read_bytes()


def ancestors(pid):
    while pid > 1:
        pid = int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(pid)]))
        yield pid


def test_a_local_driver_stays_on_loopback(spark):
    assert spark.sparkContext.uiWebUrl is None
    assert spark.conf.get("spark.driver.bindAddress") == "127.0.0.1"


def test_scores_equal_the_local_ones(spark, tiny_model, tiny_corpus):
    allowed, *flagged = tiny_corpus.fresh_dga["hexer"]
    names = [*ODD_NAMES, allowed, *flagged, *tiny_corpus.fresh_benign, "wikipedia.org"]
    frame = spark.createDataFrame(list(enumerate(names)), "row int, query string")
    scored = dga.spark.score(frame, "query", tiny_model, 0.05, [allowed])
    expected = Detector(tiny_model, 0.05, [allowed]).score_many(names)
    assert scored.columns == ["row", "query", "score", "verdict", "family"]
    assert sorted(map(tuple, scored.collect())) == [
        (row, names[row], result.score, result.verdict, result.family) for row, result in enumerate(expected)
    ]
    assert set(expected.verdicts) == {"dga", "benign", "skipped", "invalid"}


def test_nested_columns_bad_bytes_and_no_rows(spark, tiny_model):
    frame = spark.createDataFrame([((b"\xff.com",),), ((b"wikipedia.org",),)], "dns struct<query: binary>")
    scored = dga.spark.score(frame, "dns.query", tiny_model)
    assert [row.verdict for row in scored.collect()] == ["invalid", "benign"]
    assert dga.spark.score(frame.where("false"), frame.dns.query, tiny_model).collect() == []


def test_a_name_is_scored_once_for_all_three_columns(spark, tiny_model):
    scored = dga.spark.score(spark.createDataFrame([("a.com",)], "query string"), "query", tiny_model)
    assert scored._jdf.queryExecution().executedPlan().toString().count("score_batches(") == 1


def test_existing_columns_are_never_replaced(spark, tiny_model):
    frame = spark.createDataFrame([("a.com", 7)], "query string, Score int")
    with pytest.raises(InputError, match=r"already has score.*prefix"):
        dga.spark.score(frame, "query", tiny_model)
    scored = dga.spark.score(frame, "query", tiny_model, prefix="dga_")
    assert scored.columns == ["query", "Score", "dga_score", "dga_verdict", "dga_family"]
    with pytest.raises(InputError, match="strings, not of int"):
        dga.spark.score(frame, "Score", tiny_model, prefix="dga_")


def test_many_shards_add_up(spark):
    shards = SparkShards(spark.sparkContext.parallelize(range(11), 11))
    assert shards.map(lambda number, part: number * part).sum(int) == sum(n * n for n in range(11))


@pytest.mark.parametrize("count", [10, 300_000])
def test_the_number_of_distinct_names_is_estimated(count):
    keys = fingerprints(StringArray.of(f"{number}.com" for number in range(count)))
    summaries = [loading.Summary(None, loading.lowest([part])) for part in (keys, keys[::2])]
    assert loading.distinct_names(summaries) == pytest.approx(count, rel=0.2)


def test_a_bad_file_is_reported_as_it_is_locally(spark, lexicon, tmp_path):
    (tmp_path / "cut.gz").write_bytes(b"\x1f\x8b\x08\0\0\0")
    with pytest.raises(InputError, match=r"^\S+cut.gz: the gzip data is truncated$"):
        loading.load(spark.sparkContext, [(tmp_path / "cut.gz", Role.DGA)], lexicon, LoadOptions())
    with pytest.raises(FileNotFoundError):
        loading.load(spark.sparkContext, [(tmp_path / "absent", Role.DGA)], lexicon, LoadOptions())
    with pytest.raises(InputError, match="only files"):
        loading.load(spark.sparkContext, [("-", Role.DGA)], lexicon, LoadOptions())


def test_the_cluster_trains_the_model_that_one_process_would(prepared, prepared_here, tmp_path):
    model = pipeline.fit(prepared.with_trees(**SETTINGS))
    assert model.manifest.shards == 4
    assert set(model.manifest.dropped) == {"repeat", "listed as both DGA and benign"}
    assert file_bytes(model, tmp_path) == file_bytes(
        pipeline.fit(prepared_here.with_trees(**SETTINGS)), tmp_path
    )
    assert read_model(tmp_path / "model.dga").manifest.config["forest"].items() >= SETTINGS.items()


def test_tuning_on_the_cluster_equals_tuning_here(prepared, prepared_here):
    trials = [SETTINGS, {"trees": 4, "depth": 3}, {"trees": 2}]
    there, here = (tuning.tune(each, trials, 0.1, 2, at_once=3) for each in (prepared, prepared_here))
    assert (checksum(there.arrays), there.manifest) == (checksum(here.arrays), here.manifest)


def test_killing_an_executor_changes_nothing(spark, inputs, lexicon, prepared_here, tmp_path):
    dataset = loading.load(spark.sparkContext, *inputs)
    killed = []

    def executors():
        """Of the shards. A Python worker's parent is PySpark's daemon, whose parent is the executor."""
        return {next(ancestors(daemon)) for daemon in dataset.shards.collect(lambda *_: os.getppid())}

    def kill_one(stage, _):
        if stage == "Computing features":
            executor = min(executors())
            assert os.getpid() in ancestors(executor)
            os.kill(executor, signal.SIGKILL)
            killed.append(executor)

    model = pipeline.fit(pipeline.prepare(dataset, lexicon, progress=kill_one).with_trees(**SETTINGS))
    assert killed
    assert killed[0] not in executors()
    assert file_bytes(model, tmp_path) == file_bytes(
        pipeline.fit(prepared_here.with_trees(**SETTINGS)), tmp_path
    )


@pytest.fixture
def train_options(tiny_corpus, folder, tmp_path):
    files = (
        "--dga",
        tiny_corpus.dga,
        "--benign",
        folder / "benign",
        "--established",
        folder / "established.txt",
    )
    return ["train", *files, "-o", tmp_path / "model.dga"]


def test_spark_submit(train_options, tmp_path):
    (tmp_path / "run_dga.py").write_text("from dga.cli import main; main()")
    submit = Path(sys.modules["pyspark"].__file__).with_name("bin") / "spark-submit"
    options = "--master", "local[2]", "--conf", "spark.ui.enabled=false"
    done = subprocess.run(
        [submit, *options, tmp_path / "run_dga.py", *train_options, "--spark", "local[2]", "--shards", "2"],
        env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert read_model(tmp_path / "model.dga").manifest.shards == 2


@pytest.mark.parametrize(
    ("options", "environment", "message"),
    [
        ("--spark local[2]", {"JAVA_HOME": "/absent"}, "needs Java 17"),
        ("--spark nonsense", {}, "Spark failed: Master must"),
        ("--spark local[2] --input-format zeek", {}, "dga.csv"),
    ],
)
def test_trouble_is_one_line(cli, train_options, tmp_path, options, environment, message):
    done = cli(*train_options, *options.split(), env={"TMPDIR": str(tmp_path), **environment})
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    assert message in done.stderr


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['pyspark'] = None; import dga.spark"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[spark]"' in done.stderr


def test_an_executors_own_error_is_picked_out():
    report = (
        "An error occurred while calling z:org.apache.spark.api.python.PythonRDD.collectAndServe.\n"
        ": org.apache.spark.SparkException: Job aborted due to stage failure: Task 0 failed 4 times\n"
        "Traceback (most recent call last):\nModuleNotFoundError: No module named 'dga'\n\tat org.apache"
    )
    assert session.cause_of(report) == "on an executor, ModuleNotFoundError: No module named 'dga'"
