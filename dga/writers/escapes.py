"""Escape untrusted text for terminals, spreadsheets, CSV and JSON."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace

FORMULA_PREFIXES = ("=", "+", "-", "@")


def visible(text: str) -> str:
    """Backslash-escape control, invisible and undecodable characters, and the backslash itself."""
    if text.isprintable() and "\\" not in text:
        return text
    return re.sub(r"[^ -\[\]-~]", _escape_character, text)


def one_line(message: str) -> str:
    """Escape like `visible`, but keep backslashes, which in a message belong to a path or a quoted value."""
    return re.sub(r"[^ -~]", _escape_character, message)


def decodable(text: str) -> str:
    """Backslash-escape undecodable bytes, since other programs reject lone surrogates in JSON."""
    return re.sub("[\ud800-\udfff]", _escape_character, text)


def _escape_character(match: re.Match[str]) -> str:
    character = match[0]
    if "\udc80" <= character <= "\udcff":  # stands for an undecodable byte
        return f"\\x{ord(character) & 255:02x}"
    return character if character.isprintable() and character != "\\" else ascii(character)[1:-1]


def json_string(text: str | None) -> str:
    return json.dumps(text and decodable(text))


def escape_formula(cell: str) -> str:
    """Stop a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_PREFIXES) else cell


def csv_cell(text: str) -> str:
    """Return the text as one cell of a comma-separated row, escaped for terminals and spreadsheets."""
    cell = escape_formula(visible(text))
    # Some spreadsheets split at semicolons too, so a cell that holds one must be quoted.
    return cell and csv_line([cell], ";" if ";" in cell else ",")


def csv_line(cells: Sequence[str], delimiter: str) -> str:
    """Return the cells as one CSV row, quoted where needed, with no line ending."""
    return _row_formatter(delimiter)(cells).removesuffix("\r\n")


@cache
def _row_formatter(delimiter: str) -> Callable[[Sequence[str]], str]:
    import csv  # only when needed, to keep start-up quick

    # `writerow` returns whatever the file's `write` does.
    return csv.writer(SimpleNamespace(write=str), delimiter=delimiter).writerow
