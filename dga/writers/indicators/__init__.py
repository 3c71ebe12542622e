"""Write the findings' indicators as a block list, or for a threat-intelligence platform."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from dga.detector import Detector
from dga.hunt import Finding
from dga.writers.indicators.lists import as_csv, as_hosts, as_rpz
from dga.writers.indicators.misp import as_misp
from dga.writers.indicators.selection import Indicator, indicators_of
from dga.writers.indicators.stix import as_stix

__all__ = ["INDICATOR_FORMATS", "Indicator", "indicators_of"]


def _write(
    write: Callable[[Sequence[Indicator]], str], findings: Iterable[Finding], detector: Detector
) -> str:
    return write(indicators_of(findings, detector))


INDICATOR_FORMATS: dict[str, Callable[[Iterable[Finding], Detector], str]] = {
    "csv": partial(_write, as_csv),
    "rpz": partial(_write, as_rpz),
    "hosts": partial(_write, as_hosts),
    "stix": partial(_write, as_stix),
    "misp": partial(_write, as_misp),
}
