"""Take a log's lines out of what carries them: syslog, journald, a container runtime or a search tool."""

import re
from collections.abc import Iterator
from itertools import pairwise

from dga._util.strings import StringArray, to_bytes
from dga.readers.context import ReadContext
from dga.readers.formats import Format
from dga.readers.rows import Rows, first_non_empty
from dga.readers.split import split_lines
from dga.readers.stream import Chunks, check_size, line_blocks

MESSAGE_KEYS = (
    "message",
    "log",
    "MESSAGE",
    "_raw",
    "msg",
    "msg_s",
    "SyslogMessage",
    "full_log",
    "textPayload",
    "RenderedDescription",
)
WRAPPER_FIELDS = {
    "time": "_SOURCE_REALTIME_TIMESTAMP,__REALTIME_TIMESTAMP,time,@timestamp,timestamp,_time,TimeGenerated,"
    "TimeCreated,EventTime",
    "client": "MachineName,Computer,ComputerName,host.name,host",  # for lines that name none, as Sysmon's
}
RFC_5424 = re.compile(
    rb"^(?:\d+ )?<\d+>1 (\S+ \S+ \S+) \S+ \S+ (?:-|(?:\[(?:[^\]\\\n]|\\.)*+\])++) (?:\xef\xbb\xbf)?",
    re.MULTILINE,
)
REPEATED = re.compile(rb"message repeated \d+ times: \[ (.{0,9000})\]")  # rsyslog's
JSON_START = re.compile(rb'\{\s*"(?:.*\}|.*)')


def plain_text(text: bytes) -> bytes:
    """Return lines with RFC 5424 headers as `time host program: `, and without escaped or pasted blanks."""
    if b"<" in text:  # one byte is found many times faster than several
        text = RFC_5424.sub(rb"\1: ", text)
    if b"message repeated " in text:
        text = REPEATED.sub(rb"\1", text)
    if b"\xa0" in text:
        text = text.replace(b"\xc2\xa0", b" ")
    return text.replace(b"#011", b"\t") if b"|" in text else text  # rsyslog escapes LEEF's tabs


def multiline_records(chunks: Chunks, last_line: str) -> Iterator[tuple[int, StringArray]]:
    """Yield whole records, with the line number at which their buffer starts."""
    pattern, text, number = re.compile(f"^(?:{last_line}).*\n?".encode(), re.MULTILINE), b"", 1
    for _, block in line_blocks(chunks):
        ends = [0, *(len(text) + match.end() for match in pattern.finditer(block))]
        text += block
        if ends[-1]:
            yield number, StringArray(text, list(pairwise(ends)))
        number, text = number + text.count(b"\n", 0, ends[-1]), text[ends[-1] :]
        check_size(len(text), number)
    if text.strip():
        yield number, StringArray.of([text])


def log_lines(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    """Yield the lines in a "line" column, with the time and client that a wrapper gives."""
    layout = context.layout
    if layout.format.last_line and not layout.message_key:
        for number, records in multiline_records(chunks, layout.format.last_line):
            yield Rows({"line": records, "time": records}, None, records, number)
        return
    if not layout.message_key:
        for number, block in line_blocks(chunks):
            lines = split_lines(plain_text(block))
            yield Rows({"line": lines, "time": lines}, None, lines, number)
        return
    from dga.readers.syntax import text_parser

    wrapper = Format(
        "",
        syntax="table" if layout.delimiter else "json",
        fields={"name": layout.message_key, **WRAPPER_FIELDS},
    )
    context = context._replace(layout=layout._replace(format=wrapper), detail_fields={})
    for rows in text_parser(wrapper.syntax)(chunks, context):
        messages = rows.columns.pop("name")
        # The patterns expect the colon that follows a program's name.
        rows.columns["line"] = StringArray.of(
            b": " + plain_text(to_bytes(message)).rstrip() for message in messages
        )
        rows.columns["time"] = first_non_empty([rows.columns.get("time", messages), messages])
        yield rows
