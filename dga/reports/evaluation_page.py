"""An evaluation as one HTML page that needs no network and no script."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import date
from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined

import dga
from dga.datasets.options import normalise_family
from dga.errors import InputError
from dga.evaluation.checks import Check
from dga.evaluation.metrics import Evaluation, ModelEvaluation
from dga.reports import evaluation as tables
from dga.reports.evaluation_plots import (
    BENIGN_COLOUR,
    DGA_COLOUR,
    PANELS_ACROSS,
    entropy_figure,
    roc_figure,
    scores_figure,
)
from dga.reports.plots import COLOUR_NAMES, COLOURS, figure_bytes, plot_style
from dga.reports.tables import Table, percent, rate_name
from dga.writers.escapes import one_line

MAX_ERRORS_SHOWN = 15  # in each list of errors
MISSES_PER_FAMILY = 3  # so that one family does not fill the list
MILLION = 1_000_000
DGA_PER_MILLION = 1000  # an assumed base rate, to show what share of alerts would be real
WELL_COVERED = 0.9  # the detection rate from which a family counts as caught


def per_million(rate: float) -> str:
    return f"{rate * MILLION:,.0f}"


def alerts(evaluation: Evaluation) -> Table:
    """Return the false and real alerts to expect from a million names, at each operating point."""
    rows, is_comparison = [], len(evaluation.models) > 1
    for model in evaluation.models:
        for title, point in tables.operating_points(model).items():
            if point:
                fpr, real = point.false_positive_rate, point.mean.rate * DGA_PER_MILLION
                raised = real + fpr.rate * (MILLION - DGA_PER_MILLION)
                false_alerts = f"{per_million(fpr.rate)} ({per_million(fpr.low)}-{per_million(fpr.high)})"
                share = percent(real / raised, 0) if raised else "no alerts"
                rows.append([*[model.title] * is_comparison, title, false_alerts, f"{real:,.0f}", share])
    header = ["at", "false alerts", f"found, of {DGA_PER_MILLION:,} DGA names", "alerts that are real"]
    return Table("", [*["model"] * is_comparison, *header], rows, 1 + is_comparison)


def false_positives(model: ModelEvaluation) -> Table:
    """Return the flagged benign names with the highest scores."""
    flagged = model.benign.take(model.benign.is_dga)
    worst = flagged.take(np.argsort(-flagged.millionths, kind="stable")[:MAX_ERRORS_SHOWN])
    rows = [[result.domain or result.name, result.family or "", f"{result.score:.4f}"] for result in worst]
    return Table(f"Benign names flagged: {len(flagged):,}", ["name", "taken for", "score"], rows, 2)


def misses(model: ModelEvaluation, evaluation: Evaluation) -> Table:
    """Return the missed DGA names with the lowest scores, a few of each family."""
    names, missed = evaluation.names, np.flatnonzero(~model.dga.is_dga)
    order = missed[np.argsort(model.dga.millionths[missed], kind="stable")]
    shown = np.zeros(len(names.families), int)
    max_per_family = max(
        MISSES_PER_FAMILY, MAX_ERRORS_SHOWN // max(len(np.unique(names.family_numbers[missed])), 1)
    )
    rows: list[list[str]] = []
    for row, family in zip(order.tolist(), names.family_numbers[order].tolist(), strict=True):
        shown[family] += 1
        if shown[family] <= max_per_family and len(rows) < MAX_ERRORS_SHOWN:
            result = model.dga[row]
            rows.append(
                [result.domain or result.name, names.families[family], result.reason or f"{result.score:.4f}"]
            )
    return Table(f"DGA names missed: {len(missed):,}", ["name", "family", "score"], rows, 2)


def families_to_plot(evaluation: Evaluation, wanted: Sequence[str]) -> list[str]:
    """Return the families asked for, or else some that range from the hardest to the easiest."""
    families = list(evaluation.family_sizes)
    for family in wanted:
        if normalise_family(family) not in families:
            raise InputError(f"cannot plot the family {family!r}: the feeds hold no names of it")
    sample = [families[round(rank)] for rank in np.linspace(0, len(families) - 1, PANELS_ACROSS)]
    return list(dict.fromkeys(map(normalise_family, wanted or sample)))


def page(
    evaluation: Evaluation,
    notes: Sequence[str],
    plot_families: Sequence[str] = (),
    checks: Sequence[Check] = (),
) -> str:
    """Return the HTML report, with its plots embedded."""
    families, models = families_to_plot(evaluation, plot_families), evaluation.models
    with plot_style():
        figures = {
            "roc": roc_figure(evaluation),
            "scores": scores_figure(evaluation),
            "entropy": entropy_figure(evaluation, families),
        }
        pictures = {name: b64encode(figure_bytes(figure, "svg")).decode() for name, figure in figures.items()}
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        text=one_line,
        percent=percent,
        rate_name=rate_name,
        per_million=per_million,
        count="{:,}".format,
        with_interval=tables.with_interval,
    )
    return environment.from_string(
        files("dga.reports").joinpath("evaluation_page.html").read_text("utf-8")
    ).render(
        version=dga.__version__,
        today=date.today(),
        colours=COLOURS,
        dga_colour=COLOUR_NAMES[DGA_COLOUR],
        benign_colour=COLOUR_NAMES[BENIGN_COLOUR],
        well_covered=WELL_COVERED,
        dga_per_million=DGA_PER_MILLION,
        names=evaluation.names,
        models=models,
        sizes=evaluation.family_sizes,
        notes=notes,
        pictures=pictures,
        overall=list(map(tables.overall, models)),
        comparison=tables.comparison(*models) if len(models) == 2 else None,
        difference=tables.difference_by_family(evaluation),
        checks=tables.check_results(evaluation, checks),
        passed=all(check.passed for check in checks),
        alerts=alerts(evaluation),
        by_family=[tables.by_family(model, evaluation.family_sizes) for model in models],
        errors=[(false_positives(model), misses(model, evaluation)) for model in models],
        inputs=list(tables.input_report(evaluation)),
    )
