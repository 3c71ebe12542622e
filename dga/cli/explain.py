"""`dga explain`: why a name got its score."""

from typing import TYPE_CHECKING, Annotated

import typer

from dga.cli import options

if TYPE_CHECKING:
    from dga.detector import Detector

EXAMPLE = "dga explain xjkqwzrtplmvbn.com"


@options.with_options("detector", options.open_detector)
def explain(
    detector: "Detector",
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Domain names or URLs.")],
    output_format: options.ReportFormat = "table",
) -> None:
    """Show a name's words and entropies, what moved its score, and the likely families."""
    from dga.writers.explanation import as_json, as_text

    explanations = map(detector.explain, names)
    if output_format == "json":
        print(*map(as_json, explanations), sep="\n")
    else:
        print(*map(as_text, explanations), sep="\n\n")
