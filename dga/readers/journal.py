"""Turn the output of `journalctl -o export` or `-o verbose` into that of `-o json`."""

import re
from itertools import chain

from dga.readers.stream import Chunks, line_blocks, peek_line

ENTRY_START = re.compile(rb"__CURSOR=s=|\w+ (\d{4}-.{10,40}) \[s=[\da-f]{32};")
HEADINGS = (b"-- Logs begin", b"-- Journal begins")  # as older versions write
LENGTH_SIZE = 8  # bytes before a message that is written as binary data


def journal_as_json(chunks: Chunks) -> Chunks:
    """Return a journal with a record in place of each message's line, or any other text as it is."""
    head, chunks = peek_line(chunks)
    is_journal = ENTRY_START.match(head)
    if head.startswith(HEADINGS):  # the short layouts have one too, so the next line decides
        heading, _, rest = next(chunks).partition(b"\n")
        head, chunks = peek_line(chain([rest], chunks))
        is_journal, chunks = ENTRY_START.match(head), chain([heading + b"\n"], chunks)
    return journal_records(chunks) if is_journal else chunks


def journal_records(chunks: Chunks) -> Chunks:
    import json  # a plain list is read without it

    time, is_binary = b"", False
    for _, block in line_blocks(chunks):
        lines = block.removesuffix(b"\n").split(b"\n")
        for index, line in enumerate(lines):
            key, _, value = line.strip().partition(b"=")
            lines[index] = b""  # keeps the line numbers
            if is_binary or (key == b"MESSAGE" and value):
                message = line[LENGTH_SIZE:] if is_binary else value
                record = {"time": time.decode(errors="replace"), "MESSAGE": message.decode(errors="replace")}
                lines[index] = json.dumps(record).encode()
            elif key == b"__REALTIME_TIMESTAMP":
                time = value
            elif start := ENTRY_START.match(line):
                time = start[1] or b""
            is_binary = line == b"MESSAGE"
        yield b"\n".join(lines) + b"\n"
