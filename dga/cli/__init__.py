"""The command line. Each command imports what it needs when it runs, so that start-up stays quick."""

import errno
import gc
import io
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated, NoReturn

import typer

import dga
from dga.cli.options import EXIT_ERROR, EXIT_INTERRUPTED, print_message, with_option_names

# Each is the name of a module here, and of the function in it.
COMMANDS = ("score", "explain", "hunt", "findings", "train", "update", "evaluate", "study", "info", "serve")


def show_version(asked: bool) -> None:
    if asked:
        print(f"dga {dga.__version__}")
        raise typer.Exit


def root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=show_version, is_eager=True)
    ] = False,
) -> None:
    """Detect algorithmically generated (DGA) domain names."""


def build_app(wanted: str | None = None) -> typer.Typer:
    """Return the application. If `wanted` is a command, the others are not even imported."""
    app = typer.Typer(
        callback=root,
        epilog="Example: dga score domains.txt",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module = import_module(f"dga.cli.{name}")
        app.command(name, epilog=f"Example: {module.EXAMPLE}")(getattr(module, str(name)))
    if wanted not in COMMANDS:
        app.add_typer(import_module("dga.cli.feeds").app, name="feeds")
    return app


def is_closed_pipe(error: BaseException | None) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return not error.filename  # Windows reports a write to a closed pipe as EINVAL
    return isinstance(error, BrokenPipeError)


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status."""
    try:
        try:
            build_app(next(iter(arguments), None))(arguments, prog_name="dga")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        closed_pipe = is_closed_pipe(stop.__context__)  # typer turns that into status 1
        return 0 if closed_pipe else int(stop.code or 0)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except MemoryError:
        print_message("out of memory")
    except (dga.DgaError, OSError) as error:
        if is_closed_pipe(error):
            return 0
        print_message(error)
    return EXIT_ERROR


def main() -> NoReturn:
    gc.set_threshold(100_000)  # imports make no garbage, and collecting during them slows the start
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # BLAS threads only slow the start of any command
    warnings.showwarning = lambda message, *_, **__: print_message(f"warning: {with_option_names(message)}")
    sys.stderr = sys.stderr or io.StringIO()  # a stream that the shell closed is None
    if sys.stdout is None:
        print_message("standard output is closed")
        sys.exit(EXIT_ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a name's letters
    status = run(sys.argv[1:])
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:  # Python would try again at exit, complain, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # or the collection at exit walks every imported object
    sys.exit(status)
