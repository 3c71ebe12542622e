"""Answer the commonest request without the HTTP parser, which takes ten times as long as scoring a name."""

import re
from collections.abc import Iterable
from time import perf_counter

from dga.server.service import Service

# One whole request, with no header that could give it a body or change the connection.
PLAIN_LOOKUP = re.compile(
    rb"GET /score\?name=([!-%'-~]*) HTTP/1\.1\r\n"
    rb"(?i:host: [!-~]+\r\n"
    rb"(?:connection: keep-alive\r\n"
    rb"|(?!host|connection|content-length|transfer-encoding|upgrade|expect)[a-z0-9-]+: [ -~]*\r\n){0,30})\r\n"
)
RESPONSE = b"HTTP/1.1 200 OK\r\n%bcontent-length: %d\r\ncontent-type: application/json\r\n\r\n%b"


def plain_response(request: bytes, headers: Iterable[tuple[bytes, bytes]], service: Service) -> bytes | None:
    """Return the response that the application would give, or None if the request is anything else."""
    if not (lookup := PLAIN_LOOKUP.fullmatch(request)):
        return None
    start = perf_counter()
    content = service.answer(lookup[1])
    service.metrics.count_request("GET", "/score", 200, perf_counter() - start)
    return RESPONSE % (b"".join(b"%b: %b\r\n" % header for header in headers), len(content), content)
