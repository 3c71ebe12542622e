"""`dga serve` under idle, slow and heavy clients."""

import asyncio
import json
import re
import select
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from test_server import DGA_NAME, ask, batch, connect, serving
from test_server_service import LOOKUP, samples

import dga
from dga.server import MAX_BYTES, MAX_NAMES, batches, create_app
from dga.server.connections import MAX_CONNECTIONS, MAX_HEADERS, MAX_STALLED_SECONDS, raise_file_limit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

MAX_MEGABYTES = 300
POST = {"type": "http", "method": "POST", "path": "/score", "query_string": b"", "headers": []}
LONGEST_NAME = ".".join(["a" * 63] * 3 + ["b" * 57, "com"])


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


def post_head(size):
    return b"POST /score HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % size


def start_client(stack, port, data):
    """Return a socket that has sent as much of `data` as goes without waiting."""
    client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
    client.setblocking(False)
    with suppress(OSError):
        client.send(data)
    return client


def assert_answers_promptly(port):
    start = time.monotonic()
    statuses = [ask(port, "/health")[0], ask(port, LOOKUP)[0], ask(port, "/score", batch([DGA_NAME]))[0]]
    assert statuses == [200] * 3
    assert time.monotonic() - start < MAX_STALLED_SECONDS / 2


STALLS = {
    "nothing": b"",
    "part of the headers": b"GET /health HTTP/1.1\r\nHo",
    "part of a body": post_head(MAX_BYTES) + b"{",
    "part of a large body": post_head(MAX_BYTES) + b" " * 200_000,
}


@pytest.mark.parametrize("count", [256, 3000])
@pytest.mark.parametrize("kind", STALLS)
def test_stalled_connections_do_not_stop_look_ups(kind, count):
    if raise_file_limit() < count + 100:
        pytest.skip("needs more open files")
    with serving() as (process, port), ExitStack() as stack:
        for _ in range(count):
            start_client(stack, port, STALLS[kind])
        assert_answers_promptly(port)
        assert peak_megabytes(process) < MAX_MEGABYTES
        dropped = samples(port, "dropped_connections_total").get(("connections",), 0)
        assert (dropped > 0) == (count > MAX_CONNECTIONS)


def test_trickling_clients_are_dropped_and_a_steady_upload_is_not():
    body, piece = batch([DGA_NAME]).ljust(MAX_BYTES), 32 << 10
    with serving() as (_, port), ExitStack() as stack, connect(port) as steady:
        steady.request("POST", "/score", b"", {"Content-Length": str(len(body))})
        silent = start_client(stack, port, b"")
        trickling = [start_client(stack, port, STALLS[kind]) for kind in STALLS]
        sent = 0
        while len(select.select([silent, *trickling], [], [], 0)[0]) <= len(trickling):
            assert sent < 6 * MAX_STALLED_SECONDS * piece, "some are still open"
            steady.send(body[sent : sent + piece])
            sent += piece
            for client in trickling:
                with suppress(OSError):
                    client.send(b"a")
            time.sleep(0.5)
        steady.send(body[sent:])
        assert steady.getresponse().status == 200
        assert samples(port, "dropped_connections_total") == {("time",): len(trickling) + 1}


