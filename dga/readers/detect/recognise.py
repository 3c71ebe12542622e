"""Recognise a format from the start of an input, or raise an error that says what was found instead."""

import re
from collections.abc import Sequence

from dga._util.strings import StringArray, to_bytes
from dga.errors import Argument, InputError
from dga.readers.detect.json_layout import detect_json
from dga.readers.detect.logs import is_signed, line_layout, possible_lookups
from dga.readers.detect.records import DOTTED_NAME, ENOUGH_RECORDS, NAME, fraction_matching, with_field
from dga.readers.detect.table_layout import detect_table, numbered_column_layout, unknown_table_error
from dga.readers.formats import LIST, Format
from dga.readers.layout import Layout, Undecided
from dga.readers.split import bare_names, split_lines

SAMPLE_LINES = 1000

UNSUPPORTED_FILES = {  # magic bytes -> description and advice
    rb"\xd0\xcf\x11\xe0": "a spreadsheet or another office document: save it as CSV",
    rb"%PDF-": "a PDF document: copy the names into a text file",
    rb"ElfFile\0": "a Windows event log: export it as JSON",
    rb".{257}ustar[\0 ]": "a tar archive: unpack it, or pipe it through tar -xO",
    rb"(?i:\s*<(!doctype html|html|head|\?xml)\b)": "HTML or XML, perhaps an error page: check the download",
}
JSON_START = re.compile(r'[\[\s]*(\{\s*("|\}|\Z)|\]|\Z)|\[\s*"')
TIMESTAMP = re.compile(r"\d:\d\d:\d\d|^\[?\d{10}\b.*\s")
# Text that may stand at the start of another format: cells, a blocklist's comments, binary data, a log's
# line, or a caption, which has capitals or numbers.
MAY_START_OTHER_FORMAT = re.compile(
    r'[,;|"\0-\x1f\udc80-\udcff]|^\s*[!$@/`\[{]|^[A-Z][a-z]+:?$|^(?=.*\S\s+\S).*[A-Z\d:\x80-\U0010ffff]'
)
ADVICE = (
    "use ",
    Argument("input_format"),
    ", or ",
    Argument("input_format"),
    " list to take each line as a name",
)


def recognise(head: bytes, final: bool, formats: Sequence[Format], field: str | None) -> Layout | Undecided:
    """Return the layout of the input that starts with `head`, or `Undecided` if more of it is needed.

    `head` ends with a whole line, unless it is `final`. That means that it will not grow, so the result is a
    layout or an `InputError`. `formats` are all, or else those that the user chose.
    """
    layout = Layout(LIST) if formats == [LIST] else find_layout(head, final, formats, field)
    if isinstance(layout, Undecided):
        return Undecided.UNKNOWN if field and layout is Undecided.INVALID_NAMES else layout
    return layout._replace(format=with_field(layout.format, field)) if field else layout


def find_layout(head: bytes, final: bool, formats: Sequence[Format], field: str | None) -> Layout | Undecided:
    text, all_lines = head.decode("utf-8", "surrogateescape"), split_lines(head)
    lines, names = list(sample := all_lines.take(slice(SAMPLE_LINES))), list(bare_names(sample))
    is_list = LIST in formats and fraction_matching(names, DOTTED_NAME.fullmatch) >= 0.5
    for magic, description in UNSUPPORTED_FILES.items() if not is_list or b"\0" in head else ():
        if re.match(magic, head, re.DOTALL) and not line_layout(lines[0], formats, field):
            raise InputError(f"this is {description}")
    if not is_list and (zeek := signed_format(head, formats, "zeek")):
        return Layout(zeek)
    is_json = lines and not is_list and looks_like_json(lines)
    if is_json and ((json_layout := detect_json(head, final, formats, field)) or not final):
        return json_layout or Undecided.JSON
    if table := detect_table(text, formats, field, is_list, final):
        return table
    if not lines:
        return Layout(LIST) if final else Undecided.UNKNOWN
    if is_list and (field in (None, "1") or lines == names):
        return Layout(LIST)
    if field and field.isdecimal() and any(format.syntax in ("table", "records") for format in formats):
        return numbered_column_layout(text, formats, field, final)
    for line in possible_lookups(all_lines, formats, field):
        if layout := line_layout(line, formats, field):
            return layout
    if LIST not in formats:
        return forced_layout(formats, text, lines, final)
    if blocklist := signed_format(head, formats, "rules"):
        return Layout(blocklist)
    if server := signed_format(head, formats, "pattern"):  # a system log may hold several servers' messages
        return Layout(server) if final else Undecided.LOG
    if not all(re.fullmatch(r'"[^"]*"', line) for line in lines):
        return fallback_layout(text, lines, names, final)
    unquoted = [line[1:-1] for line in lines]  # a list as jq and spreadsheets write one
    if isinstance(fallback_layout(text, unquoted, unquoted, final), Undecided):
        return Undecided.UNKNOWN
    return numbered_column_layout(text, formats, "1", True)


