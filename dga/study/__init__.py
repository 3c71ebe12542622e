"""Questions about features, complexity and ensembles, answered by training on a sample."""

from collections.abc import Callable
from dataclasses import dataclass

from dga.datasets import Role
from dga.model.thresholds import RATES, too_few_for
from dga.study.complexity import Complexity, study_complexity
from dga.study.ensemble import Ensembles, study_ensemble
from dga.study.experiment import Experiment
from dga.study.features import Features, study_features
from dga.training.config import TrainingConfig
from dga.training.features.lexicon import Lexicon
from dga.training.pipeline import Dataset, Progress, silent

Details = Features | Complexity | Ensembles
STUDIES: dict[str, Callable[[Experiment, Progress], Details]] = {
    "features": study_features,
    "complexity": study_complexity,
    "ensemble": study_ensemble,
}


@dataclass(frozen=True)
class StudyResult:
    question: str
    trained: dict[str, int]
    held_out: dict[str, int]
    fpr: float  # of every figure that names no rate
    notes: list[str]
    details: Details


def run_study(
    question: str,
    dataset: Dataset,
    lexicon: Lexicon,
    sample: int,
    config: TrainingConfig = TrainingConfig(),
    progress: Progress = silent,
) -> StudyResult:
    progress("Computing features", 0.08)
    experiment = Experiment.of(dataset, lexicon, sample, config)
    details = STUDIES[question](experiment, progress)
    benign = len(experiment.prepared.calibration)
    return StudyResult(
        question,
        {role.value: experiment.count(role) for role in (Role.DGA, Role.SYNTHETIC, Role.BENIGN)},
        {"dga": len(experiment.held_out) - benign, "benign": benign},
        experiment.main_rate,
        list(filter(None, (too_few_for(fpr, benign) for fpr in RATES))),
        details,
    )
