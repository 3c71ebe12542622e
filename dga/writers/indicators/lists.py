"""Write indicators a line each: as CSV, a response policy zone or a hosts file."""

import time
import warnings
from collections.abc import Iterable, Sequence

from dga._util.text import first_few
from dga.errors import DgaWarning
from dga.writers.escapes import csv_cell
from dga.writers.findings import iso_time
from dga.writers.indicators.selection import Indicator

CSV_HEADER = "domain,kind,family,outbreak,first_seen,last_seen,addresses,clients"
MAX_CLIENTS = 100  # in a cell; a spreadsheet's holds 32,767 characters
TITLE = "Indicators from dga hunt"


def as_csv(indicators: Sequence[Indicator]) -> str:
    return text_of([CSV_HEADER, *map(csv_row, indicators)])


def csv_row(indicator: Indicator) -> str:
    more = len(indicator.clients) - MAX_CLIENTS
    cells = (
        indicator.name,
        indicator.kind,
        indicator.family,
        indicator.outbreak,
        *(iso_time(seen) if seen else "" for seen in (indicator.first_seen, indicator.last_seen)),
        " ".join(indicator.addresses),
        " ".join(indicator.clients[:MAX_CLIENTS]) + (f" and {more:,} more" if more > 0 else ""),
    )
    return ",".join(map(csv_cell, cells))


def as_rpz(indicators: Sequence[Indicator]) -> str:
    """Return a zone that answers NXDOMAIN. It has no origin, so that it loads under any name."""
    # Only the clock also grows when a name is withdrawn, or when a day has no findings.
    serial = int(time.time()) % 2**32
    head = [
        f"; {TITLE}",
        "$TTL 300",
        f"@ IN SOA localhost. hostmaster.localhost. {serial} 3600 600 604800 300",
        "@ IN NS localhost.",
    ]
    return text_of([*head, *(f"{start}{each.name} CNAME ." for each in indicators for start in ("", "*."))])


def as_hosts(indicators: Sequence[Indicator]) -> str:
    if zones := [each.name for each in indicators if each.is_zone]:
        message = f"a hosts file cannot block the names under {first_few(zones)}: that takes an RPZ"
        warnings.warn(DgaWarning(message), stacklevel=2)
    return text_of([f"# {TITLE}", *(f"0.0.0.0 {each.name}" for each in indicators)])


def text_of(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
