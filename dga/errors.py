"""Errors and warnings whose messages are written for the user."""

from collections.abc import Callable
from importlib.util import find_spec


class Argument(str):
    """The name of a library argument, as one part of a message. The command line shows its option instead."""

    __slots__ = ()


class Message(Exception):
    """A message given in parts, as in `InputError("no such column: check ", Argument("field"))`."""

    def render(self, show_argument: Callable[[str], str]) -> str:
        return "".join(show_argument(part) if isinstance(part, Argument) else str(part) for part in self.args)

    def __str__(self) -> str:
        return self.render("`{}`".format)


class DgaError(Message):
    """Something that the user can put right. The command line prints it as one line, with status 2."""


class DgaWarning(Message, UserWarning):
    """Something that the user should know, though the work goes on."""


class InputError(DgaError, ValueError):
    """A file, name or setting that cannot be used."""


class ModelError(DgaError, ValueError):
    """A model file that cannot be trusted."""


class MissingExtraError(DgaError, ImportError):
    """A feature whose optional dependencies are not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise an error that names the command to install `extra`, unless all of its `modules` are there."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f'{module} is not installed: run pip install ".[{extra}]" in a clone of dga'
            )