def filled(start, unit, end):
    return start + unit * ((MAX_BYTES - len(start) - len(end)) // len(unit)) + end


SHAPES = {
    "longest names": (lambda: batch([LONGEST_NAME] * MAX_NAMES), 200),
    "one wide string": (lambda: filled('{"names":["😀'.encode(), b"a", b'"]}'), 200),
    "a name of commas": (lambda: filled(b'{"names":["', b",", b'"]}'), 200),
    "lists under another key": (lambda: filled(b'{"names":[],"other":[', b"[[[[0]]]],", b"0]}"), 200),
    "short names": (lambda: filled(b'{"names":[', b'"ab",', b'""]}'), 413),
    "objects": (lambda: filled(b'{"names":[', b'{"a":0},', b"0]}"), 422),
    "deep nesting": (lambda: filled(b'{"other":', b"[", b""), 422),
    "bad UTF-8": (lambda: filled(b'{"names":[', b'"\xff",', b'""]}'), 422),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_many_full_bodies_at_once_are_all_answered_in_bounded_memory(shape):
    make, status = SHAPES[shape]
    body = make()
    with serving() as (process, port), ThreadPoolExecutor(64) as pool:
        statuses = pool.map(lambda _: ask(port, "/score", body)[0], range(64))
        assert_answers_promptly(port)
        assert set(statuses) == {status}
        assert peak_megabytes(process) < MAX_MEGABYTES


def test_responses_that_nobody_reads_do_not_pile_up():
    app, started = create_app(dga.Detector()), []

    async def receive():
        return {"type": "http.request", "body": batch([None] * 2000)}

    async def never_read(message):
        started.append(message["status"])
        await asyncio.Event().wait()

    async def post_all():
        posts = [asyncio.create_task(app(dict(POST), receive, never_read)) for _ in range(20)]
        while len(started) < batches.MAX_LARGE_BATCHES:
            await asyncio.wait(posts, timeout=0.1)
        await asyncio.wait(posts, timeout=0.5)
        assert started == [200] * batches.MAX_LARGE_BATCHES

    asyncio.run(asyncio.wait_for(post_all(), 60))


def test_pipelined_batches_are_read_no_faster_than_they_are_answered():
    request = post_head(12) + b'{"names":[]}'
    with serving() as (process, port), ExitStack() as stack:
        assert_answers_promptly(port)
        before, client = peak_megabytes(process), start_client(stack, port, b"")
        unsent, answered = b"", 0
        while answered < 3000:
            readable, writable, _ = select.select([client], [client], [])
            if writable:
                unsent = unsent or request * 1000
                unsent = unsent[client.send(unsent) :]
            if readable:
                answered += (client.recv(1 << 20) or pytest.fail("closed")).count(b"200 OK")
        assert peak_megabytes(process) < before + 10


def test_headers_are_limited():
    with serving() as (_, port):
        with connect(port) as connection, pytest.raises(ConnectionError):
            connection.request("GET", "/health", headers={f"a{n}": "b" for n in range(MAX_HEADERS + 1)})
            connection.getresponse()
        assert samples(port, "dropped_connections_total") == {("headers",): 1}


def exchange(port, *pieces):
    """Return what the server sends for the pieces, without its Date headers."""
    with socket.create_connection(("127.0.0.1", port), timeout=10) as client:
        for piece in *pieces, b"GET /health HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n":
            with suppress(OSError):
                client.sendall(piece)
            time.sleep(0.02)
        received = b""
        with suppress(ConnectionResetError):
            while data := client.recv(1 << 16):
                received += data
    return re.sub(rb"date: .*\n", b"", received)


def test_a_plain_look_up_gets_the_response_that_the_parser_would_give():
    head = b"GET /score?name=%b HTTP/1.1\r\nHost: a\r\n%b\r\n"
    plain = head % (DGA_NAME.encode(), b"Accept: */*\r\nConnection: Keep-Alive\r\n")
    others = [b"Connection: close", b"Content-Length: 3", b"Transfer-Encoding: chunked", b"Host: b", b"A : b"]
    requests = [plain, plain * 2, *(head % (b"a.com", header + b"\r\n") for header in others)]
    requests += [
        head % (name, b"") for name in (b"", b"b%C3%BCcher.de+", b"%ff", b"a.com&name=b.com", b"a#b")
    ]
    with serving() as (_, port):
        for request in requests:
            assert exchange(port, request) == exchange(port, request[:5], request[5:]), request
        assert exchange(port, plain, plain).count(b"200 OK") == 3
        for before in post_head(len(plain)), b"GET /health HTTP/1.1\r\nHost: a\r\nX: ":
            assert b"verdict" not in exchange(port, before, plain)  # it is a body, or part of a header


def test_an_offer_of_http2_is_ignored():
    """Java's HttpClient makes this offer by default."""
    headers = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    with serving() as (_, port), connect(port) as connection:
        connection.request("POST", "/score", batch([DGA_NAME]), headers)
        assert json.load(connection.getresponse())["results"][0]["verdict"] == "dga"


def test_in_any_asgi_server_a_full_queue_gets_503_and_a_stalled_body_408(monkeypatch):
    monkeypatch.setattr(batches, "MAX_WAITING_LARGE", 2)
    monkeypatch.setattr(batches, "MAX_TRANSFER_SECONDS", 0.2)
    app = create_app(dga.Detector())

    async def stalled_post():
        received, sent = asyncio.Queue(), asyncio.Queue()
        received.put_nowait({"type": "http.request", "body": b" " * 100_000, "more_body": True})
        await app(dict(POST), received.get, sent.put)
        return sent.get_nowait()["status"]

    async def post_all():
        return await asyncio.gather(*(stalled_post() for _ in range(batches.MAX_LARGE_BATCHES + 3)))

    assert sorted(asyncio.run(post_all())) == [408] * (batches.MAX_LARGE_BATCHES + 2) + [503]
