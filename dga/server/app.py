"""The routes, and their description in /openapi.json."""

from typing import Annotated, Literal

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import generate_latest
from pydantic import BaseModel, ValidationError

import dga
from dga.detector import Detector
from dga.results import Result
from dga.server.batches import EXAMPLE_NAME, MAX_NAMES, Batch, Batches, BatchResponse
from dga.server.middleware import AnswerSingleLookups, CountRequests
from dga.server.service import Service


# The names of these classes and of `Batch`, and the docstrings of the routes, appear in /openapi.json.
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
    return app_for(Service(detector))


def app_for(service: Service) -> FastAPI:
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
    # Middleware that a caller adds later, such as authentication, runs before these.
    app.add_middleware(AnswerSingleLookups, service=service)
    app.add_middleware(CountRequests, service=service)
    batches = Batches(service)
    batch_body = {"required": True, "content": {"application/json": {"schema": Batch.model_json_schema()}}}

    @app.get("/score")
    async def score(name: Annotated[str, Query(examples=[EXAMPLE_NAME])]) -> Result:
        """Score one name, URL or e-mail address. A malformed one gets the verdict `invalid`."""
        return service.score(name)

    # The body is not read by FastAPI, to limit its size and to accept any Content-Type.
    @app.post("/score", response_model=Answers, openapi_extra={"requestBody": batch_body})
    async def score_many() -> Response:
        """Score a batch. There is one result for each name, in order."""
        return BatchResponse(batches)

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("docs")

    @app.get("/health")
    async def health() -> Health:
        """Tell that the model is loaded and the server answers."""
        return Health(status="ok", version=dga.__version__, fpr=service.detector.fpr)

    @app.get("/metrics", include_in_schema=False)
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type="text/plain; version=0.0.4")

    return app


async def error_response(_: Request, error: RequestValidationError | ValidationError) -> JSONResponse:
    """Return the first validation error alone. FastAPI's own response would echo the input, however large."""
    first = error.errors()[0]
    location = ".".join(map(str, first["loc"])) or "body"
    return JSONResponse(
        {"detail": f"{location}: {first['msg']}"}, 413 if first["type"] == "too_long" else 422
    )
