"""Recognise a format from the start of an input, or raise an error that says what was found instead."""

import re
from collections.abc import Iterable, Sequence

from dga.errors import Argument, InputError
from dga.readers.detect.table_layout import (
    DOTTED_NAME,
    FEW_LINES,
    NAME,
    detect_table,
    fraction_matching,
    headerless_column,
    numbered_column_layout,
    unknown_table_error,
)
from dga.readers.detect.text_log import detect_text_log
from dga.readers.formats import ALL, CSV, LIST, Format
from dga.readers.layout import Layout, Undecided
from dga.readers.split import bare_names, split_lines

SAMPLE_LINES = 1000

PCAP = rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x4d\x3c\xb2\xa1|\xa1\xb2\x3c\x4d"
PCAPNG = rb"\n\r\r\n.{4}(M<\+\x1a|\x1a\+<M)"
UNSUPPORTED_FILES = {  # magic bytes -> description and advice
    PCAP + b"|" + PCAPNG: "a packet capture: extract the names with tshark or Zeek",
    rb"\xd0\xcf\x11\xe0": "a spreadsheet or another office document: save it as CSV",
    rb"%PDF-": "a PDF document: copy the names into a text file",
    rb"ElfFile\0": "a Windows event log: export it as JSON",
    rb"SQLite format 3\0": "an SQLite database: export the table as CSV",
    rb"PAR1\x15": "a Parquet file: export it as CSV",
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


def recognise(head: bytes, final: bool, input_format: str | None, field: str | None) -> Layout | Undecided:
    """Return the layout of the input that starts with `head`, or `Undecided` if more of it is needed.

    `head` ends with a whole line, unless it is `final`. That means that it will not grow, so the result is a
    layout or an `InputError`.
    """
    layout = find_layout(head, final, input_format, field)
    if isinstance(layout, Undecided):
        return Undecided.UNKNOWN if field and layout is Undecided.INVALID_NAMES else layout
    return layout._replace(format=with_field(layout.format, field)) if field else layout


def with_field(format: Format, field: str) -> Format:
    """Return the format with its names taken from the user's `field`."""
    if format is LIST and field == "1":
        return format
    if not format.fields:
        raise InputError(
            Argument("field"), f" {field} needs a table or JSON records, and this is {format.name} input"
        )
    if field in format.fields["name"].split(","):
        return format._replace(fields={**format.fields, "name": field})
    # The format's filters and converters apply only to its own name field, so they are dropped.
    return Format(format.name, format.kind, format.syntax, fields={**format.fields, "name": field})


def find_layout(head: bytes, final: bool, input_format: str | None, field: str | None) -> Layout | Undecided:
    if input_format == "list":
        return Layout(LIST)
    text = head.decode("utf-8", "surrogateescape")
    sample = split_lines(head).take(slice(SAMPLE_LINES))
    lines, names = list(sample), list(bare_names(sample))
    formats = [format for format in ALL if input_format in (None, format.name)]
    is_list = not input_format and fraction_matching(names, DOTTED_NAME.fullmatch) >= 0.5
    if not is_list or b"\0" in head:
        reject_unsupported(head)
    if not is_list and (zeek := match_signature(formats, "zeek", text)):
        return Layout(zeek)
    if lines and not is_list and looks_like_json(lines):
        from dga.readers.detect.json_layout import detect_json

        if (json_layout := detect_json(head, lines, final, formats, field)) or not final:
            return json_layout or Undecided.JSON
    if table := detect_table(text, formats, field, is_list, final):
        return table
    if not lines:
        return Layout(LIST) if final else Undecided.UNKNOWN
    if is_list and (field in (None, "1") or lines == names):
        return Layout(LIST)
    if field and field.isdecimal() and CSV.syntax in (format.syntax for format in formats):
        return numbered_column_layout(text, formats, field, final)
    if input_format:
        return forced_layout(formats, text, lines, final)
    if format := detect_log_or_blocklist(text, final):
        return format if isinstance(format, Undecided) else Layout(format)
    is_quoted_list = all(re.fullmatch(r'"[^"]*"', line) for line in lines)  # as jq and spreadsheets write one
    if is_quoted_list:
        lines = names = [line[1:-1] for line in lines]
    layout = fallback_layout(text, lines, names, final)
    if is_quoted_list:
        return (
            Undecided.UNKNOWN
            if isinstance(layout, Undecided)
            else numbered_column_layout(text, formats, "1", True)
        )
    return layout


def reject_unsupported(head: bytes) -> None:
    for magic, description in UNSUPPORTED_FILES.items():
        if re.match(magic, head, re.DOTALL):
            raise InputError(f"this is {description}")


def match_signature(formats: Iterable[Format], syntax: str, text: str) -> Format | None:
    candidates = (format for format in formats if format.syntax == syntax and format.signature)
    return next((format for format in candidates if re.search(format.signature, text, re.MULTILINE)), None)


def detect_log_or_blocklist(text: str, final: bool) -> Format | Undecided | None:
    log = detect_text_log(text, ALL, final)
    return log if isinstance(log, Format) else match_signature(ALL, "rules", text) or log


def shows_format(record: bytes, is_json: bool, input_format: str | None, field: str | None) -> bool:
    """Return whether one line or JSON record is of a known format, whatever stands before it."""
    text = record.decode("utf-8", "replace")
    if not is_json:
        return isinstance(detect_log_or_blocklist(text, final=False), Format)
    from dga.readers.detect.json_layout import detect_json

    formats = [format for format in ALL if input_format in (None, format.name)]
    return detect_json(record, [text], False, formats, field) is not None


def looks_like_json(lines: Sequence[str]) -> bool:
    start = "\n".join(lines[:FEW_LINES])
    return (
        bool(JSON_START.match(start)) or fraction_matching(lines, lambda line: line.startswith('{"')) >= 0.5
    )


def forced_layout(
    formats: Sequence[Format], text: str, lines: Sequence[str], final: bool
) -> Layout | Undecided:
    """Return the layout for the user's `input_format`. Raise if it needs a header that is missing."""
    format = formats[0]
    if format.syntax != "table":
        return Layout(format, json_lines=format.syntax == "json")
    if column := headerless_column(format):
        return numbered_column_layout(text, formats, column, final)
    if not final and len(lines) < FEW_LINES:
        return Undecided.UNKNOWN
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
    has_many_lines = len(lines) > FEW_LINES
    has_full_sample = len(lines) >= SAMPLE_LINES  # a known format may have a long preamble
    if len(sample) >= 64 and len(re.findall(r"[\0-\x08\x0e-\x1a\x1c-\x1f]", sample)) > len(sample) / 16:
        error = InputError("this is binary data, or UTF-16 with no byte order mark: save it as UTF-8 text")
    elif has_many_lines and fraction_matching(names, NAME.fullmatch) >= 0.5:
        return Layout(LIST)
    elif table_error := unknown_table_error(lines):
        error = table_error
    elif fraction_matching(lines, TIMESTAMP.search) >= 0.5:
        has_full_sample = False  # a system log's first DNS line may come at any point
        error = InputError(f"this is a log of an unknown kind, starting {lines[0][:80]!r}: ", *ADVICE)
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
