"""`dga evaluate`: how good a model is on the user's own names."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dga import DEFAULT_FPR, InputError
from dga.cli import is_closed_pipe, options, sources
from dga.errors import require_extra

if TYPE_CHECKING:
    from dga.datasets import LoadOptions
    from dga.evaluation.checks import Check

EXAMPLE = (
    "dga evaluate --dga feed.csv --benign sites.txt --model shipped --model site.dga --report report.html"
)
MAX_PLOTTED = 12


def parse_points(given: str) -> float:
    """Parse percentage points, such as 2 or 2%."""
    return float(given.removesuffix("%"))


@options.with_options("load_options", sources.build_load_options)
def evaluate(
    load_options: "LoadOptions",
    dga_files: sources.DgaFiles,
    benign_files: sources.BenignFiles,
    models: Annotated[
        list[str],
        typer.Option(
            "--model",
            metavar="FILE",
            parser=options.not_empty,
            help="A model to measure, or the word shipped. Twice compares two.",
        ),
    ] = [],
    report: Annotated[
        Path | None, options.path_option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    plot_family: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="A family whose entropy the page plots. Repeatable."),
    ] = [],
    output_format: options.ReportFormat = "table",
    fpr: options.Fpr = DEFAULT_FPR,
    no_established: options.NoEstablished = False,
    min_detection: Annotated[
        float | None,
        typer.Option(
            metavar="RATE", parser=options.parse_rate, help="Exit with 1 if mean detection is lower."
        ),
    ] = None,
    max_fpr: Annotated[
        float | None,
        typer.Option(
            metavar="RATE",
            parser=options.parse_rate,
            help="Exit with 1 if the false-positive rate is higher.",
        ),
    ] = None,
    max_drop: Annotated[
        float | None,
        typer.Option(
            metavar="POINTS",
            parser=parse_points,
            help="Exit with 1 if the second model loses more detection, in the mean or in any family.",
        ),
    ] = None,
) -> None:
    """Measure detection at fixed false-positive rates, overall and for each family."""
    from dga._util.files import atomic_write
    from dga.datasets.evaluation_set import read_evaluation_set
    from dga.detector import quiet_detector
    from dga.evaluation.checks import Limits
    from dga.evaluation.metrics import Evaluation, ModelEvaluation
    from dga.model import load_model, model_path
    from dga.reports.evaluation import as_json, as_text

    if len(models) > 2:
        raise InputError("give --model once, or twice to compare two models")
    if len(plot_family) > (MAX_PLOTTED if report else 0):
        raise InputError(f"--plot-family needs --report, and takes at most {MAX_PLOTTED} families")
    paths = list(map(model_path, models)) or [model_path()]
    limits = Limits(min_detection, max_fpr, max_drop)
    limits.require_models(len(paths))
    if report:
        require_extra("plot", "matplotlib", "jinja2")
        sources.check_writable(report, [*dga_files, *benign_files, *paths])
    with options.progress_bar() as progress:
        progress("Reading", 0.1)
        detectors = [quiet_detector(load_model(path), fpr, not no_established) for path in paths]
        parser = detectors[0].model.scorer.featurizer.parser
        names = read_evaluation_set(dga_files, benign_files, parser, load_options)
        progress("Scoring", 0.4)
        pairs = zip(titles_of(paths), detectors, strict=True)
        evaluation = Evaluation(
            names, [ModelEvaluation.of(title, detector, names) for title, detector in pairs]
        )
        notes = list(map(options.with_option_names, evaluation.notes()))
        checks = limits.check(evaluation)
        if report:
            from dga.reports.evaluation_page import page

            progress("Drawing", 0.7)
            html = page(evaluation, notes, plot_family, checks)
            with atomic_write(report) as file:
                file.write(html.encode())
    print_output((as_json if output_format == "json" else as_text)(evaluation, notes, checks))
    print_checks(checks)
    raise typer.Exit(int(not all(check.passed for check in checks)))


def print_output(text: str) -> None:
    """Print `text`. A closed pipe, as after `| head`, must not end the run: its status would be 0."""
    try:
        print(text, flush=True)
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_checks(checks: list["Check"]) -> None:
    """Write a line to standard error for each check that failed or has a warning."""
    for check in checks:
        option = options.option_name(check.name)
        if not check.passed:
            options.print_message(f"{option} failed: {check.detail}")
        elif check.warning:
            options.print_message(f"warning: {option}: {check.warning}")


def titles_of(models: list[Path]) -> list[str]:
    """Return a title for each model: its file's name, with the folder only where that tells them apart."""
    from dga.model import SHIPPED

    short = ["shipped model" if path == SHIPPED else path.name for path in models]
    return short if len(set(short)) == len(short) else list(map(str, models))
