"""The options of the commands that read labelled names."""

from pathlib import Path
from typing import Annotated

import typer

PANEL = "Which DGA names count"

DgaFiles = Annotated[
    list[Path], typer.Option("--dga", metavar="FILE", help="A feed or list of DGA names. Repeatable.")
]
BenignFiles = Annotated[
    list[Path],
    typer.Option("--benign", metavar="FILE", help="A list or DNS log of benign names. Repeatable."),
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


def check_writable(output: Path) -> None:
    """Fail now, and not after minutes of work."""
    import os

    from dga import InputError

    if output.is_dir() or not os.access(output.resolve().parent, os.W_OK):
        raise InputError(f"cannot write {output}: give a file in a folder that exists and is writable")
