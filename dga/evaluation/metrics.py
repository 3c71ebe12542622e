"""Score labelled names, and count what each threshold finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dga.datasets.evaluation_set import EvaluationSet
from dga.detector import Detector
from dga.evaluation.intervals import Estimate, mean_rate
from dga.model.scorer import SCORE_UNITS
from dga.model.thresholds import RATES, threshold_at, too_few_for
from dga.results import Results


@dataclass(frozen=True)
class Point:
    """What one threshold gives."""

    fpr: float  # the rate asked for
    threshold: float
    false_positives: int
    false_positive_rate: Estimate
    mean: Estimate  # over families
    pooled: Estimate
    families: dict[str, Estimate]


def point_at(
    names: EvaluationSet, dga: NDArray[Any], benign: NDArray[Any], fpr: float, fixed: int | None
) -> Point:
    """Measure scores, in millionths, at a `fixed` threshold or else at the one that gives `fpr`."""
    if fixed is None:
        # Other benign names would have given another threshold, most likely between these two.
        doubt = mean_rate(fpr * len(benign), len(benign))
        cuts = [threshold_at(benign, rate) for rate in (fpr, doubt.low, doubt.high)]
    else:
        cuts = [fixed] * 3
    sizes = np.bincount(names.family_numbers)
    hits = np.array([np.bincount(names.family_numbers, dga > cut) for cut in cuts])

    def estimate(hits: NDArray[Any], sizes: NDArray[Any]) -> Estimate:
        found, strict, lenient = (mean_rate(each, sizes) for each in hits)
        return found.widened(strict.rate, lenient.rate)

    false_positives = int((benign > cuts[0]).sum())
    return Point(
        fpr,
        cuts[0] / SCORE_UNITS,
        false_positives,
        mean_rate(false_positives, len(benign)),
        estimate(hits, sizes),
        estimate(hits.sum(1), sizes.sum()),
        dict(zip(names.families, map(estimate, hits.T, sizes), strict=True)),
    )


@dataclass(frozen=True)
class Scored:
    """One model's results."""

    title: str
    detector: Detector
    dga: Results
    benign: Results
    own: Point  # at the model's own threshold
    at_rates: dict[float, Point | None]  # None where the benign names are too few

    @classmethod
    def of(cls, title: str, detector: Detector, names: EvaluationSet) -> Self:
        dga, benign = detector.score_block(names.dga), detector.score_block(names.benign)
        scores = names, dga.millionths, benign.millionths
        own = point_at(*scores, detector.fpr, detector.model.threshold(detector.fpr))
        at_rates = {
            fpr: None if too_few_for(fpr, len(benign)) else point_at(*scores, fpr, None) for fpr in RATES
        }
        return cls(title, detector, dga, benign, own, at_rates)

    def notes(self) -> Iterator[str]:
        if caveat := self.detector.model.caveat(self.detector.fpr):
            yield f"its own threshold is rough: {caveat}"
        if self.own.false_positive_rate.rate > max(self.own.pooled.rate, 0.5):
            yield "it flags more benign names than DGA ones: are --dga and --benign swapped?"
        if unscored := int((self.dga.millionths < 0).sum()):
            yield f"DGA names that are skipped or invalid, and count as misses: {unscored:,}"
        if hidden := self.dga.reasons.count("established"):
            yield f"DGA names that are taken for established sites, and count as misses: {hidden:,}"
        if known := self.benign.reasons.count("established"):
            yield (
                f"benign names that are established, and so never flagged: {known:,} "
                f"({known / len(self.benign):.1%}). --no-established scores them"
            )


@dataclass(frozen=True)
class Evaluation:
    names: EvaluationSet
    models: Sequence[Scored]

    @property
    def family_sizes(self) -> dict[str, int]:
        """Each family's count of names, starting with the family that the first model finds least of."""
        sizes = zip(self.names.families, np.bincount(self.names.family_numbers).tolist(), strict=True)
        return dict(sorted(sizes, key=lambda pair: self.models[0].own.families[pair[0]].rate))

    def notes(self) -> Iterator[str]:
        """Yield what a reader of the figures has to know."""
        yield from filter(None, (too_few_for(fpr, len(self.names.benign)) for fpr in RATES))
        if self.names.disputed:
            yield f"domains listed as both DGA and benign, which count on both sides: {self.names.disputed:,}"
        digests = {receipt.sha256: receipt.file for receipt in self.names.inputs if receipt.sha256}
        for model in self.models:
            prefix = f"{model.title}: " if len(self.models) > 1 else ""
            yield from (prefix + note for note in model.notes())
            for digest, file in digests.items():
                if digest in str(model.detector.model.manifest):  # as an input of training or of any update
                    yield f"{prefix}the model was made from {file}, so figures on that file flatter it"
