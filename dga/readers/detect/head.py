"""Buffer the start of an input, and try to recognise it after set lines.

Those lines depend on the content alone, never on how much has arrived. So a file and a pipe of any speed
are recognised from the same bytes, and a live stream as soon as a line shows its format.
"""

import re
from collections.abc import Iterator
from itertools import chain

from dga._util.strings import StringArray
from dga.readers.formats import LIST, formats_named
from dga.readers.layout import Layout, Undecided
from dga.readers.split import JsonScanner, split_lines
from dga.readers.stream import Chunks, line_blocks

MAX_HEAD_SIZE = 1 << 20  # bytes to hold while the format is undecided
# Each attempt reads the whole head. After the first lines, one is made only when their number has doubled,
# or when a record shows a format by itself.
FIRST_LINES = 24


class Head:
    """The start of one file. `data` holds what has been taken from `chunks`, after the skipped lines."""

    def __init__(self, chunks: Chunks, input_format: str | None, field: str | None, keep_json: bool) -> None:
        self.chunks = chunks
        self.input_format = input_format
        self.field = field
        self.may_skip = (Undecided.LOG,) if keep_json else (Undecided.LOG, Undecided.JSON)
        self.data = bytearray()
        self.skipped_lines = 0

    def attempts(self) -> Iterator[tuple[int, Layout | Undecided]]:
        """Yield the size examined and the result of each attempt. A file of only comments gives none."""
        result: Layout | Undecided = Undecided.UNKNOWN
        scanner = JsonScanner()
        start = lines = 0
        for end in self._line_ends():
            line, start = bytes(self.data[start:end]), end
            records = scanner.feed(line)
            if line.lstrip(b" \t\r\n")[:1] in (b"", b"#"):
                continue
            lines += 1
            texts = (
                [bytes(self.data[slice(*span)]) for span in records] if result is Undecided.JSON else [line]
            )
            if lines <= FIRST_LINES or lines.bit_count() == 1 or self._shows_format(texts):
                result = self._recognise(end, final=False)
                yield end, result
        if len(self.data) >= MAX_HEAD_SIZE and result in self.may_skip and self._skip():
            yield from self.attempts()
        elif (end := min(len(self.data), MAX_HEAD_SIZE)) == MAX_HEAD_SIZE or len(
            split_lines(bytes(self.data))
        ):
            yield end, self._recognise(end, final=True)

    def _line_ends(self) -> Iterator[int]:
        searched = 0
        for chunk in self.chunks:
            self.data += chunk
            while end := self.data.find(b"\n", searched, MAX_HEAD_SIZE) + 1:
                searched = end
                yield end
            searched = len(self.data)
            if searched >= MAX_HEAD_SIZE:
                return

    def _skip(self) -> bool:
        """Start again at a log's first look-up, and return whether it has one."""
        from dga.readers.detect.recognise import first_lookup

        if self.skipped_lines or re.match(rb"\s*[\[{]\s*[\n{]", self.data):
            return False  # indented JSON has no record on a line
        blocks, formats = (
            line_blocks(chain([bytes(self.data)], self.chunks)),
            formats_named(self.input_format),
        )
        for number, block in blocks:
            if (start := first_lookup(split_lines(block), formats, self.field)) is not None:
                self.skipped_lines = number - 1 + block.count(b"\n", 0, start)
                self.data, self.chunks = bytearray(), chain([block[start:]], (block for _, block in blocks))
                return True
        del self.data[self.data.rfind(b"\n", 0, MAX_HEAD_SIZE) + 1 :]
        return False

    def _recognise(self, size: int, final: bool) -> Layout | Undecided:
        head = bytes(self.data[:size])
        is_list = self.input_format == "list" or (not self.input_format and starts_with_name(head))
        if is_list and self.field is None:
            return Layout(LIST)
        from dga.readers.detect.recognise import recognise

        return recognise(head, final, formats_named(self.input_format), self.field)

    def _shows_format(self, records: list[bytes]) -> bool:
        from dga.readers.detect.recognise import first_lookup, signed_format

        formats = formats_named(self.input_format)
        is_rule = any(signed_format(record, formats, "rules") for record in records)
        return is_rule or first_lookup(StringArray.of(records), formats, self.field) is not None


def starts_with_name(head: bytes) -> bool:
    """Return whether the first line is clearly a domain name, and not a title such as dns.qry.name."""
    lines = split_lines(head)
    first = lines[0].lower() if len(lines) else ""
    is_title = first.startswith("dns.") and first.endswith("name")
    label, _, suffix = first.rpartition(".")
    return not is_title and suffix.isalpha() and label.replace(".", "").replace("-", "").isalnum()
