"""`dga evaluate`: how good a model is on the user's own names."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dga import DEFAULT_FPR, InputError
from dga.cli import options, sources
from dga.errors import require_extra

if TYPE_CHECKING:
    from dga.datasets import LoadOptions

EXAMPLE = (
    "dga evaluate --dga feed.csv --benign sites.txt --model shipped --model site.dga --report report.html"
)
MAX_PLOTTED = 12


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
        Path | None, sources.file_option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    plot_family: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="A family whose entropy the page plots. Repeatable."),
    ] = [],
    output_format: options.ReportFormat = "table",
    fpr: options.Fpr = DEFAULT_FPR,
    no_established: options.NoEstablished = False,
) -> None:
    """Measure detection at fixed false-positive rates, overall and for each family."""
    from dga._util.files import atomic_write
    from dga.datasets.evaluation_set import read_evaluation_set
    from dga.detector import quiet_detector
    from dga.evaluation.metrics import Evaluation, ModelEvaluation
    from dga.model import load_model, model_path
    from dga.reports.evaluation import as_json, as_text

    if len(models) > 2:
        raise InputError("give --model once, or twice to compare two models")
    if len(plot_family) > (MAX_PLOTTED if report else 0):
        raise InputError(f"--plot-family needs --report, and takes at most {MAX_PLOTTED} families")
    paths = list(map(model_path, models)) or [model_path()]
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
        if report:
            from dga.reports.evaluation_page import page

            progress("Drawing", 0.7)
            html = page(evaluation, notes, plot_family)
            with atomic_write(report) as file:
                file.write(html.encode())
    print(as_json(evaluation, notes) if output_format == "json" else as_text(evaluation, notes))


def titles_of(models: list[Path]) -> list[str]:
    """Return a title for each model: its file's name, with the folder only where that tells them apart."""
    from dga.model import SHIPPED

    short = ["shipped model" if path == SHIPPED else path.name for path in models]
    return short if len(set(short)) == len(short) else list(map(str, models))
