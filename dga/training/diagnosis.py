"""Tell whether a model is under- or overfit, from its detection on training and held-out names."""

import numpy as np
from numpy.typing import NDArray

from dga.datasets import Examples
from dga.model.schema import Detection
from dga.model.scorer import Scorer
from dga.model.thresholds import mean_over_families, measurable_rates, threshold_at
from dga.training.config import DiagnosisConfig

ADVICE = {
    "underfit": "it misses many names that it learned from. Check that the feeds hold DGA names alone.",
    "overfit": "it does much better on names that it learned from than on others. Give it more names.",
    "good": "it does about as well on held-out names as on those that it learned from.",
}


def detection(scorer: Scorer, dga: Examples, thresholds: list[float], config: DiagnosisConfig) -> list[float]:
    """Return the mean detection over families at each threshold."""
    scores, _ = scorer.score_many(dga.domains)
    return [mean_over_families(scores > each, dga.groups, config.min_family_names) for each in thresholds]


def diagnose(
    scorer: Scorer,
    benign_scores: NDArray[np.int32],
    trained_dga: Examples,
    held_out_dga: Examples,
    config: DiagnosisConfig,
) -> tuple[str, list[Detection]]:
    """Return a key of ADVICE, and detection at each rate that the held-out benign names can measure."""
    rates = measurable_rates(len(benign_scores))
    thresholds = [threshold_at(benign_scores, rate) for rate in rates]
    training, validation = (detection(scorer, dga, thresholds, config) for dga in (trained_dga, held_out_dga))
    if training[0] - validation[0] > config.max_gap:
        diagnosis = "overfit"
    else:
        diagnosis = "good" if training[0] >= config.min_detection else "underfit"
    rows = zip(rates, training, validation, strict=True)
    return diagnosis, [Detection(rate, round(a, 4), round(b, 4)) for rate, a, b in rows]
