"""Open the model and the allow files again, for the commands that run as a service."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from dga.cli import options
from dga.errors import DgaError, InputError

Opened = TypeVar("Opened")


def with_opener(name: str, build: Callable[..., object]) -> Callable[[options.Command], options.Command]:
    """Give a command the options of `build`, and as its parameter `name` a function that calls `build`.

    The command calls that function at its start, and passes it to `reopen` for each reload.
    """
    return options.with_options(name, build, call=opener)


def opener(build: Callable[..., Opened], /, **given: Any) -> Callable[[], Opened]:
    """Return a function that calls `build` with the options given, and reads each file anew every time."""
    called = False

    def open_files() -> Opened:
        from dga.model import shipped_model

        nonlocal called
        if called:
            refuse_pipes(given["allow"])
            shipped_model.cache_clear()
        called = True
        return build(**given)

    return open_files


def refuse_pipes(paths: list[str]) -> None:
    """Raise an error for a pipe. Read a second time, it would block, or pass for an empty allow file."""
    for path in map(Path, paths):
        if path.is_fifo():
            raise InputError(f"{path} is a pipe, which can be read only once: give --allow a file")


def reopen(open_files: Callable[[], Opened]) -> Opened | None:
    """Return what `open_files` returns, or None if it fails. Either way, print one line that says so."""
    try:
        opened = open_files()
    except (DgaError, OSError, MemoryError) as error:
        options.print_message(
            f"reload failed, so the old model and allow lists stay: {options.describe(error)}"
        )
        return None
    options.print_message("reloaded the model and allow lists")
    return opened
