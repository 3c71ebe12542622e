"""A hunt's metrics, as a text file for Prometheus's node exporter."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Gauge, disable_created_metrics, generate_latest

from dga._util.files import atomic_write

if TYPE_CHECKING:
    from dga.hunt import Hunter


def write_metrics(
    path: Path, hunter: "Hunter", earlier_lookups: int, reported: int, reload_failed: bool
) -> None:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    counters = {
        "lookups": ("Look-ups that this process has read.", earlier_lookups + hunter.lookups),
        "findings_reported": ("Findings that this process has reported.", reported),
    }
    gauges = {
        "open_findings": ("Findings that are neither closed nor false.", hunter.count_open()),
        "last_record_timestamp_seconds": (
            "The time in the last record that was read.",
            hunter.last_record_time or 0,
        ),
        "last_check_timestamp_seconds": ("When this file was written.", time.time()),
        "last_reload_failed": ("1 if the last reload left the old model running.", reload_failed),
    }
    for name, (description, count) in counters.items():
        Counter(f"dga_hunt_{name}", description, registry=registry).inc(count)
    for name, (description, value) in gauges.items():
        Gauge(f"dga_hunt_{name}", description, registry=registry).set(value)
    with atomic_write(path) as file:
        file.write(generate_latest(registry))
