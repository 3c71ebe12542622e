"""Keep users' text as text, whatever reads it next."""

import json
import re

FORMULA_MARKS = ("=", "+", "-", "@")


def visible(text: str) -> str:
    """Backslash-escape control, invisible and undecodable characters, and the backslash itself."""
    if text.isprintable() and "\\" not in text:
        return text
    return re.sub(r"[^ -\[\]-~]", escaped, text)


def one_line(message: str) -> str:
    """Like `visible`, for prose, where a backslash is part of a path or of a quoted value."""
    return re.sub(r"[^ -~]", escaped, message)


def escaped(match: re.Match[str]) -> str:
    character = match[0]
    if "\udc80" <= character <= "\udcff":  # stands for an undecodable byte
        return f"\\x{ord(character) & 255:02x}"
    return character if character.isprintable() and character != "\\" else ascii(character)[1:-1]


def inert(cell: str) -> str:
    """Stop a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_MARKS) else cell


def csv_cell(text: str) -> str:
    # Some spreadsheets part cells at semicolons too.
    cell = inert(visible(text))
    return '"{}"'.format(cell.replace('"', '""')) if re.search('[",;]', cell) else cell


def decodable(text: str) -> str:
    """Spell out undecodable bytes, since lone surrogates are not valid in JSON that other programs read."""
    return re.sub("[\ud800-\udfff]", escaped, text)


def json_string(text: str | None) -> str:
    return json.dumps(text and decodable(text))
