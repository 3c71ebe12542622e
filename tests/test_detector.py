"""The library: one answer for a name, whichever way it is asked."""

import dataclasses
import multiprocessing
import pickle
import random
import sqlite3
import string
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dga
from dga import Detector, InputError
from dga._util import dataframes
from dga._util.parallel import ordered_map
from dga.allow import shared_zones
from dga.detector import UnmeasuredRateWarning
from dga.dictionary import common_words
from dga.domains.parser import NameParser
from dga.domains.zones import compile_rules
from dga.errors import DgaWarning

JUMBLE = "xjkqwzrtplmvbn.com"
ODD = ["wikipedia.org", "bücher.de", "printer.local", "a..b", "", "::1", f"hxxp://www.{JUMBLE}/a"]


@pytest.fixture(scope="module")
def detector(tiny_model):
    return Detector(tiny_model)


@pytest.fixture(scope="module")
def names(tiny_corpus):
    generated = [name for family in tiny_corpus.fresh_dga.values() for name in family[:50]]
    return [*generated, *ODD, *tiny_corpus.fresh_benign[:150]]


@pytest.fixture(scope="module")
def expected(detector, names):
    return [detector.score(name) for name in names]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(dataframes, "BLOCK_SIZE", 3)


def test_the_shipped_model_answers_offline_without_scikit_learn_or_typer():
    script = f"""
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
import dga
assert "numpy" not in sys.modules
print(dga.score("{JUMBLE}").verdict, dga.score("wikipedia.org").verdict)
print(*{{"sklearn", "scipy", "typer", "tldextract", "pandas"}} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["dga", "benign"], "")


def test_the_shipped_model_takes_ordinary_foreign_words_for_benign():
    names = [
        "bücherstube.de",
        "погода.рф",
        "中国银行.中国",
        "ελλάδα.gr",
        "こんにちは.jp",
        "zhongguoyinhang.cn",
    ]
    assert Detector(established=False).score_many(names).verdicts == ["benign"] * len(names)


def test_each_verdict_has_its_fields(detector):
    hexer = "9c41e07b5ad2f8630be17d4a.net"
    flagged = detector.score(f"WWW.{hexer}")
    assert flagged == dga.Result(f"WWW.{hexer}", hexer, flagged.score, "dga", "hexer", None)
    assert flagged.is_dga and 0.5 < flagged.score < 1
    assert detector.score("a.lan") == dga.Result("a.lan", None, None, "skipped", None, "special-use name")
    assert detector.score("a..b") == dga.Result("a..b", None, None, "invalid", None, "empty label")
    with pytest.raises(dataclasses.FrozenInstanceError):
        flagged.verdict = "benign"


@pytest.mark.parametrize(
    ("bare", "written"),
    [
        (JUMBLE, f"hxxps://a.b.{JUMBLE.upper().replace('.', '[.]')}:8080/c"),
        ("xn--bcher-kva.de", "Bücher.de."),
    ],
)
def test_spelling_does_not_change_the_result(detector, bare, written):
    assert dataclasses.replace(detector.score(written), name=bare) == detector.score(bare)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("block", [1, 7, 1000])
def test_batches_agree_with_single_names(detector, names, expected, monkeypatch, block, threads):
    monkeypatch.setattr(dataframes, "BLOCK_SIZE", block)
    batched = Detector(detector.model, threads=threads)
    assert list(batched.score_many(iter(names))) == expected
    np.testing.assert_array_equal(batched.features(names), detector.features(names))


def test_labels_of_any_length_score_the_same_in_a_batch(detector):
    draw = random.Random(0)
    labels = (draw.choices("aeinst0-", k=draw.choice([1, 9, 40, 62, 63, 64])) for _ in range(2000))
    names = [f"{''.join(label)}.com" for label in labels]
    assert list(detector.score_many(names)) == list(map(detector.score, names))


def test_columns_and_rows_of_results_agree(detector, names, expected):
    results = detector.score_many(names)
    domains, scores, verdicts, families, reasons = zip(
        *(dataclasses.astuple(r)[1:] for r in expected), strict=True
    )
    np.testing.assert_array_equal(results.scores, np.array(scores, float))
    assert (*results.domains, *results.verdicts) == domains + verdicts
    assert (*results.families, *results.reasons) == families + reasons
    assert results.counts() == {verdict: verdicts.count(verdict) for verdict in verdicts}
    assert [results[row] for row in range(-len(names), len(names))] == expected * 2
    assert list(results[5:200:7]) == expected[5:200:7]
    assert list(results.take(results.is_dga)) == [result for result in expected if result.is_dga]
    assert list(pickle.loads(pickle.dumps(results))) == expected


def test_an_explanation_carries_the_same_result(detector):
    for name in JUMBLE, "gardenwindow.com", *ODD:
        assert detector.explain(name).result == detector.score(name)


def test_sixteen_threads_share_one_detector(detector, names, expected):
    def both_ways(_):
        return list(detector.score_many(names * 10)) + [detector.score(name) for name in names]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(both_ways, range(16))) == [expected * 11] * 16


def test_a_pickle_keeps_the_model_and_every_setting(tiny_model, tmp_path, names):
    copy = tmp_path / "gone.dga"
    copy.write_bytes(tiny_model.read_bytes())
    original = Detector(copy, 0.2, [JUMBLE], established=False, threads=3)
    copy.unlink()
    restored = pickle.loads(pickle.dumps(original))
    assert (list(restored.score_many(names)), restored.threads) == (list(original.score_many(names)), 3)


class SiteDetector(Detector):
    def __init__(self, site):
        super().__init__(allow=[JUMBLE])
        self.site = site


def test_a_pickled_subclass_keeps_its_class_and_attributes():
    restored = pickle.loads(pickle.dumps(SiteDetector("north")))
    assert (type(restored), restored.site, restored.score(JUMBLE).reason) == (
        SiteDetector,
        "north",
        "allowed",
    )


@pytest.mark.parametrize("missing", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT])
def test_a_missing_value_in_a_list_is_invalid(detector, missing):
    assert detector.score_many([JUMBLE, missing]).verdicts == ["dga", "invalid"]
    assert detector.score(missing).verdict == "invalid"


def test_results_cannot_be_pointed_outside_their_names(detector):
    spans = detector.score_many([JUMBLE]).names.spans
    with pytest.raises(ValueError, match="read-only"):
        spans[0] = 1 << 40
    with pytest.raises(ValueError, match="WRITEABLE"):
        spans.flags.writeable = True


def test_the_shipped_model_is_pickled_by_name():
    assert len(pickle.dumps(Detector())) < 1000


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_worker_pools_agree(detector, names, expected, small_blocks, method):
    detector.score_many(names)  # so that threads have run before the fork
    with multiprocessing.get_context(method).Pool(2) as pool:
        batches = pool.map_async(detector.score_many, [names, names]).get(300)
    assert [list(batch) for batch in batches] == [expected, expected]


def test_an_iterable_is_read_on_the_callers_thread(detector, small_blocks):
    with closing(sqlite3.connect(":memory:")) as database:  # its cursors refuse any other thread
        cursor = database.execute("values " + ", ".join(["(?)"] * 20), [JUMBLE] * 20)
        results = Detector(detector.model, threads=2).score_many(name for (name,) in cursor)
    assert results.is_dga.tolist() == [True] * 20


@pytest.mark.parametrize("entry", [JUMBLE, f"*.{JUMBLE}", f".{JUMBLE}", f" {JUMBLE.upper()}. "])
def test_allow_matches_on_label_boundaries(detector, entry):
    names = [JUMBLE, f"a.b.{JUMBLE}", f"q{JUMBLE}", f"{JUMBLE}.qzvkxwjhbfdgpt.com", f"{JUMBLE}.ru"]
    results = Detector(detector.model, allow=[entry]).score_many(names)
    assert results.reasons == ["allowed", "allowed", None, None, None]
    assert results.verdicts[:4] == ["benign", "benign", "dga", "dga"]


def test_allow_takes_hosts_zones_and_unicode(detector):
    allowing = Detector(detector.model, allow=iter([f"cdn.{JUMBLE}", "*.ddns.net", "bücher.de"]))
    names = [f"a.cdn.{JUMBLE}", "qzvkxwjhbfdgpt.ddns.net", "xn--bcher-kva.de", JUMBLE, f"xcdn.{JUMBLE}"]
    assert allowing.score_many(names).reasons == ["allowed"] * 3 + [None] * 2
    assert Detector(detector.model, allow=JUMBLE).allow == (JUMBLE,)
    with pytest.raises(InputError, match=r"cannot allow 'a\.\.b': empty label"):
        Detector(detector.model, allow=["a..b"])


@pytest.mark.parametrize(
    "entry",
    [
        *(
            "com",
            "COM.",
            "Site",
            "co.uk",
            "http://com/",
            "user@com",
            "com # ours",
            "co[.]uk",
            "рф",
            "公司.cn",
        ),
        *("za", "ck", "co.ck", "kawasaki.jp", "x.kawasaki.jp"),  # parents of rules, and wildcard rules
    ],
)
def test_a_bare_public_suffix_cannot_be_allowed(detector, entry):
    with pytest.raises(InputError, match=r"public suffix.*write \*\..*heading"):
        Detector(detector.model, allow=[JUMBLE, entry])


@pytest.mark.filterwarnings("error::dga.errors.DgaWarning")
@pytest.mark.parametrize("zone", ["com", "co.uk", "ddns.net", "github.io"])
@pytest.mark.parametrize("form", ["*.{}", ".{}", " *.{}. # meant"])
def test_a_wildcard_allows_a_whole_zone(detector, zone, form):
    allowing = Detector(detector.model, allow=[form.format(zone.upper())])
    for each in (
        allowing,
        Detector(detector.model, allow=allowing.allow),
        pickle.loads(pickle.dumps(allowing)),
    ):
        assert each.score_many([f"qzvkxwjhbfdgpt.{zone}", "qzvkxwjhbfdgpt.ru"]).reasons == ["allowed", None]


@pytest.mark.parametrize("zone", ["ddns.net", "github.io", "mooo.com", "mycorp"])
def test_a_bare_tenant_zone_is_allowed_with_a_warning(detector, zone):
    with pytest.warns(DgaWarning, match=rf"every tenant of {zone} .*write \*\.{zone}"):
        allowing = Detector(detector.model, allow=[zone])
    assert allowing.score(f"qzvkxwjhbfdgpt.{zone}").reason == "allowed"
    assert allowing.allow == (f"*.{zone}",)


def test_shared_zones_are_suffixes_and_their_parents():
    parser = NameParser(compile_rules(["com", "users.eu.host.com", "*.ck", "!www.ck"], ["local"]))
    shared = {"com", "host.com", "eu.host.com", "users.eu.host.com", "ck", "co.ck", "unknown"}
    owned = [
        "www.host.com",
        "me.users.eu.host.com",
        "0-0.com",
        "www.ck",
        "a.co.ck",
        "local",
        "a." * 124 + "com",
    ]
    assert shared_zones([*shared, *owned], parser) == shared


def test_established_names_can_be_scored_like_any_other(detector):
    names = ["en.wikipedia.org", "d27xxe7juh1us6.cloudfront.net", "wikipedia.net"]
    assert detector.score_many(names).reasons == ["established", "established", None]
    assert Detector(detector.model, established=False).score_many(names).reasons == [None] * 3


def test_the_rate_moves_verdicts_and_never_scores(detector, tiny_corpus):
    strict = detector.score_many(tiny_corpus.fresh_benign)
    loose = Detector(detector.model, fpr=0.05).score_many(tiny_corpus.fresh_benign)
    np.testing.assert_array_equal(strict.scores, loose.scores)
    assert loose.is_dga[strict.is_dga].all()
    assert strict.is_dga.mean() < 0.005 < loose.is_dga.mean() < 0.07


@pytest.mark.parametrize("fpr", [0, 1, -0.1, 5, float("nan")])
def test_a_rate_must_be_a_share(detector, fpr):
    with pytest.raises(InputError, match="between 0 and 1"):
        Detector(detector.model, fpr)


def test_a_rate_that_was_never_measured_brings_a_warning(detector):
    with pytest.warns(UnmeasuredRateWarning, match="too few"):
        Detector(detector.model, 1e-6)


COLUMNS = {
    "tuple": tuple,
    "numpy objects": lambda values: np.array(values, object),
    "list from pandas": lambda values: pd.Series(values).tolist(),
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "pandas objects": lambda values: pd.Series(values, dtype=object),
    "pandas python strings": lambda values: pd.Series(values, dtype="string[python]"),
    "pandas arrow strings": lambda values: pd.Series(values, dtype="string[pyarrow]"),
    "pandas arrow type": lambda values: pd.Series(values, dtype=pd.ArrowDtype(pa.string())),
    "pandas slice": lambda values: pd.Series(["a.com", *values], dtype="string[pyarrow]")[1:],
    "pandas categories": lambda values: pd.Series(values, dtype="category"),
    "pandas index": lambda values: pd.Index(values, dtype="string[pyarrow]"),
    "pandas array": lambda values: pd.array(values, dtype="string[pyarrow]"),
    "polars": pl.Series,
    "polars slice": lambda values: pl.Series(["a.com", *values])[1:],
    "polars chunks": lambda values: pl.Series(values[:2], dtype=pl.String).append(
        pl.Series(values[2:], dtype=pl.String)
    ),
    "polars categories": lambda values: pl.Series(values, dtype=pl.Categorical),
    "polars enum": lambda values: pl.Series(values, dtype=pl.Enum([JUMBLE, *ODD])),
    "arrow": pa.array,
    "arrow large": lambda values: pa.array(values, pa.large_string()),
    "arrow view": lambda values: pa.array(values, pa.string_view()),
    "arrow slice": lambda values: pa.array(["a.com", *values, "b.com"], pa.large_string())[1:-1],
    "arrow chunks": lambda values: pa.chunked_array([values[:2], [], values[2:]], pa.string()),
    "arrow dictionary": lambda values: pa.array(values, pa.string()).dictionary_encode(),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_any_column_scores_like_a_list(detector, small_blocks, kind):
    for values in [JUMBLE, None, *ODD, JUMBLE, None], [None, None], []:
        assert list(detector.score_many(COLUMNS[kind](values))) == [detector.score(v or "") for v in values]


def test_polars_needs_no_pyarrow(detector, monkeypatch):
    column = pl.Series([JUMBLE, None])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert detector.score_many(column).verdicts == ["dga", "invalid"]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (JUMBLE, "not one string"),
        (pd.DataFrame({"example.com": [JUMBLE]}), "not a table"),
        (pl.DataFrame({"query": [JUMBLE]}), "not a table"),
        (pa.table({"query": [JUMBLE]}), "not a table"),
        ([JUMBLE] * 20 + [1.5], "not float"),
        (pd.Series([1]), "not int"),
        (pa.array([1]), "not of int64"),
        (pa.array([[JUMBLE]]), "not of list"),
    ],
)
def test_what_is_not_a_column_of_names_is_refused(detector, small_blocks, wrong, message):
    with pytest.raises(TypeError, match=message):
        detector.score_many(wrong)


def test_a_stream_is_read_only_a_little_ahead():
    stream = count()
    with closing(ordered_map(str, stream, threads=2)) as results:
        assert list(islice(results, 50)) == list(map(str, range(50)))
        assert next(stream) < 60


def test_a_streams_error_comes_after_the_results_before_it():
    seen = []
    with pytest.raises(ZeroDivisionError):
        seen.extend(ordered_map(str, (6 // number for number in (3, 2, 1, 0)), threads=2))
    assert seen == ["2", "3", "6"]


def test_the_hint_names_no_family_for_a_shape_that_many_share():
    draw = random.Random(0)
    names = [
        "".join(draw.choices(string.ascii_lowercase, k=draw.randint(10, 16))) + ".com" for _ in range(500)
    ]
    results = dga.Detector().score_many(names)
    assert results.families.count("unknown") > 0.9 * results.is_dga.sum() > 300


def test_pairs_of_common_words_are_seldom_flagged():
    draw, words = random.Random(0), common_words()[:5000]
    pairs = ["".join(draw.choices(words, k=2)) + ".com" for _ in range(300_000)]
    assert dga.Detector().score_many(pairs).is_dga.mean() < 0.009
