"""Work out a format from the start of an input, or say why that cannot be done."""

import re
from collections.abc import Iterable, Sequence

from dga.errors import Argument, InputError
from dga.readers.detect.table_layout import (
    DOTTED_NAME,
    NAME,
    find_table,
    guess_table,
    numbered_column,
    share,
    unknown_table_error,
)
from dga.readers.formats import ALL, CSV, LIST, Format
from dga.readers.rows import Doubt, Layout
from dga.readers.split import split_lines

SAMPLE_LINES = 1000
FEW_LINES = 20

PCAP = rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x4d\x3c\xb2\xa1|\xa1\xb2\x3c\x4d"
PCAPNG = rb"\n\r\r\n.{4}(M<\+\x1a|\x1a\+<M)"
FOREIGN_MARKS = {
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
TIME_STAMP = re.compile(r"\d:\d\d:\d\d|^\[?\d{10}\b.*\s")
ADVICE = (
    "use ",
    Argument("input_format"),
    ", or ",
    Argument("input_format"),
    " list to take each line as a name",
)


def recognise(head: bytes, final: bool, input_format: str | None, field: str | None) -> Layout | Doubt:
    """Once the head is `final`, return a layout or raise."""
    layout = find_layout(head, final, input_format, field)
    if isinstance(layout, Doubt):
        return Doubt.UNCLEAR if field and layout is Doubt.BAD_LINES else layout
    return layout._replace(format=with_field(layout.format, field)) if field else layout


def with_field(format: Format, field: str) -> Format:
    if format is LIST and field == "1":
        return format
    if not format.fields:
        raise InputError(
            Argument("field"), f" {field} needs a table or JSON records, and this is {format.name} input"
        )
    if field in format.fields["name"].split(","):
        return format._replace(fields={**format.fields, "name": field})
    # The format's rules on which records count were made for its own name field.
    return Format(format.name, format.kind, format.syntax, fields={**format.fields, "name": field})


def find_layout(head: bytes, final: bool, input_format: str | None, field: str | None) -> Layout | Doubt:
    if input_format == "list":
        return Layout(LIST)
    whole = head if final else head[: head.rfind(b"\n") + 1]
    text = whole.decode("utf-8", "surrogateescape")
    lines = list(split_lines(whole).take(slice(SAMPLE_LINES)))
    formats = [format for format in ALL if input_format in (None, format.name)]
    is_list = not input_format and share(lines, DOTTED_NAME.fullmatch) >= 0.5
    if not is_list or b"\0" in head:
        refuse_foreign(head)
    if not is_list and (zeek := by_signature(formats, "zeek", text)):
        return Layout(zeek)
    if lines and not is_list and looks_like_json(lines):
        from dga.readers.detect.json_layout import find_json

        if (records := find_json(head, lines, final, formats, field)) or not final:
            return records or Doubt.UNCLEAR
    if table := find_table(text, formats, field, one_column=is_list):
        return table
    if not lines:
        return Layout(LIST) if final else Doubt.UNCLEAR
    if is_list:
        return Layout(LIST)
    if field and field.isdecimal() and CSV.syntax in (format.syntax for format in formats):
        return guess_table(text, formats, field)
    if input_format:
        return forced(formats, text, lines, final)
    if format := text_log(text) or by_signature(formats, "rules", text):
        return Layout(format)
    layout = unrecognised(text, lines, final)
    is_quoted_list = all(re.fullmatch(r'"[^"]*"', line) for line in lines)  # as jq and spreadsheets write one
    if is_quoted_list and layout not in (Doubt.UNCLEAR, Doubt.OTHER_LOG):
        return guess_table(text, formats, "1")
    return Doubt.UNCLEAR if layout is Doubt.BAD_LINES and len(whole) < len(head) else layout


def refuse_foreign(head: bytes) -> None:
    for mark, description in FOREIGN_MARKS.items():
        if re.match(mark, head, re.DOTALL):
            raise InputError(f"this is {description}")


def by_signature(formats: Iterable[Format], syntax: str, text: str) -> Format | None:
    candidates = (format for format in formats if format.syntax == syntax and format.signature)
    return next((format for format in candidates if re.search(format.signature, text, re.MULTILINE)), None)


def text_log(text: str) -> Format | None:
    return by_signature(ALL, "pattern", text.replace("\xa0", " "))


def looks_like_json(lines: Sequence[str]) -> bool:
    opening = "\n".join(lines[:FEW_LINES])
    return bool(JSON_START.match(opening)) or share(lines, lambda line: line.startswith('{"')) >= 0.5


def forced(formats: Sequence[Format], text: str, lines: Sequence[str], final: bool) -> Layout | Doubt:
    """Read as the user says, unless that takes a header that is not there."""
    format = formats[0]
    if format.syntax != "table":
        return Layout(format, json_lines=format.syntax == "json")
    if column := numbered_column(format):
        return guess_table(text, formats, column)
    if not final and len(lines) < FEW_LINES:
        return Doubt.UNCLEAR
    raise unknown_table_error(lines) or InputError(
        f"this is not {format.name} input with a known header: use ", Argument("field")
    )


def unrecognised(text: str, lines: Sequence[str], final: bool) -> Layout | Doubt:
    """Tell a list with bad lines from something else."""
    if share(lines, DOTTED_NAME.fullmatch) >= 0.1:
        return Layout(LIST)
    sample = text[:4096]
    if len(sample) >= 64 and len(re.findall(r"[\0-\x08\x0e-\x1a\x1c-\x1f]", sample)) > len(sample) / 16:
        raise InputError("this is binary data, or UTF-16 with no byte order mark: save it as UTF-8 text")
    many = len(lines) > FEW_LINES
    if many and share(lines, NAME.fullmatch) >= 0.5:
        return Layout(LIST)
    if error := unknown_table_error(lines):
        final = final or many  # more rows would not change the answer
    elif share(lines, TIME_STAMP.search) >= 0.5:
        if many and not final:
            return Doubt.OTHER_LOG
        error = InputError(f"this is a log of an unknown kind, starting {lines[0][:80]!r}: ", *ADVICE)
    elif many:
        error = InputError(f"this text holds no list of names, and starts {lines[0][:80]!r}: ", *ADVICE)
    else:
        return Layout(LIST) if final else Doubt.BAD_LINES
    if final:
        raise error
    return Doubt.UNCLEAR
