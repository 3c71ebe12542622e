"""Does combining the learners help?"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from dga.model.thresholds import RATES, roc
from dga.study.experiment import Experiment, correlations, log_loss
from dga.training.config import MEMBERS
from dga.training.pipeline import Progress
from dga.training.trees.export import Member


@dataclass(frozen=True)
class Performance:
    trees: int
    detection: dict[float, float | None]
    log_loss: float
    roc: dict[float, float]


@dataclass(frozen=True)
class Pair:
    """How far two members make the same mistakes, from 1 for always to 0 for no more than by chance."""

    members: tuple[str, str]
    miss_correlation: float
    false_positive_correlation: float


@dataclass(frozen=True)
class Ensembles:
    learners: dict[str, Performance]
    pairs: list[Pair]
    best_member: str
    gain: float  # the stack's detection, less the best member's


def study_ensemble(experiment: Experiment, progress: Progress) -> Ensembles:
    kinds = MEMBERS["stack"]
    grown: dict[str, list[Member]] = {}
    for step, kind in enumerate(kinds):
        progress(f"Growing {kind} trees", 0.2 + 0.2 * step)
        grown[kind] = experiment.grow(kind)
    grown["stack"] = [member for members in grown.values() for member in members]

    progress("Scoring held-out names", 0.85)
    min_names = experiment.config.diagnosis.min_family_names
    rows, fpr = experiment.held_out, experiment.main_rate
    logits = {kind: experiment.scorer(members).logits(rows.features) for kind, members in grown.items()}
    learners = {
        kind: Performance(
            sum(len(member.trees) for member in grown[kind]),
            experiment.detections(scores, RATES),
            log_loss(scores, rows),
            roc(scores[rows.is_dga], rows.groups[rows.is_dga], scores[~rows.is_dga], min_names),
        )
        for kind, scores in logits.items()
    }
    flagged = np.column_stack([experiment.flagged(logits[kind], fpr) for kind in kinds])
    misses, false_positives = correlations(flagged[rows.is_dga]), correlations(flagged[~rows.is_dga])
    pairs = [
        Pair((kinds[a], kinds[b]), float(misses[a, b]), float(false_positives[a, b]))
        for a, b in combinations(range(len(kinds)), 2)
    ]
    found = {kind: experiment.detection(scores, fpr) for kind, scores in logits.items()}
    best = max(kinds, key=found.__getitem__)
    return Ensembles(learners, pairs, best, found["stack"] - found[best])
