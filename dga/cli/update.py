"""`dga update`: teach a model new names in seconds."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from dga import InputError
from dga.cli import options, sources

if TYPE_CHECKING:
    from dga.intake import Selection

EXAMPLE = "dga update --dga sightings.txt --family newbot -o site.dga"


@options.with_options("selection", sources.select)
def update(
    selection: "Selection",
    output: sources.Output,
    dga_files: sources.DgaFiles = [],
    benign_files: sources.BenignFiles = [],
    calibrate: sources.CalibrationFiles = [],
    model: options.ModelPath = None,
) -> None:
    """Teach a model new families or its false positives, without its training data."""
    if not (dga_files or benign_files or calibrate):
        raise InputError("nothing to learn: give --dga, --benign or --calibrate")
    sources.check_writable(output)
    with options.progress_bar() as progress:
        from dga.detector import quiet_detector
        from dga.intake import read_sources
        from dga.model import load_model
        from dga.training.update import update
        from dga.writers.provenance import describe_update

        base = load_model(model)
        inputs = sources.with_roles(dga_files, benign_files, calibrate)
        selection = replace(selection, watchdog=partial(quiet_detector, base))
        taught, changes = update(
            base, read_sources(inputs, base.scorer.featurizer.parser, selection), progress
        )
        taught.save(output)
    print(describe_update(taught, changes))
