"""Compare a model on names that it learned from and names that it did not."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga.datasets import Examples, Role
from dga.model.scorer import Scorer
from dga.model.thresholds import mean_over_families, measurable_rates, threshold_at
from dga.training.weights import GroupCounts

MIN_PER_FAMILY = 10
GOOD_DETECTION = 0.9
GOOD_GAP = 0.05
ADVICE = {
    "underfit": "it misses many names that it learned from. Check that the feeds hold DGA names alone.",
    "overfit": "it does much better on names that it learned from than on others. Give it more names.",
    "good": "it does about as well on held-out names as on those that it learned from.",
}


def detection(
    scorer: Scorer, examples: Examples, census: GroupCounts, thresholds: list[float]
) -> list[float]:
    dga = examples.take(examples.where(census.groups, Role.DGA))
    scores, _ = scorer.score_many(dga.domains)
    return [mean_over_families(scores > cut, dga.groups, MIN_PER_FAMILY) for cut in thresholds]


def diagnose(
    scorer: Scorer,
    benign_scores: NDArray[np.int32],
    trained: Examples,
    held_out: Examples,
    census: GroupCounts,
) -> dict[str, Any]:
    """Return detection on both sets, at the rates that the held-out benign names can measure."""
    rates = measurable_rates(len(benign_scores))
    thresholds = [threshold_at(benign_scores, rate) for rate in rates]
    training, validation = (detection(scorer, part, census, thresholds) for part in (trained, held_out))
    if training[0] - validation[0] > GOOD_GAP:
        verdict = "overfit"
    else:
        verdict = "good" if training[0] >= GOOD_DETECTION else "underfit"
    rows = zip(rates, training, validation, strict=True)
    return {
        "detection": [
            {"fpr": rate, "training": round(a, 4), "validation": round(b, 4)} for rate, a, b in rows
        ],
        "diagnosis": verdict,
        "advice": ADVICE[verdict],
    }
