"""An evaluation as tables or as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple

import msgspec

from dga.evaluation.checks import Check
from dga.evaluation.intervals import Estimate
from dga.evaluation.metrics import Evaluation, ModelEvaluation, OperatingPoint
from dga.reports.model_info import format_counts, input_lines
from dga.reports.tables import UNMEASURED, Table, bullets, percent, rate_name
from dga.writers.escapes import decodable, one_line


def with_interval(estimate: Estimate, decimals: int = 1) -> str:
    low, high = (f"{100 * bound:.{decimals}f}" for bound in (estimate.low, estimate.high))
    return f"{percent(estimate.rate, decimals)} ({low}-{high})"


def operating_points(model: ModelEvaluation) -> dict[str, OperatingPoint | None]:
    """Return the model's operating points by their titles in a table."""
    return {
        **{f"FPR {rate_name(fpr)}": point for fpr, point in model.points_by_fpr.items()},
        "own threshold": model.at_own_threshold,
    }


def overall(model: ModelEvaluation) -> Table:
    def cells(point: OperatingPoint) -> list[str]:
        rates = (
            with_interval(point.mean),
            with_interval(point.pooled),
            with_interval(point.false_positive_rate, 3),
        )
        return [f"{point.threshold:.6f}", *rates]

    own_fpr = rate_name(model.at_own_threshold.fpr)
    return Table(
        f"Detection by {model.title}, with 95% intervals (own threshold: FPR {own_fpr})",
        ["at", "threshold", "mean over families", "pooled", "false positives"],
        [
            [title, *(cells(point) if point else ["", *[UNMEASURED] * 3])]
            for title, point in operating_points(model).items()
        ],
    )


def by_family(model: ModelEvaluation, sizes: dict[str, int]) -> Table:
    points = operating_points(model)
    rows = [
        [
            family,
            f"{size:,}",
            *(with_interval(point.families[family]) if point else UNMEASURED for point in points.values()),
        ]
        for family, size in sizes.items()
    ]
    return Table(f"Detection of each family by {model.title}", ["family", "names", *points], rows)


def comparison(first: ModelEvaluation, second: ModelEvaluation) -> Table:
    def cells(old: Estimate, new: Estimate) -> list[str]:
        disjoint = new.low > old.high or new.high < old.low
        change = f"{100 * (new.rate - old.rate):+.2f}"
        return [percent(old.rate, 2), percent(new.rate, 2), change, "apart" if disjoint else "overlap"]

    pairs = zip(operating_points(first).items(), operating_points(second).values(), strict=True)
    return Table(
        "Mean detection over families, side by side",
        ["at", first.title, second.title, "change, points", "intervals"],
        [[title, *cells(old.mean, new.mean)] for (title, old), new in pairs if old and new],
    )


def difference_by_family(evaluation: Evaluation) -> Table | None:
    """Return each family's change from the first model to the second, or None for one model."""
    if not evaluation.difference:
        return None
    sizes, models = evaluation.family_sizes, evaluation.models
    rows = [
        [
            family,
            f"{sizes[family]:,}",
            *(percent(model.at_own_threshold.families[family].rate) for model in models),
            f"{each.lost:,}",
            f"{each.gained:,}",
            "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * share for share in astuple(each.change))),
        ]
        for family, each in evaluation.difference.families.items()
    ]
    header = ["family", "names", *(model.title for model in models), "lost", "gained", "change, points"]
    return Table("Change in each family at the models' own thresholds, largest loss first", header, rows)


def check_results(evaluation: Evaluation, checks: Sequence[Check]) -> Table | None:
    """Return each check's result, or None if there are no checks."""
    rows = [
        [check.name.replace("_", " "), check.status, "; ".join(filter(None, [check.detail, check.warning]))]
        for check in checks
    ]
    result = "passed" if all(check.passed for check in checks) else "failed"
    title = f"Checks of {evaluation.models[-1].title}: {result}"
    return Table(title, ["check", "status", "detail"], rows, 3) if checks else None


def input_report(evaluation: Evaluation) -> Iterator[str]:
    names = evaluation.names
    yield from map(one_line, input_lines(names.inputs, names.dropped))
    sizes = {"DGA names": len(names.dga), "families": len(names.families), "benign names": len(names.benign)}
    yield f"  Measured on: {format_counts(sizes)}"


def as_text(evaluation: Evaluation, notes: Sequence[str], checks: Sequence[Check] = ()) -> str:
    """Return the tables and notes. The overall figures come late, where a terminal leaves them in view."""
    models = evaluation.models
    parts = [
        "\n".join(["Inputs", *input_report(evaluation)]),
        *(by_family(model, evaluation.family_sizes) for model in models),
        difference_by_family(evaluation),
        *map(overall, models),
        comparison(*models) if len(models) == 2 else "",
        bullets("Notes", notes),
        check_results(evaluation, checks),
    ]
    return "\n\n".join(map(str, filter(None, parts)))


def as_json(evaluation: Evaluation, notes: Sequence[str], checks: Sequence[Check] = ()) -> str:
    names = evaluation.names
    models = [
        {
            "model": decodable(model.title),
            "at_fpr": {f"{fpr:g}": point and asdict(point) for fpr, point in model.points_by_fpr.items()},
            "own_threshold": asdict(model.at_own_threshold),
        }
        for model in evaluation.models
    ]
    document = {
        "inputs": msgspec.to_builtins(names.inputs),
        "dropped": dict(names.dropped),
        "names": {"dga": len(names.dga), "benign": len(names.benign)},
        "families": evaluation.family_sizes,
        "models": models,
        "difference": evaluation.difference and asdict(evaluation.difference),
        "checks": list(map(asdict, checks)),
        "passed": all(check.passed for check in checks) if checks else None,
        "notes": list(map(decodable, notes)),
    }
    return json.dumps(document, indent=2)
