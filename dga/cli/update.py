"""`dga update`: teach a model new names in seconds."""

from pathlib import Path
from typing import Annotated

import typer

from dga import InputError
from dga.cli import options, sources

EXAMPLE = "dga update --dga sightings.txt --family newbot -o site.dga"


def update(
    output: sources.Output,
    dga_files: sources.DgaFiles = [],
    benign_files: sources.BenignFiles = [],
    calibrate: Annotated[
        list[Path],
        typer.Option(metavar="FILE", help="Your own clean traffic, to set the thresholds on. Repeatable."),
    ] = [],
    model: options.ModelPath = None,
    family: sources.Family = None,
    only_family: sources.OnlyFamily = [],
    exclude_family: sources.ExcludeFamily = [],
    all_dga: sources.AllDga = False,
    input_format: options.InputFormat = None,
    field: options.Field = None,
) -> None:
    """Teach a model new families or its false positives, without its training data."""
    if not (dga_files or benign_files or calibrate):
        raise InputError("nothing to learn: give --dga, --benign or --calibrate")
    sources.check_writable(output)
    with options.progress_bar() as progress:
        from dga.model import load_model
        from dga.training.examples import Role
        from dga.training.intake import Selection, read_sources
        from dga.training.update import update
        from dga.writers.provenance import describe_update

        base = load_model(model)
        selection = Selection(family, tuple(only_family), tuple(exclude_family), all_dga, input_format, field)
        files = {Role.DGA: dga_files, Role.BENIGN: benign_files, Role.CALIBRATION: calibrate}
        inputs = [(path, role) for role in files for path in files[role]]
        taught, changes = update(
            base, read_sources(inputs, base.scorer.featurizer.parser, selection), progress
        )
        taught.save(output)
    print(describe_update(taught, changes))
