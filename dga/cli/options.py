"""What the commands share: options, messages and progress."""

import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from dga import DEFAULT_FPR
from dga._util.text import first_few
from dga.errors import DgaError, InputError, Message
from dga.writers.escapes import one_line

if TYPE_CHECKING:
    from dga.cli.allow_files import AllowFile
    from dga.detector import Detector
    from dga.readers import Reader

Command = Callable[..., None]

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130
# The library arguments whose option is not simply their name with hyphens.
OPTION_NAMES = {
    "Enricher": "--enrich",
    "dga_files": "--dga",
    "benign_files": "--benign",
    "day_first=True": "--day-first",
    "day_first=False": "--month-first",
    "established=False": "--no-established",
    **{
        f"detail_fields[{role!r}]": f"--{role}-field"
        for role in ("client", "time", "rcode", "qtype", "answers")
    },
}


def not_empty(path: str) -> str:
    """Return the path, unless it is empty, as after a failed `$(...)`: that would mean the current folder."""
    if not path:
        raise DgaError("a file's name is empty")  # typer would reword an InputError, which is a ValueError
    return path


def parse_rate(given: str | float) -> float:
    """Parse a rate such as 0.001 or 0.1%."""
    text = str(given)
    return float(text.removesuffix("%")) / 100 if text.endswith("%") else float(text)


ModelPath = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="FILE",
        parser=not_empty,
        help="A model to use, in place of $DGA_MODEL or the shipped one.",
    ),
]
Fpr = Annotated[
    float,
    typer.Option(
        "--fpr", metavar="RATE", parser=parse_rate, help="The false-positive rate on never-seen benign names."
    ),
]
Allow = Annotated[
    list[str],
    typer.Option(
        "--allow",
        metavar="FILE",
        help="Names and zones that are always benign, and clients that dga hunt never reports. Repeatable.",
    ),
]
NoEstablished = Annotated[
    bool, typer.Option("--no-established", help="Score long-popular names like any other.")
]
# Every option that names an input format or a field. Each takes its own name from its parameter.
format_option = partial(typer.Option, metavar="NAME", help="Their format, if it is not recognised.")
path_option = partial(typer.Option, metavar="FILE", parser=lambda given: Path(not_empty(given)))
field_option = partial(typer.Option, metavar="FIELD", help="The names' column or JSON path.")
InputFormat = Annotated[str | None, format_option(help="The input's format, if it is not recognised.")]
Field = Annotated[
    str | None, field_option(help="Where the name is: a column's title or number, or a JSON path.")
]
ReportFormat = Annotated[Literal["table", "json"], typer.Option("--format", help="How to print the answer.")]


def with_options(
    name: str, build: Callable[..., object], call: Callable[..., object] = operator.call
) -> Callable[[Command], Command]:
    """Give a command the options of `build`, and pass it `call(build, **options)` as its parameter `name`."""

    def decorate(command: Command) -> Command:
        shared = signature(build).parameters
        own = [parameter for parameter in signature(command).parameters.values() if parameter.name != name]

        @wraps(command, assigned=["__name__", "__doc__"])
        def run(**given: Any) -> None:
            given[name] = call(build, **{option: given.pop(option) for option in shared})
            command(**given)

        run.__signature__ = Signature([*own, *shared.values()])  # type: ignore[attr-defined]
        return run

    return decorate


def option_name(argument: str) -> str:
    """Return the option that stands for a library argument."""
    return OPTION_NAMES.get(argument) or f"--{argument.replace('_', '-')}"


def with_option_names(message: object) -> str:
    """Return a message as text, with options in place of the library arguments that it names."""
    return message.render(option_name) if isinstance(message, Message) else str(message)


def describe(message: object) -> str:
    """Return a message or an error as text for the user."""
    if isinstance(message, OSError) and message.strerror:
        return f"{message.filename}: {message.strerror}" if message.filename else message.strerror
    return "out of memory" if isinstance(message, MemoryError) else with_option_names(message)


