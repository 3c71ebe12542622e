"""Many settings from one set of features, and training in shards."""

from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from dga import Detector
from dga.cli import run
from dga.datasets import LoadOptions, Role, shard_by_label
from dga.model import read_model
from dga.model.file import checksum
from dga.training import pipeline, tuning
from dga.training.config import TrainingConfig
from dga.training.features.lexicon import build_lexicon
from dga.training.shards import LocalShards

TRIALS = [{"trees": 1, "depth": 1, "features_per_split": 1}, {"trees": 8}, {"trees": 4, "leaves": 4}]


@pytest.fixture(scope="module")
def files(tiny_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuning")
    (folder / "benign.txt").write_text("\n".join(tiny_corpus.benign.read_text().split()[:8000]))
    (folder / "established.txt").write_text("wikipedia.org\n")
    return {
        "dga": tiny_corpus.dga,
        "benign": folder / "benign.txt",
        "established": folder / "established.txt",
    }


@pytest.fixture(scope="module")
def prepared(files):
    """In six shards."""
    lexicon = build_lexicon([], [files["established"]])
    dataset = pipeline.load(
        [(files["dga"], Role.DGA), (files["benign"], Role.BENIGN)], lexicon, LoadOptions()
    )
    shards = LocalShards(part for _, part in shard_by_label(dataset.shards.parts[0], 6))
    return pipeline.prepare(replace(dataset, shards=shards), lexicon)


def test_a_sharded_model_detects(prepared, tiny_corpus):
    detector = Detector(pipeline.fit(prepared), fpr=0.02)
    for names in tiny_corpus.fresh_dga.values():
        assert detector.score_many(names).is_dga.mean() > 0.95
    assert detector.score_many(tiny_corpus.fresh_benign).is_dga.mean() < 0.05


def test_more_shards_make_no_more_trees(prepared):
    (forest,) = pipeline.grow(prepared.with_trees(trees=2))
    with threadpool_limits(1):
        (boosted,) = pipeline.grow(prepared.with_trees("boosted", trees=2))
    assert (len(forest.trees), len(boosted.trees)) == (2, 2 * prepared.config.max_boosting_shards)


@pytest.mark.parametrize("learner", tuning.SEARCH_SPACES)
def test_candidates_start_with_the_defaults_and_differ(learner):
    candidates = tuning.candidates(TrainingConfig(learner, seed=3), 20)
    assert candidates[0] == {}
    assert len({TrainingConfig(learner).with_trees(**settings) for settings in candidates[1:]}) == 19
    assert candidates == tuning.candidates(TrainingConfig(learner, seed=3), 20)


def test_the_best_trial_is_kept(prepared, monkeypatch):
    found = iter([0.5, 0.9, 0.7])
    monkeypatch.setattr(tuning, "detection", lambda *_: [next(found)])
    model = tuning.tune(prepared, TRIALS, 0.1)
    assert [trial.detection for trial in model.manifest.tuning.ranking] == [0.9, 0.7, 0.5]
    assert model.manifest.settings["trees"] == model.manifest.config["forest"]["trees"] == 8
    assert np.array_equal(
        model.arrays["nodes"], pipeline.fit(prepared.with_trees(**TRIALS[1])).arrays["nodes"]
    )


def test_merging_gives_one_model_however_many_run_at_once(prepared):
    one, other = (tuning.tune(prepared, TRIALS, 0.1, merge=2, at_once=jobs) for jobs in (1, 3))
    assert len(one.arrays["members"]) == 2
    assert (checksum(one.arrays), one.manifest) == (checksum(other.arrays), other.manifest)


def test_ranking_and_thresholds_share_names_only_when_there_are_few(prepared):
    ranking, calibration = tuning.benign_names_for(prepared, 0.1)
    assert sorted([*ranking, *calibration]) == sorted(prepared.calibration)
    assert min(len(ranking), len(calibration)) >= 100
    ranking, calibration = tuning.benign_names_for(prepared, 0.001)
    assert ranking is calibration is prepared.calibration


def test_the_command_prints_and_records_the_ranking(files, tmp_path, capsys):
    inputs = [f"--{option}={path}" for option, path in files.items()]
    tune = ["--tune", "--trials=3", "--merge=2", "--fpr=0.05"]
    assert run(["train", *inputs, *tune, f"--output={tmp_path / 'model.dga'}"]) == 0
    printed = capsys.readouterr().out
    lines = printed.partition("Validation detection at FPR 0.05")[2].splitlines()
    assert ["kept" in line for line in lines[2:5]] == [True, True, False]
    assert run(["info", f"--model={tmp_path / 'model.dga'}"]) == 0
    assert capsys.readouterr().out == printed
    record = read_model(tmp_path / "model.dga").manifest.tuning
    assert (len(record.ranking), record.merged, record.shares_calibration) == (3, 2, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--merge 2", "need --tune"),
        ("--shards 2", "needs --spark"),
        ("--tune --trials 2 --merge 3", "raise --trials"),
        ("--tune --fpr 0", "between 0 and 1"),
        ("--tune --trials 5000", "settings to try"),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message, tmp_path, capsys):
    assert run(["train", "--dga=absent.txt", f"--output={tmp_path / 'model.dga'}", *options.split()]) == 2
    assert message in capsys.readouterr().err
