"""What every request passes before FastAPI's router: the metrics, and a faster route for single look-ups."""

import re
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dga.server.batches import json_start
from dga.server.service import Service

NAME_ALONE = re.compile(rb"name=([^&]*)")


class CountRequests:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.metrics = app, service.metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        status, start = 500, perf_counter()

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, note_status)
        finally:
            self.metrics.count_request(scope["method"], path, status, perf_counter() - start)


class AnswerSingleLookups:
    """Answers `GET /score?name=NAME` as the router would, in a fraction of its time."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_lookup = scope.get("method") == "GET" and scope["path"] == "/score"
        if not (is_lookup and (query := NAME_ALONE.fullmatch(scope["query_string"]))):
            await self.app(scope, receive, send)
            return
        content = self.service.answer(query[1])
        await send(json_start(content))
        await send({"type": "http.response.body", "body": content})