def print_message(message: object) -> None:
    """Write one line to standard error."""
    with suppress(OSError):  # the results and the exit status matter more than a message
        print(f"dga: {one_line(describe(message))}", file=sys.stderr, flush=True)


def use_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def open_detector_and_allow_files(
    model: ModelPath = None, fpr: Fpr = DEFAULT_FPR, allow: Allow = [], no_established: NoEstablished = False
) -> tuple["Detector", list["AllowFile"]]:
    from dga.detector import Detector
    from dga.model import load_model

    loaded = load_model(model)
    files = []
    for path in allow:
        from dga.cli.allow_files import read_allow_file

        files.append(read_allow_file(path, loaded.scorer.featurizer.parser))
    names = [name for file in files for name in file.names]
    return Detector(loaded, fpr, names, established=not no_established), files


@wraps(open_detector_and_allow_files, assigned=[])  # for its options
def open_detector(**given: Any) -> "Detector":
    """Return the detector, for a command that has no use for allowed clients."""
    detector, files = open_detector_and_allow_files(**given)
    for file in files:
        if file.clients and sys.stderr.isatty():  # a scheduled job may share the file with dga hunt
            print_message(f"{file.path}: only dga hunt uses its clients: {first_few(file.clients)}")
    return detector


def read_each(
    readers: Iterable["Reader"], read: Callable[["Reader"], None], problems: list[Exception] | None = None
) -> bool:
    """Call `read` on each reader, reporting a bad input and going on. Return whether all could be read.

    What is wrong with the folders is also added to `problems`.
    """
    from dga.readers.folders import FolderFilter

    all_read, folders = True, FolderFilter()
    for reader in filter(folders.admits, readers):
        try:
            read(reader)
        except (InputError, OSError) as error:
            if isinstance(error, OSError) and not error.filename:  # writing the output failed
                raise
            print_message(error)
            all_read = False
        else:
            # Most logs hold records besides queries, so those are reported only on a terminal.
            if reader.format and reader.passed_over and (reader.format.kind != "log" or sys.stderr.isatty()):
                print_message(f"{reader.name}: passed over {reader.describe_passed_over()}")
        if reader.damaged:
            damage = f"{reader.damaged:,}, the first at {reader.first_damage}"
            print_message(f"{reader.name}: damaged records left out: {damage}")
    for problem in folders.problems():
        print_message(problem)
        if problems is not None:
            problems.append(problem)
        all_read &= not isinstance(problem, InputError)
    return all_read


def has_public_suffix(argument: str, detector: "Detector") -> bool:
    """Return whether an argument ends in a public suffix, as example.com does and names.txt does not."""
    return "." in argument and detector.score(argument.rpartition(".")[2]).reason == "bare suffix"


def exit_status(all_read: bool, flagged: bool) -> typer.Exit:
    return typer.Exit(int(flagged) if all_read else EXIT_ERROR)


def input_files(files: list[str] | None) -> list[str]:
    """Return the paths to read, with each folder's files in its place. The default is "-", standard input."""
    from dga.readers.folders import paths_in

    if sys.stdin is None and (not files or "-" in files):
        raise InputError("standard input is closed")
    if not files and sys.stdin.isatty():
        keys = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        print_message(f"reading from the keyboard: end the input with {keys}")
    if files and sys.platform == "win32":  # its shells leave * and ? to the program, and [ is no wildcard
        from glob import glob

        files = [match for file in files for match in sorted(glob(file.replace("[", "[[]"))) or [file]]  # noqa: PTH207
    return [path for file in files or ["-"] for path in paths_in(not_empty(file))]


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that shows a stage and the share of the work done, if standard error is a terminal."""
    if not sys.stderr.isatty():  # some versions of rich print an empty line even for a disabled bar
        yield lambda stage, done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description:32}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, done: bar.update(task, description=one_line(stage), completed=done)
