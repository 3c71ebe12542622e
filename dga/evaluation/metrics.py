"""Score an evaluation set, and measure detection and false positives at each threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dga.datasets.evaluation_set import EvaluationSet
from dga.detector import Detector
from dga.errors import Argument, Message
from dga.evaluation.intervals import Estimate, mean_change, mean_rate
from dga.model.scorer import SCORE_UNITS
from dga.model.thresholds import RATES, threshold_at, too_few_for
from dga.results import Results


@dataclass(frozen=True)
class OperatingPoint:
    """The detection and false-positive rates at one threshold. The fields are keys of the JSON report."""

    fpr: float  # the target false-positive rate
    threshold: float
    false_positives: int
    false_positive_rate: Estimate
    mean: Estimate  # detection, averaged over families
    pooled: Estimate  # detection of all DGA names together
    families: dict[str, Estimate]


def operating_point(
    names: EvaluationSet, dga: NDArray[Any], benign: NDArray[Any], fpr: float, threshold: int | None
) -> OperatingPoint:
    """Return the rates at `threshold`, or if that is None at the one that gives `fpr`.

    Scores and the threshold are in millionths.
    """
    if threshold is None:
        # The threshold is itself an estimate, so measure at both ends of its confidence interval too.
        fpr_interval = mean_rate(fpr * len(benign), len(benign))
        thresholds = [threshold_at(benign, rate) for rate in (fpr, fpr_interval.low, fpr_interval.high)]
    else:
        thresholds = [threshold] * 3
    sizes = np.bincount(names.family_numbers)
    hits = np.array([np.bincount(names.family_numbers, dga > each) for each in thresholds])

    def estimate(hits: NDArray[Any], sizes: NDArray[Any]) -> Estimate:
        central, strict, lenient = (mean_rate(each, sizes) for each in hits)
        return central.widened(strict.rate, lenient.rate)

    false_positives = int((benign > thresholds[0]).sum())
    return OperatingPoint(
        fpr,
        thresholds[0] / SCORE_UNITS,
        false_positives,
        mean_rate(false_positives, len(benign)),
        estimate(hits, sizes),
        estimate(hits.sum(1), sizes.sum()),
        dict(zip(names.families, map(estimate, hits.T, sizes), strict=True)),
    )


@dataclass(frozen=True)
class ModelEvaluation:
    """One model's results and operating points on an evaluation set."""

    title: str
    detector: Detector
    dga: Results
    benign: Results
    at_own_threshold: OperatingPoint  # at the threshold that the model uses
    points_by_fpr: dict[float, OperatingPoint | None]  # None where the benign names are too few

    @classmethod
    def of(cls, title: str, detector: Detector, names: EvaluationSet) -> Self:
        dga, benign = detector.score_block(names.dga), detector.score_block(names.benign)
        scores = names, dga.millionths, benign.millionths
        at_own_threshold = operating_point(*scores, detector.fpr, detector.model.threshold(detector.fpr))
        points_by_fpr = {
            fpr: None if too_few_for(fpr, len(benign)) else operating_point(*scores, fpr, None)
            for fpr in RATES
        }
        return cls(title, detector, dga, benign, at_own_threshold, points_by_fpr)

    def notes(self) -> Iterator[Message]:
        """Yield the caveats on this model's figures."""
        if caveat := self.detector.model.caveat(self.detector.fpr):
            yield Message(f"its own threshold is rough: {caveat}")
        if self.at_own_threshold.false_positive_rate.rate > max(self.at_own_threshold.pooled.rate, 0.5):
            both = Argument("dga_files"), " and ", Argument("benign_files")
            yield Message("it flags more benign names than DGA ones: are ", *both, " swapped?")
        if unscored := int((self.dga.millionths < 0).sum()):
            yield Message(f"DGA names that are skipped or invalid, and count as misses: {unscored:,}")
        if missed := self.dga.reasons.count("established"):
            yield Message(f"DGA names that are taken for established sites, and count as misses: {missed:,}")
        if exempt := self.benign.reasons.count("established"):
            yield Message(
                f"benign names that are established, and so never flagged: {exempt:,} "
                f"({exempt / len(self.benign):.1%}). ",
                Argument("established=False"),
                " scores them",
            )


@dataclass(frozen=True)
class FamilyDifference:
    """How a family's detection changes from one model to another. The fields are keys of the JSON report."""

    lost: int  # names that only the first model flags
    gained: int  # names that only the second flags
    change: Estimate


@dataclass(frozen=True)
class Difference:
    """The second model's detection less the first's, each at its own threshold."""

    mean: Estimate
    families: dict[str, FamilyDifference]  # largest loss first

    @classmethod
    def of(cls, names: EvaluationSet, first: ModelEvaluation, second: ModelEvaluation) -> Self:
        old, new = first.dga.is_dga, second.dga.is_dga
        sizes = np.bincount(names.family_numbers)
        gained, lost = (np.bincount(names.family_numbers, changed) for changed in (new & ~old, old & ~new))
        families = {
            family: FamilyDifference(int(losses), int(gains), mean_change(gains, losses, size))
            for family, gains, losses, size in zip(names.families, gained, lost, sizes, strict=True)
        }
        by_loss = sorted(families.items(), key=lambda pair: (pair[1].change.rate, pair[0]))
        return cls(mean_change(gained, lost, sizes), dict(by_loss))


@dataclass(frozen=True)
class Evaluation:
    """One or more models, measured on the same names."""

    names: EvaluationSet
    models: Sequence[ModelEvaluation]

    @property
    def family_sizes(self) -> dict[str, int]:
        """Each family's number of names, ordered by the first model's detection rate, lowest first."""
        sizes = zip(self.names.families, np.bincount(self.names.family_numbers).tolist(), strict=True)
        return dict(sorted(sizes, key=lambda pair: self.models[0].at_own_threshold.families[pair[0]].rate))

    @cached_property
    def difference(self) -> Difference | None:
        """How the second of two models differs from the first."""
        return Difference.of(self.names, *self.models) if len(self.models) == 2 else None

    def notes(self) -> Iterator[Message]:
        """Yield the caveats on the evaluation set and on each model's figures."""
        yield from map(Message, filter(None, (too_few_for(fpr, len(self.names.benign)) for fpr in RATES)))
        if disputed := self.names.conflicts:
            yield Message(f"domains listed as both DGA and benign, which count on both sides: {disputed:,}")
        digests = {source.sha256: source.file for source in self.names.inputs if source.sha256}
        for model in self.models:
            prefix = f"{model.title}: " if len(self.models) > 1 else ""
            yield from (Message(prefix, *note.args) for note in model.notes())
            for digest, file in digests.items():
                if digest in str(model.detector.model.manifest):  # as an input of training or of any update
                    yield Message(
                        f"{prefix}the model was made from {file}, so figures on that file flatter it"
                    )
