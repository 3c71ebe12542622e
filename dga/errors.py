"""Errors whose message is written for the user."""

from importlib.util import find_spec


class DgaError(Exception):
    """Something that the user can put right. The command line prints it as one line, with status 2."""


class InputError(DgaError, ValueError):
    """A file, name or setting that cannot be used."""


class ModelError(DgaError, ValueError):
    """A model file that cannot be trusted."""


class MissingExtraError(DgaError, ImportError):
    """A feature whose optional dependencies are not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Name the command that installs `extra` unless all of its `modules` are there."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f'{module} is not installed: run pip install ".[{extra}]" in a clone of dga'
            )
