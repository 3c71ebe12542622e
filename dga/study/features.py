"""Which features carry signal?"""

from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.decomposition import PCA
from sklearn.feature_selection import mutual_info_classif
from sklearn.preprocessing import scale

from dga._util.parallel import map_all
from dga.datasets import Role
from dga.model.features import FEATURES
from dga.model.scorer import Scorer
from dga.study.experiment import Experiment, correlations, log_loss
from dga.training.features.matrix import Matrix
from dga.training.pipeline import Progress
from dga.training.trees.learners import fit_members

CORE = ("word_entropy", "metric_entropy", "suffix", "matched_share", "digits", "length")
BALANCED_ROWS = 10_000  # of each class, at most
SHUFFLES = 2
NEAR_CONSTANT = 0.99  # of names share one value
REDUNDANT = 0.95  # rank correlation
DEAD_LOSS = 0.01  # shuffling adds less than this share to the log loss,
DEAD_DETECTION = 0.002  # and costs less detection than this
COMPONENTS = 6
PROJECTED_ROWS = 1500


@dataclass(frozen=True)
class Feature:
    name: str
    mutual_information: float  # with the class, in bits, so at most 1
    pearson: float
    distance_correlation: float
    loss_added: float  # by shuffling it, as a share of the log loss
    detection_lost: float
    commonest_share: float
    redundant_with: dict[str, float]

    @property
    def is_near_constant(self) -> bool:
        return self.commonest_share >= NEAR_CONSTANT

    @property
    def is_dead_weight(self) -> bool:
        return self.name not in CORE and self.loss_added < DEAD_LOSS and self.detection_lost < DEAD_DETECTION


@dataclass(frozen=True)
class Component:
    variance_share: float
    loadings: dict[str, float]  # largest first


@dataclass(frozen=True)
class Metrics:
    detection: float
    log_loss: float


@dataclass(frozen=True)
class Features:
    features: list[Feature]  # most important first
    near_constant: list[str]
    dead_weight: list[str]
    with_all: Metrics
    without_dead_weight: Metrics | None  # from trees grown again, since features can replace each other
    components: list[Component]
    projection: dict[str, list[list[float]]]  # some names of each class, on the first two components


def distance_correlation(values: NDArray[Any], is_dga: NDArray[np.bool_]) -> float:
    """Return the distance correlation with the class, by sorting and with no matrix of distances."""

    def distance_sums(sample: NDArray[Any]) -> NDArray[Any]:
        ordered = np.sort(sample)
        return np.asarray(
            ordered * (2 * np.arange(1, len(sample) + 1) - len(sample)) + ordered.sum() - 2 * ordered.cumsum()
        )

    values, size, share = values.astype(float), len(values), is_dga.mean()
    if not np.ptp(values):
        return 0.0
    means = distance_sums(values) / size
    variance = 2 * values.var() - 2 * (means**2).mean() + means.mean() ** 2
    ones, zeros = (distance_sums(values[side]).sum() for side in (is_dga, ~is_dga))
    across = (means.sum() * size - ones - zeros) / 2
    covariance = 2 * (2 * share * (1 - share) * across - (1 - share) ** 2 * ones - share**2 * zeros) / size**2
    return float(np.sqrt(max(covariance, 0) / (np.sqrt(variance) * 2 * share * (1 - share))))


def balanced(rows: Matrix, draw: np.random.Generator) -> Matrix:
    """Return as many DGA names as benign ones. None repeats, as that would inflate mutual information."""
    sides = np.flatnonzero(rows.is_dga), np.flatnonzero(~rows.is_dga)
    size = min(BALANCED_ROWS, *map(len, sides))
    picks = [
        draw.choice(side, size, replace=False, p=rows.weights[side] / rows.weights[side].sum())
        for side in sides
    ]
    return rows.take(np.concatenate(picks))


