"""`dga explain`: why a name got its score."""

import os
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dga import InputError
from dga.cli import options

if TYPE_CHECKING:
    from dga.detector import Detector

EXAMPLE = "dga explain xjkqwzrtplmvbn.com"


@options.with_options("detector", options.open_detector)
def explain(
    detector: "Detector",
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Domain names or URLs.")],
    output_format: Annotated[
        Literal["table", "jsonl", "json"],
        typer.Option("--format", help="Both JSON formats give an object a line."),
    ] = "table",
) -> None:
    """Show a name's words and entropies, what moved its score, and the likely families."""
    from dga.reports.explanation import as_json, as_text

    for name in names:
        if os.path.isfile(name) and not options.has_public_suffix(name, detector):  # noqa: PTH113
            raise InputError(f"{name} is a file: give names, or use dga score")
    explanations = map(detector.explain, names)
    if output_format != "table":
        print(*map(as_json, explanations), sep="\n")
    else:
        print(*map(as_text, explanations), sep="\n\n")
