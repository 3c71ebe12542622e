"""Buffer the start of an input, and try to recognise it after set lines.

Those lines depend on the content alone, never on how much has arrived. So a file and a pipe of any speed
are recognised from the same bytes, and a live stream as soon as a line shows its format.
"""

from collections.abc import Iterator

from dga.readers.formats import LIST
from dga.readers.layout import Layout, Undecided
from dga.readers.split import JsonScanner, split_lines
from dga.readers.stream import Chunks

MAX_HEAD_SIZE = 1 << 20  # bytes to examine while the format is undecided
# Each attempt reads the whole head. After the first lines, one is made only when their number has doubled,
# or when a record shows a format by itself.
FIRST_LINES = 24
MAX_PROBED_LINES = 20_000
MAX_ATTEMPTS = 100


class Head:
    """The start of one file. `data` holds all that has been taken from its chunks."""

    def __init__(self, chunks: Chunks, input_format: str | None, field: str | None) -> None:
        self.chunks = chunks
        self.input_format = input_format
        self.field = field
        self.data = bytearray()

    def attempts(self) -> Iterator[tuple[int, Layout | Undecided]]:
        """Yield the size examined and the result of each attempt. A file of only comments gives none."""
        result: Layout | Undecided = Undecided.UNKNOWN
        scanner = JsonScanner()
        start = lines = attempts = 0
        for end in self._line_ends():
            line, start = bytes(self.data[start:end]), end
            records = scanner.feed(line)
            if line.lstrip(b" \t\r\n")[:1] in (b"", b"#"):
                continue
            lines += 1
            is_due = lines <= FIRST_LINES or lines.bit_count() == 1
            if not is_due and lines <= MAX_PROBED_LINES and attempts < MAX_ATTEMPTS:
                is_json = result is Undecided.JSON
                texts = [bytes(self.data[slice(*span)]) for span in records[-1:]] if is_json else [line]
                is_due = any(self._shows_format(text, is_json) for text in texts)
            if is_due:
                attempts += 1
                result = self._recognise(end, final=False)
                yield end, result
        end = min(len(self.data), MAX_HEAD_SIZE)
        if end == MAX_HEAD_SIZE or len(split_lines(bytes(self.data))):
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

    def _recognise(self, size: int, final: bool) -> Layout | Undecided:
        head = bytes(self.data[:size])
        is_list = self.input_format == "list" or (not self.input_format and starts_with_name(head))
        if is_list and self.field is None:
            return Layout(LIST)
        from dga.readers.detect.recognise import recognise

        return recognise(head, final, self.input_format, self.field)

    def _shows_format(self, record: bytes, is_json: bool) -> bool:
        from dga.readers.detect.recognise import shows_format

        return shows_format(record, is_json, self.input_format, self.field)


def starts_with_name(head: bytes) -> bool:
    """Return whether the first line is clearly a domain name, and not a title such as dns.qry.name."""
    lines = split_lines(head)
    first = lines[0].lower() if len(lines) else ""
    is_title = first.startswith("dns.") and first.endswith("name")
    label, _, suffix = first.rpartition(".")
    return not is_title and suffix.isalpha() and label.replace(".", "").replace("-", "").isalnum()
