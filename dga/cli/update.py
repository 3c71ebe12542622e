"""`dga update`: add new families or false positives to a model in seconds."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from dga import InputError
from dga.cli import options, sources
from dga.writers.escapes import one_line

if TYPE_CHECKING:
    from dga.datasets import LoadOptions

EXAMPLE = "dga update --dga names.txt --family newbot -o site.dga"


@options.with_options("load_options", sources.build_load_options)
def update(
    load_options: "LoadOptions",
    output: sources.Output,
    dga_files: sources.DgaFiles = [],
    benign_files: Annotated[
        list[Path],
        options.path_option(
            "--benign", help="Your list of names to clear, or a DNS log to suggest some from. Repeatable."
        ),
    ] = [],
    calibrate: sources.CalibrationFiles = [],
    model: options.ModelPath = None,
) -> None:
    """Add new families or clear false positives in a model, without its training data."""
    if not (dga_files or benign_files or calibrate):
        raise InputError("nothing to learn: give --dga, --benign or --calibrate")
    if not dga_files and (load_options.family or load_options.only_family or load_options.exclude_family):
        raise InputError("--family, --only-family and --exclude-family need --dga")
    sources.check_writable(output, [*dga_files, *benign_files, *calibrate])
    with sources.locked(output), options.progress_bar() as progress:
        from dga.datasets import read_source
        from dga.detector import quiet_detector
        from dga.model import SHIPPED, load_model, model_path
        from dga.reports.model_info import describe_update
        from dga.training.update.history import losses_at
        from dga.training.update.updater import update

        base, path = load_model(model), model_path(model)
        inputs = sources.with_roles(dga_files, benign_files, calibrate)
        load_options = replace(load_options, contamination_detector=partial(quiet_detector, base))
        parser = base.scorer.featurizer.parser
        datasets = [read_source(path, role, parser, load_options) for path, role in inputs]
        load_options.check_families({family for raw in datasets for family in raw.feed_families})
        result = update(base, datasets, progress=progress)
        if not result.is_unchanged:
            sources.save_model(result.model, output, base)
        elif output.resolve() == path.resolve() or losses_at(output, base, base):
            options.print_message(f"nothing was learned from the findings: {output} is left as it was")
        else:  # a job's next step needs the file
            result.model.replace(updates=base.manifest.updates).save(output)
            options.print_message(f"nothing was learned from the findings: {output} is a copy of the base")
    for review in result.reviews:
        options.print_message(
            f"warning: {review.file} is a {review.kind}, and cleared nothing: only your own list does"
        )
    print(f"Base: {'the shipped model' if path == SHIPPED else one_line(str(path))}")
    print(describe_update(result))
