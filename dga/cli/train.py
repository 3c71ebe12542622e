"""`dga train`: a new model from feeds and benign lists."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dga.cli import options, sources

EXAMPLE = "dga train --dga feed.csv --benign tranco.zip -o site.dga"


def train(
    dga_files: sources.DgaFiles,
    output: sources.Output,
    benign_files: sources.BenignFiles = [],
    calibrate: Annotated[
        list[Path],
        typer.Option(
            metavar="FILE", help="Benign names to set thresholds on, and never learn from. Repeatable."
        ),
    ] = [],
    established: Annotated[
        list[Path],
        typer.Option(metavar="FILE", help="Long-popular names, in place of the shipped model's. Repeatable."),
    ] = [],
    words: Annotated[
        list[Path], typer.Option(metavar="FILE", help="Your own words, for the dictionary. Repeatable.")
    ] = [],
    learner: Annotated[
        Literal["forest", "boosted", "memorizing", "stack"], typer.Option(help="How the trees are grown.")
    ] = "forest",
    seed: Annotated[
        int, typer.Option(min=0, max=2**31, help="The same inputs and seed give the same model.")
    ] = 0,
    family: sources.Family = None,
    only_family: sources.OnlyFamily = [],
    exclude_family: sources.ExcludeFamily = [],
    all_dga: sources.AllDga = False,
    input_format: options.InputFormat = None,
    field: options.Field = None,
) -> None:
    """Learn a new model from DGA feeds and benign names."""
    sources.check_writable(output)
    with options.progress_bar() as progress:
        from dga.training import pipeline
        from dga.training.examples import Role
        from dga.training.intake import Selection
        from dga.training.lexicon import build_lexicon
        from dga.training.settings import Settings
        from dga.training.top_lists import read_top_lists
        from dga.writers.provenance import describe

        progress("Reading", 0.02)
        lexicon = build_lexicon(words, established)
        selection = Selection(family, tuple(only_family), tuple(exclude_family), all_dga, input_format, field)
        files = {Role.DGA: dga_files, Role.BENIGN: benign_files, Role.CALIBRATION: calibrate}
        given = [] if benign_files else [read_top_lists(lexicon.parser)]
        inputs = [(path, role) for role in files for path in files[role]]
        dataset = pipeline.load(inputs, lexicon, selection, given)
        model = pipeline.fit(
            pipeline.prepare(dataset, lexicon, seed, progress), Settings(learner, seed), progress
        )
        model.save(output)
    print(describe(model))
