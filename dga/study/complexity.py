"""Is the model under- or overfit, and does training past zero error help?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dga.datasets import Role
from dga.model.trees import Ensemble
from dga.study.experiment import Experiment, log_loss
from dga.training import pipeline
from dga.training.config import Learner
from dga.training.diagnosis import ADVICE
from dga.training.features.matrix import Matrix
from dga.training.pipeline import Progress
from dga.training.trees import learners
from dga.training.trees.export import Member, pack

DEPTHS = (2, 4, 8, 12)  # and the default
SIZE_SHARES = (1 / 27, 1 / 9, 1 / 3)  # and the whole sample
STRICT_RATES = (0.001, 0.0001)
STAGES = 20
MIN_SAMPLE = 500
BOOSTERS: tuple[Learner, ...] = ("boosted", "memorizing")


@dataclass(frozen=True)
class ForestResult:
    """A forest's share of missed DGA names, as a mean over families."""

    names: int
    depth: int | None
    training_error: float
    validation_error: float
    diagnosis: str


@dataclass(frozen=True)
class Checkpoint:
    """The first trees of a boosted learner."""

    trees: int
    training_errors: int  # rows on the wrong side of even odds
    training_loss: float
    validation_loss: float
    detection: dict[float, float | None]


@dataclass(frozen=True)
class Boosting:
    stages: list[Checkpoint]
    zero_error_trees: int | None  # the fewest that leave no training error


@dataclass(frozen=True)
class Complexity:
    by_depth: list[ForestResult]
    by_size: list[ForestResult]
    diagnosis: str
    advice: str
    by_trees: dict[str, Boosting]


def forest_fit(experiment: Experiment, **settings: int) -> ForestResult:
    """Train as `dga train` does, and take its own figures."""
    prepared = experiment.prepared.with_trees("forest", **settings)
    manifest = pipeline.fit(prepared).manifest
    found = next(row for row in manifest.detection if row.fpr == experiment.main_rate)
    return ForestResult(
        experiment.count(Role.DGA) + experiment.count(Role.BENIGN),
        prepared.config.forest.depth,
        1 - found.training,
        1 - found.validation,
        manifest.diagnosis,
    )


def boosting(experiment: Experiment, learner: Learner) -> Boosting:
    prepared, held_out = experiment.prepared, experiment.held_out
    rows = experiment.tree_rows.sample(experiment.config.max_tree_rows, experiment.config.seed)
    (member,) = learners.fit_members(rows, experiment.config.with_trees(learner), 1, prepared.jobs)
    passes = prepared.prefilter.passes(held_out)
    passed = held_out.take(passes)

    def output(trees: slice, of: Matrix) -> NDArray[np.float64]:
        return Ensemble(pack(prepared.prefilter.tree, [Member(member.trees[trees], True)])).outputs(
            of.features
        )[:, 1]

    total = len(member.trees)
    stops = {*np.geomspace(1, total, STAGES).round().astype(int).tolist()}
    training, validation = np.zeros(len(rows)), np.where(passes, 0, -np.inf)
    stages: list[Checkpoint] = []
    zero_error_trees = None
    for trees in range(1, total + 1):
        training += output(slice(trees - 1, trees), rows)
        errors = int(((training > 0) != rows.is_dga).sum())
        if not errors and zero_error_trees is None:
            zero_error_trees = trees
        if trees in stops or trees == zero_error_trees:
            validation[passes] += output(slice(stages[-1].trees if stages else 0, trees), passed)
            losses = log_loss(training, rows), log_loss(validation[passes], passed)
            stages.append(Checkpoint(trees, errors, *losses, experiment.detections(validation, STRICT_RATES)))
    return Boosting(stages, zero_error_trees)


def study_complexity(experiment: Experiment, progress: Progress) -> Complexity:
    progress("Growing the forest", 0.12)
    whole = forest_fit(experiment)
    by_depth, by_size = [], []
    for step, depth in enumerate(DEPTHS):
        progress(f"Growing it to depth {depth}", 0.2 + 0.06 * step)
        by_depth.append(forest_fit(experiment, depth=depth))
    for step, share in enumerate(SIZE_SHARES):
        size = int(share * whole.names)
        progress(f"Growing it on {size:,} names", 0.44 + 0.06 * step)
        if size >= MIN_SAMPLE:
            by_size.append(
                forest_fit(
                    Experiment.of(
                        experiment.prepared.dataset, experiment.prepared.lexicon, size, experiment.config
                    )
                )
            )
    by_trees: dict[str, Boosting] = {}
    for step, learner in enumerate(BOOSTERS):
        progress(f"Growing {learner} trees", 0.62 + 0.15 * step)
        by_trees[learner] = boosting(experiment, learner)
    return Complexity(
        [*by_depth, whole], [*by_size, whole], whole.diagnosis, ADVICE[whole.diagnosis], by_trees
    )
