"""What the studies share: the training pipeline on a sample, and the held-out names to measure it on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dga import DEFAULT_FPR
from dga.datasets import VALIDATION, Examples, Group, Role
from dga.model import build_scorer
from dga.model.features import Featurizer
from dga.model.scorer import Scorer
from dga.model.thresholds import mean_over_families, measurable_rates, threshold_at, too_few_for
from dga.training import pipeline
from dga.training.config import Learner, TrainingConfig
from dga.training.features.lexicon import Lexicon
from dga.training.features.matrix import Matrix
from dga.training.pipeline import Dataset, Prepared
from dga.training.trees.export import Member

DGA_SHARE = 1 / 3  # of a sample, at most


def sample_shard(_: int, examples: Examples, groups: Sequence[Group], size: int) -> Examples:
    """Keep every held-out name and `size` others, round-robin over families so that small ones stay whole."""
    keep = examples.folds == VALIDATION
    is_dga = examples.where(groups, Role.DGA)
    dga, benign = np.flatnonzero(is_dga & ~keep), np.flatnonzero(~is_dga & ~keep)
    dga = dga[np.argsort(examples.groups[dga], kind="stable")]
    rank_in_family = np.arange(len(dga)) - np.searchsorted(examples.groups[dga], examples.groups[dga])
    dga = dga[np.argsort(rank_in_family, kind="stable")[: max(int(size * DGA_SHARE), size - len(benign))]]
    keep[dga] = keep[benign[: size - len(dga)]] = True
    return examples.take(keep).compacted()


def sampled(dataset: Dataset, size: int) -> Dataset:
    sample = partial(sample_shard, groups=dataset.groups, size=size // len(dataset.shards))
    return replace(dataset, shards=dataset.shards.map(sample))


@dataclass(frozen=True)
class Experiment:
    """The features of a sample, to grow trees on and measure them."""

    prepared: Prepared

    @classmethod
    def of(
        cls, dataset: Dataset, lexicon: Lexicon, size: int, config: TrainingConfig = TrainingConfig()
    ) -> Self:
        return cls(pipeline.prepare(sampled(dataset, size), lexicon, config))

    @property
    def config(self) -> TrainingConfig:
        return self.prepared.config

    def count(self, role: Role) -> int:
        """Return how many names of a role are learned from."""
        counts = self.prepared.counts
        return int(counts.training[counts.has_role(role)].sum())

    @cached_property
    def rows(self) -> Matrix:
        """The out-of-fold training rows, synthetic names included."""
        return Matrix.join(self.prepared.rows.collect(lambda _, rows: rows))

    @cached_property
    def tree_rows(self) -> Matrix:
        """The rows that the prefilter passes to the trees."""
        return self.prepared.prefilter.passed(self.rows)

    @cached_property
    def held_out(self) -> Matrix:
        """Real DGA names, then the benign names that set thresholds. Classes weigh as in training."""
        prepared = self.prepared
        dga = prepared.held_out_rows.take(prepared.held_out.where(prepared.counts.groups, Role.DGA))
        size, features = len(prepared.calibration), Featurizer(prepared.tables).features(prepared.calibration)
        benign = Matrix(features, np.zeros(size, bool), np.ones(size), np.zeros(size, np.int32))
        odds = self.rows.weights[self.rows.is_dga].sum() / self.rows.weights[~self.rows.is_dga].sum()
        weights = 1 / (np.bincount(dga.groups)[dga.groups] + self.config.diagnosis.min_family_names)
        return Matrix.join([replace(dga, weights=weights * odds * size / weights.sum()), benign])

    def can_measure(self, fpr: float) -> bool:
        return not too_few_for(fpr, len(self.prepared.calibration))

    @property
    def main_rate(self) -> float:
        """The default false-positive rate, or else the nearest one that can be measured."""
        return min(fpr for fpr in measurable_rates(len(self.prepared.calibration)) if fpr >= DEFAULT_FPR)

    def grow(self, learner: Learner) -> list[Member]:
        return pipeline.grow(self.prepared.with_trees(learner))

    def scorer(self, members: Sequence[Member]) -> Scorer:
        """Return the scorer of a finished model with these members."""
        return build_scorer(pipeline.scoring_arrays(self.prepared, members))

    def flagged(self, scores: NDArray[Any], fpr: float) -> NDArray[np.bool_]:
        """Tell which held-out names are flagged, given a score for each."""
        return scores > threshold_at(scores[~self.held_out.is_dga], fpr)

    def detection(self, scores: NDArray[Any], fpr: float) -> float:
        is_dga = self.held_out.is_dga
        found = self.flagged(scores, fpr)[is_dga]
        return mean_over_families(found, self.held_out.groups[is_dga], self.config.diagnosis.min_family_names)

    def detections(self, scores: NDArray[Any], rates: Sequence[float]) -> dict[float, float | None]:
        return {fpr: self.detection(scores, fpr) if self.can_measure(fpr) else None for fpr in rates}


def log_loss(logits: NDArray[Any], rows: Matrix) -> float:
    return float(np.average(np.logaddexp(0, np.where(rows.is_dga, -logits, logits)), weights=rows.weights))


def correlations(columns: NDArray[Any]) -> NDArray[np.float64]:
    """Return Pearson's r for each pair of columns. A constant column correlates with nothing."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.nan_to_num(np.corrcoef(columns, rowvar=False)))
