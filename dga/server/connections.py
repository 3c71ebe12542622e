"""Run the application in uvicorn, with the limits on idle and slow connections that uvicorn lacks."""

import asyncio
import socket
import sys
from collections import OrderedDict
from functools import partial
from typing import Any, cast

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from dga.server.app import app_for
from dga.server.plain_lookups import plain_response
from dga.server.service import Service

MAX_CONNECTIONS = 512
MAX_HEADERS = 100
MAX_STALLED_SECONDS = 10
MIN_PROGRESS_BYTES = 64 << 10  # a client that sends less, and completes no headers, counts as stalled
READ_BYTES = 16 << 10
SHUTDOWN_SECONDS = 5
WANTED_FILES = 10_000  # asyncio accepts a whole backlog before any connection can be dropped
RESERVED_FILES = 32  # for reloads and the pages under /docs


class Server(uvicorn.Server):
    """A uvicorn server that drops stalled connections, and makes room for a new one when it is full."""

    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            app_for(service),
            http=cast(Any, partial(Connection, self)),
            ws="none",
            log_level="error",  # any client could fill the log with warnings
            access_log=False,
            proxy_headers=False,
        )
        super().__init__(config)
        self.service = service
        self.max_connections = min(MAX_CONNECTIONS, raise_file_limit() - RESERVED_FILES)
        self.open: OrderedDict[Connection, None] = OrderedDict()  # the longest without progress is first
        self.read_buffer = memoryview(bytearray(READ_BYTES))

    def admit(self, connection: "Connection") -> None:
        if len(self.open) >= self.max_connections:
            waiting = (other for other in self.open if other.waits_for_client())
            self.drop(next(waiting, next(iter(self.open))), "connections")
        self.open[connection] = None

    def drop(self, connection: "Connection", limit: str) -> None:
        del self.open[connection]
        connection.transport.abort()
        self.service.metrics.dropped_connections.labels(limit).inc()

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:  # once a second
            for connection in list(filter(Connection.waits_for_client, self.open)):
                connection.stalled_seconds += 1
                if connection.stalled_seconds > MAX_STALLED_SECONDS:
                    self.drop(connection, "time")
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn's own time limit cancels the requests, which prints a traceback for each.
        asyncio.get_running_loop().call_later(SHUTDOWN_SECONDS, self.drop_all)
        await super().shutdown(sockets)

    def drop_all(self) -> None:
        for connection in list(self.open):
            self.drop(connection, "time")


class Connection(asyncio.BufferedProtocol):
    """Passes a connection's data to uvicorn in small reads, and tracks the client's progress.

    The parser is always h11. httptools is faster, but it buffers headers and pipelined requests without
    limit, and loses the body of a request that offers to upgrade to HTTP/2.
    """

    transport: asyncio.Transport

    def __init__(self, server: Server, **arguments: Any) -> None:
        self.server = server
        self.http = H11Protocol(**arguments)
        self.stalled_seconds = self.received = 0  # both since the last progress

    def waits_for_client(self) -> bool:
        """Return whether it is the client's turn, to send a request or to read a response."""
        expects_data = (
            self.http.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not self.http.flow.read_paused
        )
        return expects_data or self.transport.get_write_buffer_size() > 0

    def is_between_requests(self) -> bool:
        """Return whether the parser holds no part of a request, and the client takes its responses."""
        parser = self.http.conn
        return parser.their_state is h11.IDLE and not (parser.trailing_data[0] or self.http.flow.write_paused)

    def note_progress(self) -> None:
        self.stalled_seconds = self.received = 0
        if self in self.server.open:
            self.server.open.move_to_end(self)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.http.connection_made(self.transport)
        self.server.admit(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        # uvicorn reads on during each POST, so pipelined ones would pile up faster than they are answered.
        return self.server.read_buffer[: 1 if self.http.conn.their_state is h11.DONE else None]

    def buffer_updated(self, nbytes: int) -> None:
        request, data = self.http.cycle, bytes(self.server.read_buffer[:nbytes])
        headers = self.server.server_state.default_headers
        if self.is_between_requests() and (response := plain_response(data, headers, self.server.service)):
            self.transport.write(response)
            self.http.on_response_complete()  # restarts the keep-alive timer
            self.note_progress()
            return
        self.http.data_received(data)
        self.received += nbytes
        if len(self.http.headers or ()) > MAX_HEADERS:  # parsed, short ones take 50 times their size
            self.server.drop(self, "headers")
        elif self.http.cycle is not request or self.received >= MIN_PROGRESS_BYTES:
            self.note_progress()

    def pause_writing(self) -> None:
        self.http.pause_writing()

    def resume_writing(self) -> None:
        self.note_progress()
        self.http.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self.server.open.pop(self, None)
        self.http.connection_lost(exc)


def raise_file_limit() -> int:
    """Raise the limit on open files to WANTED_FILES if that is allowed, and return how many can be open."""
    if sys.platform == "win32":
        return WANTED_FILES
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (
        WANTED_FILES if limit == resource.RLIM_INFINITY else min(limit, WANTED_FILES) for limit in limits
    )
    if soft < hard:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, limits[1]))
    return hard
