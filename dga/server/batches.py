"""Read, score and answer batches in bounded memory."""

from collections.abc import AsyncIterator

import anyio
import msgspec
from fastapi import HTTPException, Request, Response
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from dga.server.service import Service

MAX_NAMES = 10_000
MAX_BYTES = 4 << 20  # room for a full batch of the longest names
MAX_SMALL_NAMES = 1000
MAX_SMALL_BYTES = 64 << 10
MAX_LARGE_BATCHES = 8  # in memory at once
MAX_WAITING_LARGE = 128
MAX_WAITING_SMALL = 512
MAX_TRANSFER_SECONDS = 60  # for a large batch's body, and again for its response
MAX_PYDANTIC_VALUES = 1 << 17
WRITE_BYTES = 64 << 10
EXAMPLE_NAME = "xjkqwzrtplmvbn.com"


class Batch(BaseModel):
    names: list[str | None] = Field(
        max_length=MAX_NAMES, fail_fast=True, examples=[["wikipedia.org", EXAMPLE_NAME]]
    )


class NamesOnly(msgspec.Struct):
    names: list[str | None]


class Batches:
    """Answers batches. Large ones take turns, and small ones never wait for them."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.large_slots = anyio.Semaphore(MAX_LARGE_BATCHES)
        # Parsing holds the GIL, so more threads would add memory and no speed.
        self.small_thread, self.large_thread = anyio.CapacityLimiter(1), anyio.CapacityLimiter(1)

    async def answer(self, request: Request, send: Send) -> None:
        body, chunks = bytearray(), request.stream()
        await read_past(MAX_SMALL_BYTES, chunks, body)
        if len(body) <= MAX_SMALL_BYTES and body.count(b",") < MAX_SMALL_NAMES:
            check_queue(self.small_thread, MAX_WAITING_SMALL)
            await send_json(await self.score_on(self.small_thread, body), send)
            return
        check_queue(self.large_slots, MAX_WAITING_LARGE)
        async with self.large_slots:
            # Counted as it arrives, since a chunked body declares no length.
            await read_past(MAX_BYTES, chunks, body)
            if len(body) > MAX_BYTES:
                raise HTTPException(413, f"the body is over {MAX_BYTES >> 20} MiB: send smaller batches")
            await send_json(await self.score_on(self.large_thread, body), send)

    async def score_on(self, thread: anyio.CapacityLimiter, body: bytearray) -> bytes:
        return await anyio.to_thread.run_sync(self.score, body, limiter=thread)

    def score(self, body: bytearray) -> bytes:
        return msgspec.json.encode({"results": list(self.service.score_many(names_in(body)))})


class BatchResponse(Response):
    """A response that reads its own request, so that a large batch keeps its slot until it is sent."""

    def __init__(self, batches: Batches) -> None:
        super().__init__()
        self.batches = batches

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.batches.answer(Request(scope, receive), send)


def check_queue(resource: anyio.Semaphore | anyio.CapacityLimiter, max_waiting: int) -> None:
    if resource.statistics().tasks_waiting >= max_waiting:
        raise HTTPException(503, "too many batches are waiting: try again", {"Retry-After": "1"})


async def read_past(size: int, chunks: AsyncIterator[bytes], body: bytearray) -> None:
    """Add chunks to `body` until they end or it has more than `size` bytes."""
    try:
        with anyio.fail_after(MAX_TRANSFER_SECONDS):
            async for chunk in chunks:
                body += chunk
                if len(body) > size:
                    return
    except ClientDisconnect as error:
        raise HTTPException(400, "the body was cut short") from error
    except TimeoutError as error:
        raise HTTPException(408, f"the body took over {MAX_TRANSFER_SECONDS} seconds") from error


def names_in(body: bytearray) -> list[str | None]:
    """Return a body's names.

    Pydantic's errors are the clearer, but it builds every JSON value first, in up to 60 times the body's
    size. msgspec skips other keys and stops at the first wrong type, so it takes bodies of many values.
    """
    if sum(map(body.count, b",[{")) <= MAX_PYDANTIC_VALUES:
        return Batch.model_validate_json(body).names
    try:
        return Batch(names=msgspec.json.decode(body, type=NamesOnly).names[: MAX_NAMES + 1]).names
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HTTPException(422, f"body: {error}") from error


def json_start(content: bytes) -> Message:
    """Return the ASGI message that starts a 200 response with this content."""
    headers = [(b"content-length", b"%d" % len(content)), (b"content-type", b"application/json")]
    return {"type": "http.response.start", "status": 200, "headers": headers}


async def send_json(content: bytes, send: Send) -> None:
    """Send a 200 response in pieces, each when the client has room for it."""
    with anyio.move_on_after(MAX_TRANSFER_SECONDS):
        await send(json_start(content))
        for start in range(0, len(content), WRITE_BYTES):
            end = start + WRITE_BYTES
            await send(
                {"type": "http.response.body", "body": content[start:end], "more_body": end < len(content)}
            )
