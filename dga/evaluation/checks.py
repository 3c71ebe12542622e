"""Pass or fail an evaluation's last model against the user's limits."""

from dataclasses import dataclass
from typing import Literal

from dga._util.text import first_few
from dga.errors import Argument, InputError
from dga.evaluation.intervals import Estimate
from dga.evaluation.metrics import Difference, Evaluation, OperatingPoint
from dga.model.thresholds import MIN_RATE, too_few_for

# A detection rate or a change is unmeasured if its interval crosses the limit, with a margin over this.
MAX_MARGIN = 0.05
DECIMALS = 12  # figures are rounded to this, so that one exactly at its limit passes

Status = Literal["passed", "failed", "too few"]


@dataclass(frozen=True)
class Check:
    """One limit, and whether the model keeps to it. The fields are keys of the JSON report."""

    name: str  # a field of `Limits`
    limit: float
    value: float  # in the limit's unit
    status: Status
    detail: str
    warning: str | None = None  # what a check that passed could not measure

    @property
    def passed(self) -> bool:
        return self.status == "passed"


@dataclass(frozen=True)
class Limits:
    """What a model must keep to at its own threshold. None leaves a check out."""

    min_detection: float | None = None  # of the mean over families
    max_fpr: float | None = None
    max_drop: float | None = None  # percentage points of detection lost against the first model

    def __post_init__(self) -> None:
        if self.min_detection is not None and not 0 <= self.min_detection <= 1:
            raise InputError(Argument("min_detection"), " must lie between 0 and 1, such as 0.9 or 90%")
        if self.max_fpr is not None and not MIN_RATE <= self.max_fpr < 1:
            raise InputError(Argument("max_fpr"), " must lie above 0 and below 1, such as 0.002 or 0.2%")
        if self.max_drop is not None and not 0 <= self.max_drop < 100:
            raise InputError(Argument("max_drop"), " is in percentage points, from 0 to below 100, such as 2")

    def require_models(self, count: int) -> None:
        """Raise an error if the checks cannot be made on this many models."""
        if self.max_drop is not None and count != 2:
            raise InputError(Argument("max_drop"), " compares two models: give ", Argument("model"), " twice")

    def check(self, evaluation: Evaluation) -> list[Check]:
        """Return a check of the last model for each limit that is set."""
        self.require_models(len(evaluation.models))
        point, checks = evaluation.models[-1].at_own_threshold, []
        if self.min_detection is not None:
            checks.append(check_detection(point.mean, self.min_detection))
        if self.max_fpr is not None:
            checks.append(check_fpr(point, len(evaluation.names.benign), self.max_fpr))
        if self.max_drop is not None and evaluation.difference:
            checks.append(check_drop(evaluation.difference, self.max_drop))
        return checks


def is_unmeasured(estimate: Estimate, floor: float) -> bool:
    """Return whether the true value may lie below `floor`, and far below the estimate."""
    return estimate.low < floor and estimate.rate - estimate.low > MAX_MARGIN


def check_detection(mean: Estimate, limit: float) -> Check:
    status: Status = "passed"
    detail = f"mean detection is {mean.rate:.2%}, against a minimum of {100 * limit:g}%"
    if round(mean.rate - limit, DECIMALS) < 0:
        status = "failed"
    elif is_unmeasured(mean, limit):
        status = "too few"
        detail += f", but the DGA names are too few to measure it: it may be as low as {mean.low:.1%}"
    return Check("min_detection", limit, mean.rate, status, detail)


def check_fpr(point: OperatingPoint, benign_names: int, limit: float) -> Check:
    status: Status = "passed"
    rate = point.false_positive_rate.rate
    detail = (
        f"the false-positive rate is {rate:.3%} ({point.false_positives:,} of {benign_names:,}), "
        f"against a maximum of {100 * limit:g}%"
    )
    if round(rate - limit, DECIMALS) > 0:
        status = "failed"
    elif shortage := too_few_for(limit, benign_names):
        status = "too few"
        detail += f", but {shortage}"
    return Check("max_fpr", limit, rate, status, detail)


def check_drop(difference: Difference, points: float) -> Check:
    floor, mean = -points / 100, difference.mean
    families = {family: each.change for family, each in difference.families.items()}
    losses = [
        f"{name} by {-100 * change.rate:.2f}"
        for name, change in [("the mean", mean), *families.items()]
        if change.high < floor
    ]
    status: Status = "passed"
    warning = None
    detail = f"no loss exceeds {points:g} points beyond sampling error"
    if losses:
        status, detail = "failed", f"detection fell by more than {points:g} points: {first_few(losses)}"
    elif is_unmeasured(mean, floor):
        status = "too few"
        detail = f"the DGA names are too few to rule out a mean loss of {-100 * mean.low:.1f} points"
    elif unmeasured := [family for family, change in families.items() if is_unmeasured(change, floor)]:
        warning = f"too few names to rule out a larger loss in {first_few(unmeasured)}"
    largest_loss = max(0.0, *(-100 * change.rate for change in families.values()))
    return Check("max_drop", points, largest_loss, status, detail, warning)
