"""Buffer the start of an input, and try to recognise it after set lines.

Those lines depend on the content alone, never on how much has arrived. So a file and a pipe of any speed
are recognised from the same bytes, and a live stream as soon as a line shows its format.
"""

import re
from collections.abc import Iterator
from itertools import chain

from dga.readers.formats import LIST, Formats, all_formats
from dga.readers.layout import Layout, Undecided
from dga.readers.split import JsonScanner, split_lines
from dga.readers.stream import Chunks, line_blocks

MAX_HEAD_SIZE = 1 << 20  # bytes to hold while the format is undecided
# Each attempt reads the whole head. After the first lines, one is made only when their number has doubled,
# or when a record shows a format by itself.
FIRST_LINES = 24


class Head:
    """The start of one file. `data` holds what has been taken from `chunks`, after the skipped lines."""

    def __init__(self, chunks: Chunks, chosen: Formats, field: str | None, keep_json: bool) -> None:
        self.chunks = chunks
        self.chosen = chosen
        self.field = field
        self.may_skip = (Undecided.LOG,) if keep_json else (Undecided.LOG, Undecided.JSON)
        self.data = bytearray()
        self.skipped_lines = 0

    def attempts(self) -> Iterator[tuple[int, Layout | Undecided]]:
        """Yield the size examined and the result of each attempt. A file of only comments gives none."""
        result: Layout | Undecided = Undecided.UNKNOWN
        scanner, start, lines = JsonScanner(), 0, 0
        for end in self._line_ends():
            line, start = bytes(self.data[start:end]), end
            records = [bytes(self.data[slice(*span)]) for span in scanner.feed(line)]
            if line.lstrip(b" \t\r\n")[:1] not in (b"", b"#"):
                lines += 1
                is_due = lines <= FIRST_LINES or lines.bit_count() == 1
                if is_due or self._shows_format(records if result is Undecided.JSON else [line]):
                    yield end, (result := self._recognise(end, final=False))
        end = min(len(self.data), MAX_HEAD_SIZE)
        if end == MAX_HEAD_SIZE and result in self.may_skip and self._skip():
            yield from self.attempts()
        elif end == MAX_HEAD_SIZE or len(split_lines(bytes(self.data))):
            yield end, self._recognise(end, final=True)

    def _line_ends(self) -> Iterator[int]:
        searched = 0
        for chunk in self.chunks:
            self.data += chunk
            while searched := self.data.find(b"\n", searched, MAX_HEAD_SIZE) + 1:
                yield searched
            if (searched := len(self.data)) >= MAX_HEAD_SIZE:
                return

    def _skip(self) -> bool:
        """Start again at a log's first look-up, and return whether it has one."""
        from dga.readers.detect.recognise import first_lookup

        if self.skipped_lines or re.match(rb"\s*[\[{]\s*[\n{]", self.data):
            return False  # indented JSON has no record on a line
        blocks = line_blocks(chain([bytes(self.data)], self.chunks))
        for number, block in blocks:
            if found := first_lookup(split_lines(block), self.chosen or all_formats(), self.field):
                start, rest = found[0], (block for _, block in blocks)
                self.skipped_lines = number - 1 + block.count(b"\n", 0, start)
                self.data, self.chunks = bytearray(), chain([block[start:]], rest)
                return True
        del self.data[self.data.rfind(b"\n", 0, MAX_HEAD_SIZE) + 1 :]
        return False

    def _recognise(self, size: int, final: bool) -> Layout | Undecided:
        head = bytes(self.data[:size])
        if self.field is None and (LIST in self.chosen or (not self.chosen and starts_with_name(head))):
            return Layout(LIST)
        from dga.readers.detect.recognise import recognise

        return recognise(head, final, self.chosen or all_formats(), self.field)

    def _shows_format(self, records: list[bytes]) -> bool:
        from dga.readers.detect.recognise import shows_format

        return any(shows_format(record, self.chosen or all_formats(), self.field) for record in records)


def starts_with_name(head: bytes) -> bool:
    """Return whether the first line is clearly a domain name, and not a title such as dns.qry.name."""
    first = next(iter(split_lines(head)), "").lower()
    is_title = first.startswith("dns.") and first.endswith("name")
    label, _, suffix = first.rpartition(".")
    return not is_title and suffix.isalpha() and label.replace(".", "").replace("-", "").isalnum()
