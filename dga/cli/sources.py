"""The options of the commands that read DGA and benign files."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dga import InputError
from dga._util.files import write_lock
from dga.cli.options import field_option, format_option, path_option, print_message

if TYPE_CHECKING:
    from dga.datasets import LoadOptions, Role
    from dga.model import Model

DGA_PANEL = "Reading the --dga files"
BENIGN_PANEL = "Reading the benign files"


DgaFiles = Annotated[list[Path], path_option("--dga", help="A feed or list of DGA names. Repeatable.")]
BenignFiles = Annotated[
    list[Path],
    path_option("--benign", help="A list or DNS log of benign names. Repeatable."),
]
CalibrationFiles = Annotated[
    list[Path],
    path_option(
        "--calibrate",
        help="Clean traffic to set thresholds on, and never learn from. Repeatable.",
    ),
]
Seed = Annotated[
    int,
    typer.Option(
        "--seed", metavar="N", min=0, max=2**31, help="The same inputs and seed give the same result."
    ),
]
Output = Annotated[Path, path_option("--output", "-o", help="Where to write the model.")]
Family = Annotated[
    str | None,
    typer.Option(
        "--family", metavar="NAME", help="The family of names that have none.", rich_help_panel=DGA_PANEL
    ),
]
OnlyFamily = Annotated[
    list[str],
    typer.Option(
        "--only-family", metavar="NAME", help="Take this family alone. Repeatable.", rich_help_panel=DGA_PANEL
    ),
]
ExcludeFamily = Annotated[
    list[str],
    typer.Option(
        "--exclude-family",
        metavar="NAME",
        help="Leave this family out. Repeatable.",
        rich_help_panel=DGA_PANEL,
    ),
]
AllDga = Annotated[
    bool,
    typer.Option(
        "--all-dga",
        help="Take every name of a threat feed or blocklist for DGA.",
        rich_help_panel=DGA_PANEL,
    ),
]


def build_load_options(
    family: Family = None,
    only_family: OnlyFamily = [],
    exclude_family: ExcludeFamily = [],
    all_dga: AllDga = False,
    input_format: Annotated[str | None, format_option(rich_help_panel=DGA_PANEL)] = None,
    field: Annotated[str | None, field_option(rich_help_panel=DGA_PANEL)] = None,
    benign_input_format: Annotated[str | None, format_option(rich_help_panel=BENIGN_PANEL)] = None,
    benign_field: Annotated[str | None, field_option(rich_help_panel=BENIGN_PANEL)] = None,
) -> "LoadOptions":
    """Collect the options that say how to read the files, and which of their names to take."""
    from dga.datasets import LoadOptions

    families = family, tuple(only_family), tuple(exclude_family)
    return LoadOptions(*families, all_dga, input_format, field, benign_input_format, benign_field)


def with_roles(
    dga: Sequence[Path], benign: Sequence[Path], calibration: Sequence[Path]
) -> list[tuple[Path, "Role"]]:
    """Return each file with its role, after checking that it exists."""
    from dga.datasets import Role
    from dga.datasets.parts import part_files

    for source in {*dga, *benign, *calibration} - {Path("-")}:
        part_files(source)[0].stat()  # a mistyped name fails now, and not after the files before it are read
    files = {Role.DGA: dga, Role.BENIGN: benign, Role.CALIBRATION: calibration}
    return [(source, role) for role, sources in files.items() for source in sources]


def check_writable(output: Path, inputs: Sequence[Path] = ()) -> None:
    """Raise an error before the work starts if `output` cannot be written, or is one of the inputs."""
    if output.is_dir() or not os.access(output.resolve().parent, os.W_OK):
        raise InputError(f"cannot write {output}: give a file in a folder that exists and is writable")
    if output.is_file() and any(file.exists() and output.samefile(file) for file in inputs):
        raise InputError(f"{output} is an input too, and would be lost: write to another file")
    if str(output) == "shipped":
        raise InputError('the word "shipped" stands for the shipped model: write to another file')


def locked(output: Path) -> AbstractContextManager[None]:
    """Return the lock that makes the commands that replace `output` run in turn."""
    return write_lock(output, partial(print_message, f"waiting for another command that writes {output}"))


def save_model(model: "Model", output: Path, base: "Model | None" = None) -> None:
    """Save a model, after keeping the one at `output` if that has learned more. Hold the lock meanwhile."""
    from dga.training.update.history import back_up

    if backup := back_up(output, model, base):
        had = "; ".join(loss.subject + " (an earlier version)" * loss.is_superseded for loss in backup.losses)
        advice = ". To add to a model, give it as --model" if base else ""
        print_message(f"warning: {output} is kept as {backup.path}, since the new model lacks {had}{advice}")
    model.save(output)
