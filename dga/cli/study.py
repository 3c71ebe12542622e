"""`dga study`: what a model learns from the user's data, and how it should be built."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dga.cli import options, sources
from dga.errors import require_extra

if TYPE_CHECKING:
    from dga.datasets import LoadOptions

EXAMPLE = "dga study features --dga feed.csv --benign tranco.zip --plots pictures"
DEFAULT_SAMPLES = {"features": 200_000, "complexity": 100_000, "ensemble": 100_000}


@options.with_options("load_options", sources.build_load_options)
def study(
    load_options: "LoadOptions",
    question: Annotated[
        Literal["features", "complexity", "ensemble"],
        typer.Argument(
            help="Which features carry signal? Is the model under- or overfit? Does combining help?"
        ),
    ],
    dga_files: sources.DgaFiles,
    benign_files: sources.BenignFiles,
    calibrate: sources.CalibrationFiles = [],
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
    seed: sources.Seed = 0,
) -> None:
    """Study features, model complexity or ensembles on a sample of your names."""
    if plots:
        require_extra("plot", "matplotlib")
        plots.mkdir(parents=True, exist_ok=True)
        picture = plots / f"{question}.png"
        sources.check_writable(picture)
    with options.progress_bar() as progress:
        from dga.detector import Detector
        from dga.reports.study import as_json, as_text
        from dga.study import run_study
        from dga.training import pipeline
        from dga.training.config import TrainingConfig
        from dga.training.features.lexicon import build_lexicon

        progress("Reading", 0.02)
        lexicon = build_lexicon()
        load_options = replace(load_options, contamination_detector=partial(Detector, "shipped"))
        dataset = pipeline.load(sources.with_roles(dga_files, benign_files, calibrate), lexicon, load_options)
        result = run_study(
            question,
            dataset,
            lexicon,
            sample or DEFAULT_SAMPLES[question],
            TrainingConfig(seed=seed),
            progress,
        )
    print(as_json(result) if output_format == "json" else as_text(result))
    if plots:
        from dga.reports.study_plots import draw

        draw(result, picture)
