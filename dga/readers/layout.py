"""The result of format detection."""

from enum import Enum, auto
from typing import NamedTuple

from dga.readers.formats import Format


class Layout(NamedTuple):
    """An input's format, and what varies between files of that format."""

    format: Format
    delimiter: str = ""
    header: tuple[str, ...] = ()  # a table's titles, or those of the record that showed the format
    first_line: int = 1  # the line number of a table's first row
    width: int = 0  # cells in a table's header, or else in its first row
    captions: int = 0  # lines of text above a table
    json_lines: bool = False  # one record a line
    array_key: str = ""  # if each JSON document is an array of records under this key
    message_key: str = ""  # for a text log inside JSON or a table, the field that holds each line
    message_keys: tuple[str, ...] = ()  # and the titles in the line that showed the format


class Undecided(Enum):
    """Detection needs more input. The member says what the input looks like so far."""

    INVALID_NAMES = auto()  # a list that starts with invalid names, none of which could be a caption
    JSON = auto()  # JSON with no record that shows its format yet
    LOG = auto()  # a log with no look-up yet
    UNKNOWN = auto()