def signed_format(text: bytes, formats: Sequence[Format], syntax: str) -> Format | None:
    return next((format for format in formats if format.syntax == syntax and is_signed(text, format)), None)


def first_lookup(records: StringArray, formats: Sequence[Format], field: str | None) -> int | None:
    """Return the offset of the first record that shows a log's format, whatever stands before it."""
    candidates = possible_lookups(records, formats, field)
    for text, (start, _) in zip(candidates, candidates.spans.tolist(), strict=True):
        is_json = text.startswith("{")
        if (
            detect_json(to_bytes(text), False, formats, field)
            if is_json
            else line_layout(text, formats, field)
        ):
            return int(start)
    return None


def looks_like_json(lines: Sequence[str]) -> bool:
    start = "\n".join(lines[:ENOUGH_RECORDS])
    return (
        bool(JSON_START.match(start)) or fraction_matching(lines, lambda line: line.startswith('{"')) >= 0.5
    )


def forced_layout(
    formats: Sequence[Format], text: str, lines: Sequence[str], final: bool
) -> Layout | Undecided:
    """Return the layout for the format that the user chose. Raise if it needs a header that is missing."""
    format = formats[0]
    if format.syntax == "table" and format.fields["name"].isdecimal():
        return numbered_column_layout(text, formats, format.fields["name"], final)
    if format.syntax not in ("table", "records"):
        is_known = final or format.syntax not in ("pattern", "pairs")
        return Layout(format, json_lines=format.syntax == "json") if is_known else Undecided.LOG
    if not final:
        return Undecided.LOG if format.kind == "log" else Undecided.UNKNOWN
    raise unknown_table_error(lines) or InputError(
        f"this is not {format.name} input with a known header: use ", Argument("field")
    )


def fallback_layout(text: str, lines: Sequence[str], names: Sequence[str], final: bool) -> Layout | Undecided:
    """Handle text that matches no signature: it is a list with invalid names, or else an error.

    `names` are the `lines` as a list would give them.
    """
    if fraction_matching(names, DOTTED_NAME.fullmatch) >= 0.1:
        return Layout(LIST)
    sample = text[:4096]
    has_many_lines = len(lines) > ENOUGH_RECORDS
    has_full_sample = len(lines) >= SAMPLE_LINES  # a known format may have a long preamble
    if len(sample) >= 64 and len(re.findall(r"[\0-\x08\x0e-\x1a\x1c-\x1f]", sample)) > len(sample) / 16:
        error = InputError("this is binary data, or UTF-16 with no byte order mark: save it as UTF-8 text")
    elif has_many_lines and fraction_matching(names, NAME.fullmatch) >= 0.5:
        return Layout(LIST)
    elif fraction_matching(lines, TIMESTAMP.search) >= 0.5:
        if not final:
            return Undecided.LOG  # a system log's first DNS line may come at any point
        problem = f"this is a log of an unknown kind, starting {lines[0][:80]!r}: "
        error = unknown_table_error(lines) or InputError(problem, *ADVICE)
    elif table_error := unknown_table_error(lines):
        error = table_error
    elif has_many_lines:
        error = InputError(f"this text holds no list of names, and starts {lines[0][:80]!r}: ", *ADVICE)
    elif final:
        return Layout(LIST)
    else:
        return (
            Undecided.UNKNOWN if any(map(MAY_START_OTHER_FORMAT.search, names)) else Undecided.INVALID_NAMES
        )
    if final or has_full_sample:
        raise error
    return Undecided.UNKNOWN
