"""The choices that shape a model."""

from dataclasses import dataclass
from typing import Literal

Learner = Literal["forest", "boosted", "memorizing", "stack"]


@dataclass(frozen=True)
class Settings:
    learner: Learner = "forest"
    seed: int = 0
    # For the trees. None takes the learner's own default.
    trees: int | None = None
    leaves: int | None = None
    depth: int | None = None
    leaf_size: int | None = None
    features_per_split: int | None = None
    learning_rate: float | None = None
