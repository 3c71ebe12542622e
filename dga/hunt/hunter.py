"""Read logs, and report the clients that they show to be infected."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from dga._util.parallel import ordered_map
from dga.detector import Detector
from dga.errors import InputError
from dga.hunt import live
from dga.hunt.aggregator import BatchSummary, aggregate, without_listed
from dga.hunt.clients import AllowedClients
from dga.hunt.coverage import Coverage, Summary
from dga.hunt.durations import Duration, to_seconds
from dga.hunt.findings import Finding
from dga.hunt.infections import Judge
from dga.hunt.observations import DAY, NO_TIME
from dga.hunt.search import search, warn
from dga.hunt.store import Store
from dga.readers import Batch, Reader
from dga.readers.folders import log_readers
from dga.readers.reader import Source

if TYPE_CHECKING:
    from dga.hunt.state import State

Log = Source | Reader

BATCHES_AHEAD = 32  # so that reading goes on while the store merges and spills its rows


class Hunter:
    """Gathers evidence over any number of logs, in any order. Use it from one thread at a time.

    `window` limits how far apart in log time names may be and still add up: seconds, a timedelta, or text
    such as "15m". `allow_clients` are never reported: addresses, networks and host names. With a `state`,
    earlier runs' evidence counts, and only what is new or worse is reported.
    """

    def __init__(
        self,
        detector: Detector | None = None,
        window: Duration | None = None,
        allow_clients: Iterable[str] = (),
        state: "State | None" = None,
    ) -> None:
        self.window = math.inf if window is None else to_seconds(window, "the window")
        self.detector = detector or Detector()
        self.lookups = self.batches = 0
        self._allowed = AllowedClients([allow_clients] if isinstance(allow_clients, str) else allow_clients)
        self._coverage = Coverage(self._allowed)
        self._judge = Judge(self.detector, self.window)
        self._store = Store()
        self._reported: dict[str | None, live.Report] = {}
        self._state = state
        self._notes: list[str] = []
        self._is_live = False
        self._latest: list[Finding] = []
        self._just_reported: list[Finding] = []
        self.last_record_time: float | None = state.properties.get("last_record_time") if state else None
        for observations in state.observations() if state else ():
            self._store.restore(without_listed(self.detector, observations))

    def read(self, log: Log) -> None:
        """Add a whole log: a path, a folder, "-", a binary file, or a `Reader` with `details=True`."""
        for summary in self._aggregate(log):
            self._add_and_save(summary)

    def read_in_step(self, reader: Reader, batches: Iterable[Batch]) -> None:
        """Add a reader's batches, each before the next is read. Saving the state is left to the caller."""
        for summary in self._coverage.track(reader, map(partial(aggregate, self.detector), batches)):
            self._add(summary)

    def add_batch(self, batch: Batch) -> None:
        """Add one batch from a `Reader` with `details=True`."""
        self._add_and_save(aggregate(self.detector, batch))

    def follow(self, log: Log) -> Iterator[Finding]:
        """Add a stream, yielding findings as they appear while it is live. Call `remaining` afterwards."""
        checked, next_check = 0, 0.0  # the first sequence number that no check has covered, and a clock time
        for summary in live.with_checks(self._aggregate(log)):
            if summary:
                self._add_and_save(summary)
                continue
            self._coverage.warn(is_live=True)
            if checked < self._store.next_sequence and (start := time.monotonic()) >= next_check:
                self._store.expire(math.ceil(self._state.keep / DAY) if self._state else live.MEMORY_DAYS)
                findings, checked = self.check(), self._store.next_sequence
                next_check = start + (time.monotonic() - start) / live.MAX_CHECKING_SHARE
                yield from findings
                if self._state:
                    self._state.save()

    def check(self) -> list[Finding]:
        """Return the findings to report now, on a stream that goes on."""
        self._is_live = True
        self._coverage.warn(is_live=True)
        return self._report(self._search(), live.should_report_again)

    def findings(self) -> list[Finding]:
        """Return all findings so far: those with a live server first, and then by evidence."""
        self._coverage.warn()
        return self._search()

    def all_findings(self) -> list[Finding]:
        """Return the state's findings, the marked ones too, or with no state those of the last search."""
        found = self._state.findings(include_marked=True) if self._state else self._latest
        statuses = {each.id: each.status for each in self._just_reported}
        return [
            replace(each, status=statuses.get(each.id, each.status))
            for each in found
            if (each.client or "") not in self._allowed
        ]

    def count_open(self) -> int:
        return self._state.count_open() if self._state else len(self._latest)

    def remaining(self) -> list[Finding]:
        """Return the findings that `follow` has not yielded, or that have gained names since.

        With a state they are those that are new or worse. Save it once they have been passed on.
        """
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
        return self._coverage.summary(
            self.lookups, self.detector.fpr, [*gaps, *self._notes, *map(str, problems)]
        )

    def _search(self) -> list[Finding]:
        is_false = partial(self._state.is_false, judge=self._judge) if self._state else None
        return search(self._store, self._judge, self._allowed, is_false, self._note)

    def _note(self, message: str) -> None:
        if message not in self._notes:
            self._notes.append(message)
            warn(message)

    def _aggregate(self, log: Log) -> Iterator[BatchSummary]:
        """Yield a summary of each batch of a log, or of each log in a folder."""
        for reader in [log] if isinstance(log, Reader) else log_readers(log):
            if not reader.details:
                raise InputError("hunting needs a Reader with details=True")
            summaries = ordered_map(
                partial(aggregate, self.detector), reader, self._judge.threads, BATCHES_AHEAD
            )
            yield from self._coverage.track(reader, summaries)

    def _add_and_save(self, summary: BatchSummary) -> None:
        self._add(summary)
        if self._state and self._state.is_due:
            self._state.save()

    def _add(self, summary: BatchSummary) -> None:
        """Add a batch, without the look-ups that the state has from an earlier run."""
        if self._state:
            summary = summary._replace(observations=self._state.uncounted(summary.observations))
        self.lookups, self.batches = self.lookups + summary.lookups, self.batches + 1
        self._store.add(summary.observations)
        if summary.last_time != NO_TIME:
            self.last_record_time = summary.last_time
        if self._state:
            self._state.add(summary)

    def _report(
        self, findings: list[Finding], has_grown: Callable[[live.Report, live.Report], bool]
    ) -> list[Finding]:
        """Return the findings that are new or have grown, and remember them as reported."""
        self._latest = findings
        if self._state:
            self._just_reported = self._state.review(findings, self._judge, self._is_live)
            return self._just_reported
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