def metrics_of(experiment: Experiment, scorer: Scorer, features: NDArray[np.float32]) -> Metrics:
    logits = scorer.logits(features)
    return Metrics(experiment.detection(logits, experiment.main_rate), log_loss(logits, experiment.held_out))


def with_shuffled(experiment: Experiment, scorer: Scorer, column: int) -> Metrics:
    draw, features, metrics = (
        np.random.default_rng(experiment.config.seed),
        experiment.held_out.features.copy(),
        [],
    )
    for _ in range(SHUFFLES):
        features[:, column] = draw.permutation(features[:, column])
        metrics.append(astuple(metrics_of(experiment, scorer, features)))
    return Metrics(*np.mean(metrics, axis=0).tolist())


def grown_without(experiment: Experiment, names: list[str]) -> Metrics:
    """Grow the forest with some features hidden from it. The prefilter stays as it is."""
    rows = replace(
        experiment.tree_rows,
        features=np.where(np.isin(FEATURES, names), np.float32(0), experiment.tree_rows.features),
    )
    members = fit_members(rows, experiment.config, 1, experiment.prepared.jobs)
    return metrics_of(experiment, experiment.scorer(members), experiment.held_out.features)


def principal_components(rows: Matrix) -> tuple[list[Component], dict[str, list[list[float]]]]:
    pca = PCA(min(COMPONENTS, len(rows)), svd_solver="full")
    places = pca.fit_transform(scale(rows.features.astype(float)))[:, :2].round(3)
    components = [
        Component(share, dict(sorted(zip(FEATURES, axis, strict=True), key=lambda pair: -abs(pair[1]))))
        for share, axis in zip(pca.explained_variance_ratio_.tolist(), pca.components_.tolist(), strict=True)
    ]
    sides = {"benign": ~rows.is_dga, "dga": rows.is_dga}
    return components, {side: places[chosen][:PROJECTED_ROWS].tolist() for side, chosen in sides.items()}


def study_features(experiment: Experiment, progress: Progress) -> Features:
    progress("Growing the forest", 0.25)
    scorer = experiment.scorer(experiment.grow("forest"))
    with_all = metrics_of(experiment, scorer, experiment.held_out.features)

    progress("Comparing features with the class", 0.45)
    is_real = ~experiment.prepared.counts.has_role(Role.SYNTHETIC)[experiment.rows.groups]
    rows = balanced(experiment.rows.take(is_real), np.random.default_rng(experiment.config.seed))
    bits = mutual_info_classif(
        rows.features.astype(float), rows.is_dga, random_state=experiment.config.seed
    ) / np.log(2)
    pearson = correlations(np.column_stack([rows.features, rows.is_dga]))[-1]
    rank_correlation = correlations(rankdata(rows.features, axis=0)) * (1 - np.eye(len(FEATURES)))

    def measure(column: int) -> Feature:
        progress(f"Shuffling {FEATURES[column]}", 0.5 + 0.3 * column / len(FEATURES))
        values, shuffled = rows.features[:, column], with_shuffled(experiment, scorer, column)
        redundant = np.flatnonzero(abs(rank_correlation[column]) >= REDUNDANT)
        return Feature(
            FEATURES[column],
            float(bits[column]),
            float(pearson[column]),
            distance_correlation(values, rows.is_dga),
            shuffled.log_loss / with_all.log_loss - 1,
            with_all.detection - shuffled.detection,
            float(np.unique(values, return_counts=True)[1].max() / len(values)),
            {FEATURES[other]: float(rank_correlation[column, other]) for other in redundant},
        )

    features = sorted(
        map_all(measure, range(len(FEATURES)), experiment.prepared.jobs), key=lambda each: -each.loss_added
    )
    near_constant = [feature.name for feature in features if feature.is_near_constant]
    dead = [feature.name for feature in features if feature.is_dead_weight]
    progress("Growing it without dead weight", 0.8)
    without = grown_without(experiment, dead) if dead else None
    return Features(features, near_constant, dead, with_all, without, *principal_components(rows))
