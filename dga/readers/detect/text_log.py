"""Recognise a DNS server's text log."""

import re
from collections.abc import Iterable

from dga.readers.formats import Format
from dga.readers.layout import Undecided


def detect_text_log(text: str, formats: Iterable[Format], final: bool) -> Format | Undecided | None:
    """Return the format of the server whose look-ups the text holds, or None if it shows no server.

    A system log may hold the messages of several servers, so other lines decide only if `final`.
    """
    text = text.replace("\xa0", " ")
    servers = [
        format
        for format in formats
        if format.syntax == "pattern" and re.search(format.signature, text, re.MULTILINE)
    ]
    for format in servers:
        if any(map(re.compile(format.pattern).search, text.split("\n"))):
            return format
    if not servers:
        return None
    return servers[0] if final else Undecided.UNKNOWN
