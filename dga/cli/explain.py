"""`dga explain`: why a name got its score."""

from typing import Annotated

import typer

from dga import DEFAULT_FPR
from dga.cli import options

EXAMPLE = "dga explain xjkqwzrtplmvbn.com"


def explain(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Domain names or URLs.")],
    output_format: options.ReportFormat = "table",
    model: options.ModelPath = None,
    fpr: options.Fpr = DEFAULT_FPR,
    allow: options.Allow = None,
    established: options.Established = True,
) -> None:
    """Show a name's words and entropies, what moved its score, and the likely families."""
    from dga.writers.explanation import as_json, as_text

    explanations = map(options.open_detector(model, fpr, allow, established).explain, names)
    if output_format == "json":
        print(*map(as_json, explanations), sep="\n")
    else:
        print(*map(as_text, explanations), sep="\n\n")
