"""Domains with their scores and traits, ready for the signals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga.detector import Detector
from dga.hunt.observations import Observations
from dga.hunt.signals.constants import fitted_constants
from dga.hunt.signals.traits import NameTraits
from dga.readers.rows import Mask

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class ScoredNames:
    """Every array has an entry for each row of `seen`."""

    seen: Observations  # one row for each client and domain, in order of time
    scores: NDArray[np.float64]
    p_values: NDArray[np.float64]  # the share of never-seen benign names that score at least as high
    flagged: Mask
    labels: NDArray[np.uint64]  # fingerprints
    traits: NameTraits

    @classmethod
    def of(cls, seen: Observations, detector: Detector) -> Self:
        results = detector.score_block(seen.domains)
        p_values = detector.model.false_positive_rates(results.scores)
        labels = fingerprints(results.parser.split(seen.domains)[1])
        traits = fitted_constants().traits(detector.model, seen.domains, p_values)
        return cls(seen, results.scores, p_values, results.is_dga, labels, traits)

    @property
    def times(self) -> NDArray[np.float64]:
        return np.ascontiguousarray(self.seen["first_seen"])
