"""Read logs, and report the clients that they show to be infected."""

import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial

from dga._util.parallel import ordered_map, usable_threads
from dga.detector import Detector
from dga.errors import InputError
from dga.hunt import live
from dga.hunt.aggregator import BatchSummary, aggregate
from dga.hunt.clients import AllowedClients
from dga.hunt.coverage import Coverage, Summary
from dga.hunt.findings import Finding
from dga.hunt.infections import Judge
from dga.hunt.search import search
from dga.hunt.store import Store
from dga.readers import Batch, Reader
from dga.readers.folders import log_readers
from dga.readers.reader import Source

Log = Source | Reader
Duration = str | float | timedelta

UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
DURATION_PART = (
    r"(\d+(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) ?"
)
MAX_WINDOW = 366 * UNIT_SECONDS["d"]


class Hunter:
    """Gathers evidence over any number of logs, in any order. Use it from one thread at a time.

    `window` limits how far apart in log time names may be and still add up: seconds, a timedelta, or text
    such as "15m". `allow_clients` are never reported: addresses, networks and host names.
    """

    def __init__(
        self,
        detector: Detector | None = None,
        window: Duration | None = None,
        allow_clients: Iterable[str] = (),
    ) -> None:
        self.window = math.inf if window is None else window_seconds(window)
        self.detector = detector or Detector()
        self.lookups = 0
        self._allowed = AllowedClients([allow_clients] if isinstance(allow_clients, str) else allow_clients)
        self._coverage = Coverage(self._allowed)
        self._judge = Judge(self.detector, self.window)
        self._store = Store()
        self._reported: dict[str | None, live.Report] = {}

    def read(self, log: Log) -> None:
        """Add a whole log: a path, a folder, "-", a binary file, or a `Reader` with `details=True`."""
        for summary in self._aggregate(log):
            self._add(summary)

    def add_batch(self, batch: Batch) -> None:
        """Add one batch from a `Reader` with `details=True`."""
        self._add(aggregate(self.detector, batch))

    def follow(self, log: Log) -> Iterator[Finding]:
        """Add a stream, yielding findings as they appear while it is live. Call `remaining` afterwards."""
        checked, next_check = 0, 0.0  # the first sequence number that no check has covered, and a clock time
        for summary in live.with_checks(self._aggregate(log)):
            if summary:
                self._add(summary)
                continue
            self._coverage.warn(is_live=True)
            if checked < self._store.next_sequence and (start := time.monotonic()) >= next_check:
                self._store.expire(live.MEMORY_DAYS)
                findings, checked = search(self._store, self._judge, self._allowed), self._store.next_sequence
                next_check = start + (time.monotonic() - start) / live.MAX_CHECKING_SHARE
                yield from self._report(findings, live.should_report_again)

    def findings(self) -> list[Finding]:
        """Return all findings so far: those with a live server first, and then by evidence."""
        self._coverage.warn()
        return search(self._store, self._judge, self._allowed)

    def remaining(self) -> list[Finding]:
        """Return the findings that `follow` has not yielded, or that have gained names since."""
        return self._report(
            self.findings(), lambda new, old: new.names > old.names or new.resolved_count > old.resolved_count
        )

    def summary(self, problems: Iterable[Exception] = ()) -> Summary:
        """Return what has been read, and what could not be judged. Call it after `findings`.

        `problems` are those that the hunter did not meet itself, such as a folder's unreadable files.
        """
        gaps = [
            f"{client or 'the log'} has too many little-known names, and only some were judged"
            for client in sorted(self._store.truncated)
        ]
        return self._coverage.summary(self.lookups, self.detector.fpr, [*gaps, *map(str, problems)])

    def _aggregate(self, log: Log) -> Iterator[BatchSummary]:
        """Yield a summary of each batch of a log, or of each log in a folder."""
        threads = self.detector.threads or usable_threads()
        for reader in [log] if isinstance(log, Reader) else log_readers(log):
            if not reader.details:
                raise InputError("hunting needs a Reader with details=True")
            summaries = ordered_map(partial(aggregate, self.detector), reader, threads)
            yield from self._coverage.track(reader, summaries)

    def _add(self, summary: BatchSummary) -> None:
        self.lookups += summary.lookups
        self._store.add(summary.observations)

    def _report(
        self, findings: list[Finding], has_grown: Callable[[live.Report, live.Report], bool]
    ) -> list[Finding]:
        """Return the findings that are new or have grown, and remember them as reported."""
        to_report = []
        for finding in findings:
            report = live.Report(finding.names, finding.resolved_count, finding.last_seen, time.monotonic())
            if finding.client not in self._reported or has_grown(report, self._reported[finding.client]):
                to_report.append(finding)
                self._reported[finding.client] = report
        return to_report


def hunt(
    *logs: Log,
    detector: Detector | None = None,
    window: Duration | None = None,
    allow_clients: Iterable[str] = (),
) -> list[Finding]:
    """Return the infected clients that the logs show. The arguments are those of `Hunter`."""
    hunter = Hunter(detector, window, allow_clients)
    for log in logs:
        hunter.read(log)
    return hunter.findings()


def window_seconds(window: Duration) -> float:
    text = str(window.total_seconds() if isinstance(window, timedelta) else window).strip().lower()
    text += "s" * text[-1:].isdigit()
    if not re.fullmatch(f"(?:{DURATION_PART})+", text):
        raise InputError(f"the window must be a duration such as 90s, 15m, 1h30m or 2d, not {window!r}")
    seconds = sum(float(number) * UNIT_SECONDS[unit[0]] for number, unit in re.findall(DURATION_PART, text))
    if not 1 <= seconds <= MAX_WINDOW:
        raise InputError(f"the window must be from a second to a year long, not {window!r}")
    return seconds
