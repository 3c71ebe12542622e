"""Read logs, and report the clients that they show to be infected."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import IO

from dga._util.files import StrPath
from dga._util.parallel import ordered_map, usable_threads
from dga.detector import Detector
from dga.errors import Argument, DgaWarning, InputError
from dga.hunt import live
from dga.hunt.findings import Finding, describe, episodes, ranked
from dga.hunt.observations import Aggregator, Sifted
from dga.hunt.store import Store
from dga.readers import Batch, Reader

Log = StrPath | IO[bytes] | Reader
Duration = str | float | timedelta

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
DURATION_PART = (
    r"(\d+(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) ?"
)
MAX_WINDOW = 366 * UNITS["d"]
MIN_LOOKUPS, MAX_JUNK = 20, 0.99
MAX_CLIENTS = 100_000  # that a stream remembers to have reported


class Hunter:
    """Gathers evidence over any number of logs, in any order. Use it from one thread at a time.

    `window` is how close in log time names must be to add up: seconds, a timedelta, or text such as "15m".
    """

    def __init__(self, detector: Detector | None = None, window: Duration = "1h") -> None:
        self.window = seconds_in(window)
        self.detector = detector or Detector()
        self.lookups = 0
        self._sifter = Aggregator(self.detector, self.window)
        self._ledger = Store(self.window, self.detector.fpr)
        self._told: dict[str | None, list[Finding]] = {}

    def read(self, log: Log) -> None:
        """Take in a whole log: a path, "-", a binary file, or a `Reader` with `details=True`."""
        for sifted in self._sift(log):
            self._add(sifted)

    def take(self, batch: Batch) -> None:
        """Take in one batch of such a `Reader`."""
        self._add(self._sifter.sift(batch))

    def follow(self, log: Log) -> Iterator[Finding]:
        """Take in a stream. While it is live, yield findings as they are established. See `remaining`."""
        judged = 0
        for sifted in live.paced(self._sift(log)):
            if sifted:
                self._add(sifted)
            elif judged < self._ledger.arrivals:
                found, judged = self._find(since=judged), self._ledger.arrivals
                yield from self._untold(found, lambda new, old: live.is_news(new, old, self.window))

    def findings(self) -> list[Finding]:
        """Return all findings so far, the strongest first."""
        return self._find(since=0)

    def remaining(self) -> list[Finding]:
        """Return the findings that `follow` has not yielded, or that have gained names since."""
        return self._untold(
            self.findings(), lambda new, old: new.names > old.names or new.resolved_count > old.resolved_count
        )

    def _sift(self, log: Log) -> Iterator[Sifted]:
        reader = log if isinstance(log, Reader) else Reader(log, details=True)
        if not reader.details:
            raise InputError("hunting needs a Reader with details=True")
        lookups, junk, has_clients = 0, 0, False
        for sifted in ordered_map(self._sifter.sift, reader, self.detector.threads or usable_threads()):
            lookups, junk = lookups + sifted.lookups, junk + sifted.junk
            has_clients |= sifted.has_clients
            yield sifted
        # Finding nothing in the wrong column must not pass for a clean log.
        if lookups >= MIN_LOOKUPS and junk >= MAX_JUNK * lookups:
            raise InputError(
                f"{reader.name}: {junk:,} of {lookups:,} look-ups are of addresses or invalid names: check ",
                Argument("field"),
                " and ",
                Argument("input_format"),
            )
        if lookups and not has_clients and reader.format and reader.format.kind == "table":
            problem = f"{reader.name} names no clients, so all count as one: see "
            warnings.warn(DgaWarning(problem, Argument("detail_fields['client']")), stacklevel=1)

    def _add(self, sifted: Sifted) -> None:
        self.lookups += sifted.lookups
        self._ledger.add(sifted)

    def _find(self, since: int) -> list[Finding]:
        found = episodes(self._ledger.judge(since), self.window)
        spellings, families = self._ledger.spellings, self._sifter.families
        return ranked([describe(episode, spellings, families, self.detector.fpr) for episode in found])

    def _untold(self, found: list[Finding], is_news: Callable[[Finding, Finding], bool]) -> list[Finding]:
        news = []
        told = defaultdict(list)
        for finding in found:
            known = next(filter(finding.overlaps, self._told.get(finding.client, ())), None)
            if known is None or is_news(finding, known):
                news.append(known := finding)
            told[finding.client].append(known)
        self._told |= told
        for client in list(self._told)[:-MAX_CLIENTS]:
            del self._told[client]
        return news


def hunt(*logs: Log, detector: Detector | None = None, window: Duration = "1h") -> list[Finding]:
    """Return the infected clients that the logs show, the strongest finding first."""
    hunter = Hunter(detector, window)
    for log in logs:
        hunter.read(log)
    return hunter.findings()


def seconds_in(window: Duration) -> float:
    text = str(window.total_seconds() if isinstance(window, timedelta) else window).strip().lower()
    text += "s" * text[-1:].isdigit()
    if not re.fullmatch(f"(?:{DURATION_PART})+", text):
        raise InputError(f"the window must be a duration such as 90s, 15m, 1h30m or 2d, not {window!r}")
    seconds = sum(float(number) * UNITS[unit[0]] for number, unit in re.findall(DURATION_PART, text))
    if not 1 <= seconds <= MAX_WINDOW:
        raise InputError(f"the window must be from a second to a year long, not {window!r}")
    return seconds
