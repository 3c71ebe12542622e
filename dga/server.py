"""HTTP look-ups, as an ASGI application. docs/server.md describes them."""

from typing import Annotated, Literal

from dga.errors import require_extra

require_extra("serve", "fastapi", "fastapi_offline")

from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import ClientDisconnect

import dga
from dga.detector import Detector
from dga.results import Result

MAX_NAMES = 10_000
MAX_BYTES = 4 << 20  # room for a full batch of the longest names
EXAMPLE_NAME = "xjkqwzrtplmvbn.com"


# The names of these classes, and the docstrings of the routes, appear in /openapi.json.
class Batch(BaseModel):
    names: list[str | None] = Field(
        max_length=MAX_NAMES, fail_fast=True, examples=[["wikipedia.org", EXAMPLE_NAME]]
    )


class Answers(BaseModel):
    results: list[Result]


class Health(BaseModel):
    status: Literal["ok"]
    version: str
    fpr: float


class Refusal(BaseModel):
    detail: str


def create_app(detector: Detector) -> FastAPI:
    """Return an application that scores names with `detector`."""
    app = FastAPIOffline(
        title="dga",
        summary=f"Detect algorithmically generated domain names, up to {MAX_NAMES:,} in a request.",
        version=dga.__version__,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        # Look-ups reveal what a network's users visit, so no environment variable may turn telemetry on.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        responses={"4XX": {"model": Refusal, "description": "The request was refused."}},
        exception_handlers={RequestValidationError: error_response, ValidationError: error_response},
    )
    batch_body = {"required": True, "content": {"application/json": {"schema": Batch.model_json_schema()}}}

    @app.get("/score")
    async def score(name: Annotated[str, Query(examples=[EXAMPLE_NAME])]) -> Result:
        """Score one name, URL or e-mail address. A malformed one gets the verdict `invalid`."""
        return detector.score(name)

    # The body is read here, and not by FastAPI, to limit its size and to accept any Content-Type.
    @app.post("/score", openapi_extra={"requestBody": batch_body})
    async def score_many(request: Request) -> Answers:
        """Score a batch. There is one result for each name, in order."""
        return await run_in_threadpool(score_body, await read_body(request))

    def score_body(body: bytearray) -> Answers:
        return Answers(results=list(detector.score_many(Batch.model_validate_json(body).names)))

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("docs")

    @app.get("/health")
    async def health() -> Health:
        """Tell that the model is loaded and the server answers."""
        return Health(status="ok", version=dga.__version__, fpr=detector.fpr)

    return app


async def read_body(request: Request) -> bytearray:
    """Return a body of up to MAX_BYTES, counted as it arrives, since a chunked one declares no length."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise HTTPException(413, f"the body is over {MAX_BYTES >> 20} MiB: send smaller batches")
    except ClientDisconnect as error:
        raise HTTPException(400, "the body was cut short") from error
    return body


async def error_response(_: Request, error: RequestValidationError | ValidationError) -> JSONResponse:
    """Return the first validation error alone. FastAPI's own response would echo the input, however large."""
    first = error.errors()[0]
    location = ".".join(map(str, first["loc"])) or "body"
    return JSONResponse(
        {"detail": f"{location}: {first['msg']}"}, 413 if first["type"] == "too_long" else 422
    )
