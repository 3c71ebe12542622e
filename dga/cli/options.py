"""What the commands share: options, messages and progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dga.errors import InputError
from dga.writers.escapes import one_line

if TYPE_CHECKING:
    from dga.detector import Detector
    from dga.readers import Reader


ModelPath = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="FILE", help="A model to use, in place of $DGA_MODEL or the shipped one."
    ),
]
Fpr = Annotated[
    float, typer.Option("--fpr", metavar="RATE", help="The share of never-seen benign names to flag.")
]
Allow = Annotated[
    list[str] | None,
    typer.Option("--allow", metavar="FILE", help="Names and zones that are always benign. Repeatable."),
]
Established = Annotated[
    bool, typer.Option("--established/--no-established", help="Take long-popular names for benign.")
]
InputFormat = Annotated[
    str | None,
    typer.Option("--input-format", metavar="NAME", help="The input's format, if it is not recognised."),
]
Field = Annotated[
    str | None,
    typer.Option(
        "--field", metavar="FIELD", help="Where the name is: a column's title or number, or a JSON path."
    ),
]
ReportFormat = Annotated[Literal["table", "json"], typer.Option("--format", help="How to print the answer.")]


def say(message: object) -> None:
    """Write one line to standard error."""
    if isinstance(message, OSError) and message.strerror:
        message = f"{message.filename}: {message.strerror}" if message.filename else message.strerror
    with suppress(OSError):  # the results and the exit status matter more than a message
        print(f"dga: {one_line(str(message))}", file=sys.stderr, flush=True)


def open_detector(model: Path | None, fpr: float, allow: list[str] | None, established: bool) -> "Detector":
    from dga.detector import Detector

    zones = [zone for path in allow or () for zone in allowed_zones(path)]
    return Detector(model, fpr, zones, established=established)


def allowed_zones(path: str) -> list[str]:
    from dga.detector import allowed_zone
    from dga.readers import Reader

    entries = [entry for batch in Reader(path) for entry in batch.names]
    try:
        return list(filter(None, map(allowed_zone, entries)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def report_damage(reader: "Reader") -> None:
    if reader.damaged:
        say(
            f"{reader.name}: damaged records left out: {reader.damaged:,}, the first at {reader.first_damage}"
        )


def input_files(files: list[str] | None) -> list[str]:
    if sys.stdin is None and (not files or "-" in files):
        raise InputError("standard input is closed")
    if not files and sys.stdin.isatty():
        say("reading from the keyboard: Ctrl-D ends the input")
    return files or ["-"]


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that shows a stage and the share of the work done, if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description:32}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, done: bar.update(task, description=one_line(stage), completed=done)
