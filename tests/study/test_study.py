"""`dga study`, and the learners that it compares."""

import json
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from dga import FEATURES
from dga.datasets import LoadOptions, Role
from dga.reports.study import as_json, as_text
from dga.reports.study_plots import draw
from dga.study import complexity, features, run_study
from dga.study.experiment import Experiment, sampled
from dga.training import pipeline
from dga.training.config import TrainingConfig
from dga.training.counts import count_groups
from dga.training.features.lexicon import build_lexicon
from dga.training.trees import learners

SAMPLE = 1500
TREES = {"forest": 4, "boosted": 10, "memorizing": 60}


@pytest.fixture(autouse=True)
def one_thread():
    """OpenMP crawls on small data when the cores are busy."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def lexicon():
    return build_lexicon(established_files=["tests/samples/list.txt"])


@pytest.fixture(scope="module")
def dataset(tiny_corpus, lexicon):
    return pipeline.load(
        [(tiny_corpus.dga, Role.DGA), (tiny_corpus.benign, Role.BENIGN)], lexicon, LoadOptions()
    )


@pytest.fixture(scope="module")
def experiment(dataset, lexicon):
    return Experiment.of(dataset, lexicon, SAMPLE)


@pytest.fixture
def ask(experiment, monkeypatch, tmp_path):
    """Run a study on the shared experiment with few trees, and put its result through every writer."""
    real = learners.estimator_for
    monkeypatch.setattr(
        learners,
        "estimator_for",
        lambda kind, config, *rest: real(kind, config.with_trees(kind, trees=TREES[kind]), *rest),
    )
    monkeypatch.setattr("dga.study.Experiment", SimpleNamespace(of=lambda *_: experiment))

    def run(question):
        result = run_study(question, experiment.prepared.dataset, experiment.prepared.lexicon, SAMPLE)
        assert "NaN" not in as_json(result)
        draw(result, tmp_path / "picture.png")
        assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
        return result.details, " ".join(as_text(result).split())

    return run


def test_a_sample_keeps_every_held_out_name_and_evens_out_families(dataset):
    count = partial(count_groups, groups=dataset.groups)
    whole, sample = dataset.shards.sum(count), sampled(dataset, 900).shards.sum(count)
    assert (sample[:, 1] == whole[:, 1]).all()
    assert sorted(sample[:, 0]) == [100, 100, 100, 600]
    assert (sampled(dataset, 10**9).shards.sum(count) == whole).all()


@pytest.mark.parametrize(
    "shape", [lambda noise, target: noise + target, lambda noise, target: np.round(noise * (1 + 3 * target))]
)
def test_distance_correlation_equals_its_definition(shape):
    draw = np.random.default_rng(0)
    is_dga = draw.random(300) < 0.3
    values = shape(draw.normal(size=300), is_dga)

    def centred(sample):
        distances = abs(sample[:, None] - sample)
        return distances - distances.mean(0) - distances.mean(1)[:, None] + distances.mean()

    a, b = centred(values), centred(is_dga.astype(float))
    expected = np.sqrt((a * b).mean() / np.sqrt((a * a).mean() * (b * b).mean()))
    assert features.distance_correlation(values, is_dga) == pytest.approx(expected)
    assert features.distance_correlation(np.ones(300), is_dga) == 0


def test_features_are_ranked_and_core_ones_are_never_dead_weight(ask):
    found, text = ask("features")
    assert sorted(each.name for each in found.features) == sorted(FEATURES)
    assert found.features[0].loss_added > features.DEAD_LOSS
    assert max(each.mutual_information for each in found.features) > 0.8  # these families are easy
    assert set(features.CORE) <= set(FEATURES) - set(found.dead_weight)
    assert (found.without_dead_weight is None) == (not found.dead_weight)
    assert "too few to measure a false-positive rate of 0.0001" in text


def test_complexity_marks_zero_training_error_and_gives_no_unmeasured_rate(ask, monkeypatch):
    monkeypatch.setattr(complexity, "DEPTHS", (1,))
    monkeypatch.setattr(complexity, "SIZE_SHARES", (0.01, 0.5))
    found, text = ask("complexity")
    assert [fit.names for fit in found.by_size] == [SAMPLE // 2, SAMPLE]
    curve = found.by_trees["memorizing"]
    assert next(stage.trees for stage in curve.stages if not stage.training_errors) == curve.zero_error_trees
    assert f"memorizing learner reaches zero training error at tree {curve.zero_error_trees}" in text
    assert curve.stages[-1].detection[0.001] > 0.9
    assert curve.stages[-1].detection[0.0001] is None


def test_the_stack_is_made_of_the_members_beside_it(ask):
    found, text = ask("ensemble")
    *members, stack = found.learners.values()
    assert stack.trees == sum(member.trees for member in members)
    assert stack.detection[0.001] > 0.9
    assert list(stack.roc.values()) == sorted(stack.roc.values())
    assert len(found.pairs) == 3
    assert f"best member, {found.best_member}" in text


@pytest.fixture(scope="module")
def noisy():
    """Classes that overlap, so that only rote learning gets every row right."""
    draw = np.random.default_rng(0)
    rows = draw.normal(size=(1500, 4))
    return rows, rows[:, 0] + draw.normal(size=len(rows)) > 1


def test_boosted_stops_early(noisy):
    estimator = learners.estimator_for("boosted", TrainingConfig()).fit(*noisy)
    assert estimator.n_iter_ < estimator.max_iter / 2


def test_memorizing_goes_on_learning_past_zero_error(noisy):
    rows, is_dga = noisy
    estimator = learners.estimator_for(
        "memorizing", TrainingConfig().with_trees("memorizing", trees=300)
    ).fit(rows, is_dga)
    margins = [(np.where(is_dga, 1, -1) * stage).min() for stage in estimator.staged_decision_function(rows)]
    assert 0 < margins[100] < margins[200] - 1 < margins[-1] - 2


def test_the_command_answers_a_small_feed_honestly(cli, tiny_corpus, tmp_path):
    benign = tmp_path / "benign.txt"
    benign.write_text("\n".join(tiny_corpus.fresh_benign[:400]))
    done = cli(
        "study",
        "features",
        "--dga",
        tiny_corpus.dga,
        "--benign",
        benign,
        "--format",
        "json",
        "--plots",
        tmp_path / "new",
    )
    assert (done.returncode, done.stderr) == (0, "")
    result = json.loads(done.stdout)
    assert (result["fpr"], len(result["notes"])) == (0.1, 3)
    assert (tmp_path / "new" / "features.png").is_file()
