"""`dga update`: add new families or false positives to a model in seconds."""

from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from dga import InputError, ModelError
from dga._util.files import atomic_write
from dga.cli import options, sources
from dga.writers.escapes import one_line

if TYPE_CHECKING:
    from dga.datasets import LoadOptions
    from dga.model import Model

EXAMPLE = "dga update --dga names.txt --family newbot -o site.dga"


@options.with_options("load_options", sources.build_load_options)
def update(
    load_options: "LoadOptions",
    output: sources.Output,
    dga_files: sources.DgaFiles = [],
    benign_files: sources.BenignFiles = [],
    calibrate: sources.CalibrationFiles = [],
    model: options.ModelPath = None,
) -> None:
    """Add new families or clear false positives in a model, without its training data."""
    if not (dga_files or benign_files or calibrate):
        raise InputError("nothing to learn: give --dga, --benign or --calibrate")
    if not dga_files and (load_options.family or load_options.only_family or load_options.exclude_family):
        raise InputError("--family, --only-family and --exclude-family need --dga")
    sources.check_writable(output, [*dga_files, *benign_files, *calibrate])
    with options.progress_bar() as progress:
        from dga.datasets import read_sources
        from dga.detector import quiet_detector
        from dga.model import SHIPPED, load_model, model_path
        from dga.reports.model_info import describe_update
        from dga.training.update.updater import update

        base = load_model(model)
        inputs = sources.with_roles(dga_files, benign_files, calibrate)
        load_options = replace(load_options, contamination_detector=partial(quiet_detector, base))
        updated, changes = update(
            base, read_sources(inputs, base.scorer.featurizer.parser, load_options), progress=progress
        )
        if model is None:
            back_up_output(output, base, updated)
        updated.save(output)
    path = model_path(model)
    print(f"Base: {'the shipped model' if path == SHIPPED else one_line(str(path))}")
    print(describe_update(updated, changes))


def back_up_output(output: Path, base: "Model", updated: "Model") -> None:
    """Keep a copy of the output, if it has learned what an update that starts from the base model lacks."""
    from dga.model import read_model

    try:
        old = read_model(output) if output.is_file() else base
    except ModelError:
        return
    if learned_subjects(old) - learned_subjects(updated) or old.manifest.inputs != base.manifest.inputs:
        names = (output.with_name(f"{output.name}.{number}.old") for number in count(1))
        backup = next(name for name in names if not name.exists())
        with atomic_write(backup) as file:
            file.write(output.read_bytes())
        options.print_message(
            f"warning: {output} had learned what the new model has not, and is kept as {backup}. "
            "To add to a model, give it as --model"
        )


def learned_subjects(model: "Model") -> set[str]:
    """Return a model's families, and the benign and calibration files that its updates learned."""
    inputs = (each for update in model.manifest.updates for each in update.inputs)
    return {*model.families, *(each.file for each in inputs if each.role != "dga")}
