"""The options of the commands that read labelled names."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dga import InputError

if TYPE_CHECKING:
    from dga.intake import Role, Selection

PANEL = "Reading the --dga files"
BENIGN_PANEL = "Reading the benign files"

DgaFiles = Annotated[
    list[Path], typer.Option("--dga", metavar="FILE", help="A feed or list of DGA names. Repeatable.")
]
BenignFiles = Annotated[
    list[Path],
    typer.Option("--benign", metavar="FILE", help="A list or DNS log of benign names. Repeatable."),
]
CalibrationFiles = Annotated[
    list[Path],
    typer.Option(
        "--calibrate",
        metavar="FILE",
        help="Clean traffic to set thresholds on, and never learn from. Repeatable.",
    ),
]
Seed = Annotated[
    int,
    typer.Option(
        "--seed", metavar="N", min=0, max=2**31, help="The same inputs and seed give the same result."
    ),
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the model.")]
Family = Annotated[
    str | None,
    typer.Option(
        "--family", metavar="NAME", help="The family of names that have none.", rich_help_panel=PANEL
    ),
]
OnlyFamily = Annotated[
    list[str],
    typer.Option(
        "--only-family", metavar="NAME", help="Take this family alone. Repeatable.", rich_help_panel=PANEL
    ),
]
ExcludeFamily = Annotated[
    list[str],
    typer.Option(
        "--exclude-family", metavar="NAME", help="Leave this family out. Repeatable.", rich_help_panel=PANEL
    ),
]
AllDga = Annotated[
    bool,
    typer.Option(
        "--all-dga", help="Vouch that a threat feed or blocklist holds only DGA names.", rich_help_panel=PANEL
    ),
]
format_option = partial(typer.Option, metavar="NAME", help="Their format, if it is not recognised.")
field_option = partial(typer.Option, metavar="FIELD", help="The names' column or JSON path.")


def select(
    family: Family = None,
    only_family: OnlyFamily = [],
    exclude_family: ExcludeFamily = [],
    all_dga: AllDga = False,
    input_format: Annotated[str | None, format_option(rich_help_panel=PANEL)] = None,
    field: Annotated[str | None, field_option(rich_help_panel=PANEL)] = None,
    benign_input_format: Annotated[str | None, format_option(rich_help_panel=BENIGN_PANEL)] = None,
    benign_field: Annotated[str | None, field_option(rich_help_panel=BENIGN_PANEL)] = None,
) -> "Selection":
    from dga.intake import Selection

    families = family, tuple(only_family), tuple(exclude_family)
    return Selection(*families, all_dga, input_format, field, benign_input_format, benign_field)


def with_roles(
    dga: Sequence[Path], benign: Sequence[Path], calibration: Sequence[Path]
) -> list[tuple[Path, "Role"]]:
    from dga.intake import Role
    from dga.intake.receipts import part_files

    for path in {*dga, *benign, *calibration} - {Path("-")}:
        part_files(path)[0].stat()  # a mistyped name fails now, and not after the files before it are read
    files = {Role.DGA: dga, Role.BENIGN: benign, Role.CALIBRATION: calibration}
    return [(path, role) for role, paths in files.items() for path in paths]


def check_writable(output: Path) -> None:
    """Fail now, and not after minutes of work."""
    if output.is_dir() or not os.access(output.resolve().parent, os.W_OK):
        raise InputError(f"cannot write {output}: give a file in a folder that exists and is writable")
