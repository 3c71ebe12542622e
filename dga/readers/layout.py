"""The result of format detection."""

from enum import Enum, auto
from typing import NamedTuple

from dga.readers.formats import Format


class Layout(NamedTuple):
    """An input's format, and what varies between files of that format."""

    format: Format
    delimiter: str = ""
    header: tuple[str, ...] = ()
    first_line: int = 1  # the line number of a table's first row
    width: int = 0  # cells in a table's header, or else in its first row
    captions: int = 0  # lines of text above a table
    loose_keys: bool = False  # top-level JSON keys are matched as column titles are
    json_lines: bool = False  # one record a line
    message_key: str = ""  # for a text log wrapped in JSON, the key that holds each line


class Undecided(Enum):
    """Detection needs more input. The member says what the input looks like so far."""

    INVALID_NAMES = auto()  # a list that starts with invalid names, none of which could be a caption
    JSON = auto()  # JSON with no record that shows its format yet
    UNKNOWN = auto()
