"""The server's Prometheus metrics."""

from collections.abc import Mapping
from functools import cache
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

import dga
from dga.detector import Detector
from dga.model.file import checksum
from dga.results import Verdict

PREFIX = "dga_serve"
# Any other method or path counts as "other", so that no text from a request becomes a metric's label.
ROUTES = {
    ("GET", "/score"): "score",
    ("POST", "/score"): "batch",
    ("GET", "/health"): "health",
    ("GET", "/metrics"): "metrics",
}
LATENCY_BUCKETS = (0.0001, 0.001, 0.01, 0.1, 1, 10)  # seconds


class Metrics:
    """One application's metrics, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter(f"{PREFIX}_requests", "Requests answered.", ["route", "status"], registry=registry)
        latency = Histogram(
            f"{PREFIX}_request_duration_seconds",
            "Time from a request's headers to the end of its response.",
            ["route"],
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        # Finding a series by its labels takes longer than updating it.
        self._requests, self._latency = cache(requests.labels), cache(latency.labels)
        names = Counter(f"{PREFIX}_names", "Names looked up.", ["verdict"], registry=registry)
        self._names = {verdict: names.labels(verdict) for verdict in get_args(Verdict)}
        self._last_lookup = Gauge(
            f"{PREFIX}_last_lookup_timestamp_seconds", "When a name was last looked up.", registry=registry
        )
        self._model = Info(f"{PREFIX}_model", "The model and settings in use.", registry=registry)
        self._loaded = Gauge(
            f"{PREFIX}_model_loaded_timestamp_seconds", "When the model in use was loaded.", registry=registry
        )
        self.reloads = Counter(f"{PREFIX}_reloads", "Reloads that succeeded.", registry=registry)
        self.failed_reloads = Counter(f"{PREFIX}_failed_reloads", "Reloads that failed.", registry=registry)
        self.dropped_connections = Counter(
            f"{PREFIX}_dropped_connections", "Connections closed at a limit.", ["limit"], registry=registry
        )

    def count_request(self, method: str, path: str, status: int, seconds: float) -> None:
        route = ROUTES.get((method, path), "other")
        self._requests(route, status).inc()
        self._latency(route).observe(seconds)

    def count_names(self, by_verdict: Mapping[str, int]) -> None:
        for verdict, count in by_verdict.items():
            self._names[verdict].inc(count)
            self._last_lookup.set_to_current_time()

    def describe_detector(self, detector: Detector) -> None:
        self._loaded.set_to_current_time()
        self._model.info(
            {
                "version": dga.__version__,
                "checksum": checksum(detector.model.arrays).hex()[:16],
                "families": str(len(detector.model.families)),
                "fpr": str(detector.fpr),
                "allowed_names": str(len(detector.allow)),
            }
        )
