"""What the studies share: the training pipeline on a sample, and the held-out names to measure it on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dga import DEFAULT_FPR
from dga.datasets import VALIDATION, Examples, Group, Role
from dga.model import bare_scorer
from dga.model.features import Featurizer
from dga.model.scorer import Scorer
from dga.model.thresholds import mean_over_families, measurable_rates, threshold_at, too_few_for
from dga.training import pipeline
from dga.training.config import Learner, Settings
from dga.training.diagnosis import MIN_PER_FAMILY
from dga.training.features.lexicon import Lexicon
from dga.training.features.matrix import Matrix
from dga.training.pipeline import Dataset, Prepared
from dga.training.trees.export import Member

DGA_SHARE = 1 / 3  # of a sample, at most


def thinned(_: int, examples: Examples, groups: Sequence[Group], size: int) -> Examples:
    """Keep every held-out name and `size` others. Families take turns, so that small ones stay whole."""
    keep = examples.folds == VALIDATION
    is_dga = examples.where(groups, Role.DGA)
    dga, benign = np.flatnonzero(is_dga & ~keep), np.flatnonzero(~is_dga & ~keep)
    dga = dga[np.argsort(examples.groups[dga], kind="stable")]
    turns = np.arange(len(dga)) - np.searchsorted(examples.groups[dga], examples.groups[dga])
    dga = dga[np.argsort(turns, kind="stable")[: max(int(size * DGA_SHARE), size - len(benign))]]
    keep[dga] = keep[benign[: size - len(dga)]] = True
    return examples.take(keep).compacted()


def sampled(dataset: Dataset, size: int) -> Dataset:
    thin = partial(thinned, groups=dataset.groups, size=size // len(dataset.shards))
    return replace(dataset, shards=dataset.shards.map(thin))


@dataclass(frozen=True)
class Experiment:
    dataset: Dataset
    lexicon: Lexicon
    seed: int
    prepared: Prepared

    @classmethod
    def of(cls, dataset: Dataset, lexicon: Lexicon, size: int, seed: int = 0) -> Self:
        sample = sampled(dataset, size)
        return cls(sample, lexicon, seed, pipeline.prepare(sample, lexicon, seed))

    def count(self, role: Role) -> int:
        """Return how many names of a role are learned from."""
        census = self.prepared.census
        return int(census.sizes[census.has_role(role)].sum())

    @cached_property
    def rows(self) -> Matrix:
        """The out-of-fold training rows, synthetic names included."""
        return Matrix.join(self.prepared.rows.collect(lambda _, rows: rows))

    @cached_property
    def tree_rows(self) -> Matrix:
        """The rows that the gate leaves to the trees."""
        return pipeline.past_gate(self.rows, self.prepared.gate, self.prepared.gate_cut)

    @cached_property
    def held_out(self) -> Matrix:
        """Real DGA names, then the benign names that set thresholds. The classes weigh as in training."""
        prepared, census = self.prepared, self.prepared.census
        featurize = Featurizer(prepared.arrays).features
        names = prepared.held_out.take(prepared.held_out.where(census.groups, Role.DGA))
        dga = Matrix.of(names, featurize(names.domains), census)
        size = len(prepared.calibration)
        benign = Matrix(
            featurize(prepared.calibration), np.zeros(size, bool), np.ones(size), np.zeros(size, np.int32)
        )
        odds = self.rows.weights[self.rows.is_dga].sum() / self.rows.weights[~self.rows.is_dga].sum()
        weights = 1 / (np.bincount(dga.groups)[dga.groups] + MIN_PER_FAMILY)
        return Matrix.join([replace(dga, weights=weights * odds * size / weights.sum()), benign])

    def can_measure(self, fpr: float) -> bool:
        return not too_few_for(fpr, len(self.prepared.calibration))

    @property
    def main_rate(self) -> float:
        """The default false-positive rate, or else the nearest one that can be measured."""
        return min(fpr for fpr in measurable_rates(len(self.prepared.calibration)) if fpr >= DEFAULT_FPR)

    def grow(self, learner: Learner) -> list[Member]:
        return pipeline.grow(self.prepared, Settings(learner, self.seed))

    def scorer(self, members: Sequence[Member]) -> Scorer:
        """Return the scorer of a finished model with these members."""
        return bare_scorer(pipeline.scoring_arrays(self.prepared, members))

    def flagged(self, scores: NDArray[Any], fpr: float) -> NDArray[np.bool_]:
        """Tell which held-out names are flagged, given a score for each."""
        return scores > threshold_at(scores[~self.held_out.is_dga], fpr)

    def detection(self, scores: NDArray[Any], fpr: float) -> float:
        is_dga = self.held_out.is_dga
        found = self.flagged(scores, fpr)[is_dga]
        return mean_over_families(found, self.held_out.groups[is_dga], MIN_PER_FAMILY)

    def detections(self, scores: NDArray[Any], rates: Sequence[float]) -> dict[float, float | None]:
        return {fpr: self.detection(scores, fpr) if self.can_measure(fpr) else None for fpr in rates}


def log_loss(logits: NDArray[Any], rows: Matrix) -> float:
    return float(np.average(np.logaddexp(0, np.where(rows.is_dga, -logits, logits)), weights=rows.weights))


def correlations(columns: NDArray[Any]) -> NDArray[np.float64]:
    """Return Pearson's r for each pair of columns. A constant column correlates with nothing."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.nan_to_num(np.corrcoef(columns, rowvar=False)))
