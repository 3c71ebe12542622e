"""Recognise a format from the start of an input, or raise an error that says what was found instead."""

import re
from collections.abc import Sequence

from dga._util.strings import StringArray, to_bytes
from dga.errors import Argument, InputError
from dga.readers.detect.json_layout import detect_json
from dga.readers.detect.logs import lookup_layout, possible_lookups, signed_formats
from dga.readers.detect.records import DOTTED_NAME, ENOUGH_RECORDS, NAME, fraction_matching, with_field
from dga.readers.detect.table_layout import detect_table, numbered_column_layout, unknown_table_error
from dga.readers.formats import LIST, Formats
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
JSON_START = re.compile(r'(?!\Z)[\[\s]*(\{\s*("|\}|\Z)|\]|\Z)|\[\s*"')
TIMESTAMP = re.compile(r"\d:\d\d:\d\d|^\[?\d{10}\b.*\s")
# Text that may stand at the start of another format: cells, a blocklist's comments, binary data, a log's
# line, or a caption, which has capitals or numbers.
MAY_START_OTHER_FORMAT = re.compile(
    r'[,;|"\0-\x1f\udc80-\udcff]|^\s*[!$@/`\[{]|^[A-Z][a-z]+:?$|^(?=.*\S\s+\S).*[A-Z\d:\x80-\U0010ffff]'
)
CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0e-\x1a\x1c-\x1f]")


def recognise(head: bytes, final: bool, formats: Formats, field: str | None) -> Layout | Undecided:
    """Return the layout of the input that starts with `head`, or `Undecided` if more of it is needed.

    `head` ends with a whole line, unless it is `final`. That means that it will not grow, so the result is a
    layout or an `InputError`. `formats` are all, or else those that the user chose.
    """
    layout = Layout(LIST) if formats == [LIST] else find_layout(head, final, formats, field)
    return layout._replace(format=with_field(layout.format, field)) if isinstance(layout, Layout) else layout


def find_layout(head: bytes, final: bool, formats: Formats, field: str | None) -> Layout | Undecided:
    text, all_lines = head.decode("utf-8", "surrogateescape"), split_lines(head)
    lines, names = list(sample := all_lines.take(slice(SAMPLE_LINES))), list(bare_names(sample))
    is_list = LIST in formats and fraction_matching(names, DOTTED_NAME.fullmatch) >= 0.5
    for magic, description in UNSUPPORTED_FILES.items() if not is_list or b"\0" in head else ():
        if re.match(magic, head, re.DOTALL) and not lookup_layout(lines[0], formats, field):
            raise InputError(f"this is {description}")
    if not is_list and (zeek := signed_formats(head, formats, "zeek")):
        return Layout(zeek[0])
    is_json = JSON_START.match("\n".join(lines)) or fraction_matching(lines, re.compile('{"').match) >= 0.5
    if is_json and not is_list and ((found := detect_json(head, formats, field, final)) or not final):
        return found or Undecided.JSON
    if table := detect_table(text, formats, field, is_list, final):
        return table
    for format in signed_formats(head, [each for each in formats if each.last_line], "pattern"):
        return Layout(format)  # no single line is a look-up, and some could pass for names
    if not lines or (is_list and (field in (None, "1") or lines == names)):
        return Layout(LIST) if lines or final else Undecided.UNKNOWN
    if field and field.isdecimal() and any(format.syntax in ("table", "records") for format in formats):
        return numbered_column_layout(text, formats, field, final)
    if log := first_lookup(all_lines, formats, field):
        return log[1]
    if LIST not in formats:
        return forced_layout(formats, text, lines, final)
    for format in signed_formats(head, formats, "rules", "pattern", "pairs"):
        if format.signature:  # a system log may hold several servers' messages, so only a look-up settles it
            return Layout(format) if final or format.kind != "log" else Undecided.LOG
    if not all(re.fullmatch(r'"[^"]*"', line) for line in lines):
        return fallback_layout(text, lines, names, final)
    unquoted = [line[1:-1] for line in lines]  # a list as jq and spreadsheets write one
    is_known = isinstance(fallback_layout(text, unquoted, unquoted, final), Layout)
    return numbered_column_layout(text, formats, "1", True) if is_known else Undecided.UNKNOWN


def first_lookup(records: StringArray, formats: Formats, field: str | None) -> tuple[int, Layout] | None:
    """Return the offset and the layout of the first record that shows a log's format by itself."""
    candidates, seen = possible_lookups(records, formats, field), set()
    for text, start in zip(map(to_bytes, candidates), candidates.spans[:, 0].tolist(), strict=True):
        if (wording := text.translate(None, b"0123456789")) not in seen:  # messages recur with new numbers
            seen.add(wording)
            detect = detect_json if text.startswith(b"{") else lookup_layout
            if layout := detect(text, formats, field):
                return start, layout
    return None


def shows_format(record: bytes, formats: Formats, field: str | None) -> bool:
    is_rule = signed_formats(record, formats, "rules")
    return bool(is_rule or first_lookup(StringArray.of([record]), formats, field))


def forced_layout(formats: Formats, text: str, lines: Sequence[str], final: bool) -> Layout | Undecided:
    """Return the layout for the format that the user chose. Raise if it needs a header that is missing."""
    format = formats[0]
    if format.syntax == "table" and format.fields["name"].isdecimal():
        return numbered_column_layout(text, formats, format.fields["name"], final)
    if not final and format.syntax in ("table", "records", "pattern", "pairs"):
        return Undecided.LOG if format.kind == "log" else Undecided.UNKNOWN
    if format.syntax not in ("table", "records"):
        return Layout(format, json_lines=format.syntax == "json")
    problem = f"this is not {format.name} input with a known header: use "
    raise unknown_table_error(lines) or InputError(problem, Argument("field"))


def fallback_layout(text: str, lines: Sequence[str], names: Sequence[str], final: bool) -> Layout | Undecided:
    """Handle text of no known format: a list with invalid names, or an error. `names` are a list's lines."""
    has_many_lines, is_log = len(lines) > ENOUGH_RECORDS, fraction_matching(lines, TIMESTAMP.search) >= 0.5
    is_binary = len(text) >= 64 and fraction_matching(text[:4096], CONTROL_CHARACTER.match) > 1 / 16
    has_hosts = has_many_lines and not is_binary and fraction_matching(names, NAME.fullmatch) >= 0.5
    if has_hosts or fraction_matching(names, DOTTED_NAME.fullmatch) >= 0.1:
        return Layout(LIST)
    if not final and is_log and not is_binary:
        return Undecided.LOG  # a system log's first DNS line may come at any point
    if not final and len(lines) < SAMPLE_LINES:  # a known format may have a long preamble
        may_be_other = has_many_lines or any(map(MAY_START_OTHER_FORMAT.search, names))
        return Undecided.UNKNOWN if may_be_other or unknown_table_error(lines) else Undecided.INVALID_NAMES
    if is_binary:
        raise InputError("this is binary data, or UTF-16 with no byte order mark: save it as UTF-8 text")
    if error := unknown_table_error(lines):
        raise error
    if not (is_log or has_many_lines):
        return Layout(LIST)
    problem, option = "a log of an unknown kind" if is_log else "no list of names", Argument("input_format")
    advice = "use ", option, ", or ", option, " list to take each line as a name"
    raise InputError(f"this is {problem}, and starts {lines[0][:80]!r}: ", *advice)
