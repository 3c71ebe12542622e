"""Tell a downloaded feed from an error message or a part of a feed, by its content."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dga.domains.parser import REASONS, VERDICTS
from dga.errors import InputError
from dga.model.model import shipped_model
from dga.readers import Format, Reader
from dga.readers.split import split_lines
from dga.readers.stream import decoded_files

Checkpoint = Callable[[], None]  # called between blocks, and raises to stop the work

MIN_STEADY_NAMES = 20  # a feed with fewer may well halve from one download to the next
SAMPLE_SIZE = 1 << 16  # bytes kept from each end of a file, to judge its last line
# By index in REASONS. Addresses and bare suffixes are neither names nor junk: real feeds hold them.
IS_JUNK = (np.array(VERDICTS) == "invalid") | [reason == "single label" for reason in REASONS]
ERROR_TEXT = re.compile(
    rb'(?i)</?[a-z!][^<>]*>|\bon line \d|(?<![^\s"])(\w*error|\w*exception|warning|fatal|failed|denied|'
    rb'unavailable|timeout|timed out|exceeded|too many)(?![^\s":,!])'
)
PROSE = re.compile(rb"\s*[A-Za-z]+[:,]? +[A-Za-z]+ ")
MALFORMED_NAME = re.compile(rb"(?=.*\w\.+\w)[^\s<>]*")


@dataclass
class Content:
    """What a `Reader` and the name parser find in a feed."""

    format: Format | None = None
    names: int = 0  # those with a registrable domain
    junk: int = 0  # invalid names, single words and damaged records
    is_lone_url: bool = False
    ends_in_text: bool = False  # its last line is not a record
    ends_in_error: bool = False  # and reads as an error message or markup


def fault_of(reply: Path, cached: Path, accepts_json: bool, checkpoint: Checkpoint) -> str | None:
    """Return why `reply` must not replace `cached`, or None if it may. The reason quotes neither file."""
    try:
        new = read_content(reply, checkpoint)
    except InputError:
        return "the reply is damaged, or holds no names that dga can read"
    if fault := _own_fault(new, accepts_json):
        return fault
    with suppress(FileNotFoundError, InputError):  # a missing or bad copy is no standard
        old = read_content(cached, checkpoint)
        if not _own_fault(old, accepts_json) and (change := _suspect_change(new, old)):
            return f"{change} (if that is right, delete the cached file and fetch again)"
    return None


def _own_fault(content: Content, accepts_json: bool) -> str | None:
    if content.names <= content.junk:
        return "the reply is not a list of domain names"
    if content.is_lone_url:
        return "the reply is a lone URL, not a feed"
    # An error message with a "url" or "host" key reads as a record too.
    if content.format and content.format.name == "json" and not accepts_json:
        return 'the reply is JSON of no known feed; if that is expected, set format = "json"'
    return "the reply ends in an error message, so names may be missing" if content.ends_in_error else None


def _suspect_change(new: Content, old: Content) -> str | None:
    if new.format and old.format and new.format.name != old.format.name:
        return f"the reply's format is {new.format.name}, and the cached copy's is {old.format.name}"
    if new.ends_in_text and not old.ends_in_text:
        return "the reply ends in text that is not a record, unlike the cached copy"
    if 2 * new.names <= old.names and (old.names >= MIN_STEADY_NAMES or new.names == 1):
        return f"the number of names has fallen from {old.names:,} to {new.names:,}"
    return None


def read_content(path: Path, checkpoint: Checkpoint) -> Content:
    """Parse every name in a file, and judge its last line."""
    content = Content()
    _count(Reader(path), content, checkpoint)
    assert content.format
    head, line = _head_and_last_line(path, checkpoint)
    if content.format.syntax == "document":
        is_junk, is_unknown = not line.rstrip().endswith((b"}", b"]")), False
    elif head and line.strip(b"[]{}, \t"):
        # Only the format's own parser knows a record, so read the head without the line and with it.
        before, after = Content(), Content()
        for text, counts in (head, before), (head + line, after):
            with suppress(InputError):
                _count(Reader(io.BytesIO(text), content.format.name), counts, checkpoint)
        is_junk = after.junk > before.junk
        # Blocklists and JSON pass over any line that they do not know. Tables pass over only whole rows.
        is_unknown = after.names <= before.names and content.format.syntax not in ("table", "lines")
    else:
        return content
    content.ends_in_error = (is_junk or is_unknown) and bool(ERROR_TEXT.search(line))
    content.ends_in_text = bool(
        not MALFORMED_NAME.fullmatch(line) if is_junk else is_unknown and PROSE.match(line)
    )
    return content


def _count(reader: Reader, content: Content, checkpoint: Checkpoint) -> None:
    """Add a reader's names and junk to `content`, even if it ends in an error."""
    parser = shipped_model().scorer.featurizer.parser
    urls = 0
    try:
        for batch in reader:  # to the end, where a truncated archive shows
            checkpoint()
            statuses = parser.split(batch.names)[2]
            names = batch.names.take(statuses == 0)
            content.names += len(names)
            content.junk += int(IS_JUNK[statuses].sum())
            urls += len(names) == 1 and "/" in names[0]
    finally:
        content.junk += reader.damaged
    content.format = reader.format
    content.is_lone_url = urls == content.names == 1 and bool(reader.format and reader.format.kind == "list")


def _head_and_last_line(path: Path, checkpoint: Checkpoint) -> tuple[bytes, bytes]:
    """Return the first whole lines above the last one that is no comment, and that line."""
    head = tail = b""
    size = 0
    with path.open("rb") as file:
        for chunks in decoded_files(file):
            head, tail, size = b"", b"", 0
            for chunk in chunks:
                checkpoint()
                head += chunk[: SAMPLE_SIZE - len(head)]
                tail = (tail + chunk)[-SAMPLE_SIZE:]
                size += len(chunk)
    if not len(lines := split_lines(tail)):
        return b"", b""
    start, end = lines.spans[-1].tolist()
    return head[: head.rfind(b"\n", 0, size - len(tail) + start) + 1], tail[start:end]
