"""Questions about features, complexity and ensembles, answered by training on a sample."""

from collections.abc import Callable
from dataclasses import dataclass

from dga.datasets import Role
from dga.model.thresholds import RATES, too_few_for
from dga.study.complexity import Complexity, study_complexity
from dga.study.ensemble import Ensembles, study_ensemble
from dga.study.experiment import Experiment
from dga.study.features import Features, study_features
from dga.training.features.lexicon import Lexicon
from dga.training.pipeline import Dataset, Progress, silent

Findings = Features | Complexity | Ensembles
STUDIES: dict[str, Callable[[Experiment, Progress], Findings]] = {
    "features": study_features,
    "complexity": study_complexity,
    "ensemble": study_ensemble,
}


@dataclass(frozen=True)
class Answer:
    question: str
    trained: dict[str, int]
    held_out: dict[str, int]
    fpr: float  # of every figure that names no rate
    notes: list[str]
    findings: Findings


def run_study(
    question: str, dataset: Dataset, lexicon: Lexicon, sample: int, seed: int = 0, progress: Progress = silent
) -> Answer:
    progress("Computing features", 0.08)
    trial = Experiment.of(dataset, lexicon, sample, seed)
    findings = STUDIES[question](trial, progress)
    benign = len(trial.prepared.calibration)
    return Answer(
        question,
        {role.value: trial.count(role) for role in (Role.DGA, Role.SYNTHETIC, Role.BENIGN)},
        {"dga": len(trial.held_out) - benign, "benign": benign},
        trial.main_rate,
        list(filter(None, (too_few_for(fpr, benign) for fpr in RATES))),
        findings,
    )
