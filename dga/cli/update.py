"""`dga update`: teach a model new names in seconds."""

from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from dga import InputError, ModelError
from dga.cli import options, sources
from dga.files import atomic_write
from dga.writers.escapes import one_line

if TYPE_CHECKING:
    from dga.intake import Selection
    from dga.model import Model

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
    if not dga_files and (selection.family or selection.only or selection.exclude):
        raise InputError("--family, --only-family and --exclude-family need --dga")
    sources.check_writable(output, [*dga_files, *benign_files, *calibrate])
    with options.progress_bar() as progress:
        from dga.detector import quiet_detector
        from dga.intake import read_sources
        from dga.model import SHIPPED, load_model, model_path
        from dga.training.update import update
        from dga.writers.provenance import describe_update

        base = load_model(model)
        inputs = sources.with_roles(dga_files, benign_files, calibrate)
        selection = replace(selection, watchdog=partial(quiet_detector, base))
        taught, changes = update(
            base, read_sources(inputs, base.scorer.featurizer.parser, selection), progress
        )
        if model is None:
            keep_what_would_be_lost(output, base, taught)
        taught.save(output)
    path = model_path(model)
    print(f"Base: {'the shipped model' if path == SHIPPED else one_line(str(path))}")
    print(describe_update(taught, changes))


def keep_what_would_be_lost(output: Path, base: "Model", taught: "Model") -> None:
    """Without --model, a second update to one file starts anew, which is easy to overlook."""
    from dga.model import read_model

    try:
        old = read_model(output) if output.is_file() else base
    except ModelError:
        return
    if taught_subjects(old) - taught_subjects(taught) or old.manifest["inputs"] != base.manifest["inputs"]:
        names = (output.with_name(f"{output.name}.{number}.old") for number in count(1))
        backup = next(name for name in names if not name.exists())
        with atomic_write(backup) as file:
            file.write(output.read_bytes())
        options.say(
            f"warning: {output} had learned what the new model has not, and is kept as {backup}. "
            "To add to a model, give it as --model"
        )


def taught_subjects(model: "Model") -> set[str]:
    """Return a model's families, and the benign files that its updates learned."""
    receipts = (receipt for update in model.manifest.get("updates", []) for receipt in update["inputs"])
    return {*model.families, *(receipt["file"] for receipt in receipts if receipt["role"] != "dga")}
