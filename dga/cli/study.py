"""`dga study`: what a model learns from the user's data, and how it should be built."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dga.cli import options, sources

EXAMPLE = "dga study features --dga feed.csv --benign tranco.zip --plots pictures"
DEFAULT_SAMPLES = {"features": 200_000, "complexity": 100_000, "ensemble": 100_000}


def study(
    question: Annotated[
        Literal["features", "complexity", "ensemble"],
        typer.Argument(
            help="Which features carry signal? Is the model under- or overfit? Does combining help?"
        ),
    ],
    dga_files: sources.DgaFiles,
    benign_files: sources.BenignFiles,
    calibrate: Annotated[
        list[Path],
        typer.Option(metavar="FILE", help="Benign names to measure false positives on. Repeatable."),
    ] = [],
    sample: Annotated[
        int | None,
        typer.Option(
            min=1000,
            metavar="N",
            help="How many names to learn from. Held-out ones all stay.",
            show_default="200,000 for features, else 100,000",
        ),
    ] = None,
    plots: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Also draw the answer there.")] = None,
    output_format: options.ReportFormat = "table",
    seed: Annotated[
        int, typer.Option(min=0, max=2**31, help="The same inputs and seed give the same answer.")
    ] = 0,
    family: sources.Family = None,
    only_family: sources.OnlyFamily = [],
    exclude_family: sources.ExcludeFamily = [],
    all_dga: sources.AllDga = False,
    input_format: options.InputFormat = None,
    field: options.Field = None,
) -> None:
    """Study features, model complexity or ensembles on a sample of your names."""
    if plots:
        from dga.errors import require_extra

        require_extra("plot", "matplotlib")
        plots.mkdir(parents=True, exist_ok=True)
        picture = plots / f"{question}.png"
        sources.check_writable(picture)
    with options.progress_bar() as progress:
        from dga.study import run_study
        from dga.training import pipeline
        from dga.training.examples import Role
        from dga.training.intake import Selection
        from dga.training.lexicon import build_lexicon
        from dga.writers.study import as_json, as_text

        progress("Reading", 0.02)
        lexicon = build_lexicon()
        selection = Selection(family, tuple(only_family), tuple(exclude_family), all_dga, input_format, field)
        files = {Role.DGA: dga_files, Role.BENIGN: benign_files, Role.CALIBRATION: calibrate}
        dataset = pipeline.load([(path, role) for role in files for path in files[role]], lexicon, selection)
        answer = run_study(question, dataset, lexicon, sample or DEFAULT_SAMPLES[question], seed, progress)
    print(as_json(answer) if output_format == "json" else as_text(answer))
    if plots:
        from dga.writers.study_plots import draw

        draw(answer, picture)
