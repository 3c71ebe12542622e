"""A hunt's memory: evidence, findings and the place in a followed log, saved together."""

import json
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from dga._util.files import StrPath
from dga._util.text import first_few
from dga.errors import Argument, DgaWarning, InputError
from dga.hunt.aggregator import BatchSummary
from dga.hunt.durations import Duration, to_seconds
from dga.hunt.findings import Finding, Status, most_urgent_first
from dga.hunt.infections import Judge
from dga.hunt.live import MEMORY_DAYS
from dga.hunt.observations import DAY, NO_TIME, Observations
from dga.hunt.sampling import compacted
from dga.hunt.state import evidence, records
from dga.hunt.state.changes import false_record, reviewed
from dga.hunt.state.counted import CountedLookups
from dga.hunt.state.database import Database

MAX_UNSAVED_ROWS = 100_000


class State:
    """An open state file, made if `create` is true.

    Evidence expires after `keep`, which the file remembers. At first it is a week.
    A kill loses only what came since the last `save`. Use it from one thread, and for one hunt at a time.
    """

    def __init__(self, path: StrPath | None, keep: Duration | None = None, create: bool = True) -> None:
        given = {} if keep is None else {"keep": to_seconds(keep, "the time to keep evidence")}
        self._database = Database(None if path is None else Path(path), create)
        self._rows: list[Observations] = []
        self._findings: dict[str | None, Finding] = {}  # unsaved, by id
        self._reviewed: dict[str | None, Finding] = {}  # by client, as the search gave it
        with self._database.transaction() as connection:
            self._counted = CountedLookups(connection)
            rows = connection.execute("SELECT key, value FROM properties")
            self.properties: dict[str, Any] = {key: json.loads(value) for key, value in rows} | given
        """Values to save with the evidence, such as the place in a followed log."""
        self.keep: float = self.properties.get("keep", MEMORY_DAYS * DAY)
        self._first_day = (self.properties.get("latest_time", 0) - self.keep) // DAY  # that is kept

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.connection.close()

    def findings(self, include_marked: bool = False) -> list[Finding]:
        """Return the saved findings that are open, or all of them, the most urgent first."""
        with self._database.transaction() as connection:
            return most_urgent_first(records.latest(connection, not include_marked))

    def count_open(self) -> int:
        with self._database.transaction() as connection:
            return int(
                connection.execute("SELECT count(*) FROM findings WHERE status = 'open'").fetchone()[0]
            )

    def mark(self, statuses: Mapping[str, Status]) -> None:
        """Mark findings, by id, as "closed", "false" or "open". If an id is unknown, none is marked."""
        with self._database.transaction() as connection:
            unknown = [
                id for id in statuses if not records.mark(connection, id.strip().lower(), statuses[id])
            ]
            if unknown:
                raise InputError(f"{self._database.name} has no finding {first_few(unknown)}")

    def observations(self) -> Iterator[Observations]:
        """Start a run: yield the saved evidence that has not expired."""
        with self._database.transaction() as connection:
            self._counted.start_run()
            evidence.expire(connection, self.properties.get("latest_time", 0), self.keep)
        with self._database.errors():
            yield from evidence.read(self._database.connection)

    def uncounted(self, batch: Observations) -> Observations:
        """Return a batch's rows without those that an earlier run has read, and note that this one has."""
        with self._database.errors():
            is_new = self._counted.note(batch)
        return batch if is_new.all() else Observations.join([batch.take(is_new)])  # without the others' text

    def add(self, summary: BatchSummary) -> None:
        if len(summary.observations):  # empty ones never make a save due, and would pile up
            self._rows.append(summary.observations)
        if NO_TIME < summary.typical_time < self._first_day * DAY:
            self._first_day = 0  # one warning is enough
            message = "some look-ups are too old for the state, so later runs will not add to them: raise "
            warnings.warn(DgaWarning(message, Argument("keep")), stacklevel=1)
        if NO_TIME < summary.typical_time < time.time() + DAY:  # a wrong clock must not expire everything
            self.properties["latest_time"] = max(self.properties.get("latest_time", 0), summary.typical_time)
            self.properties["last_record_time"] = summary.last_time

    @property
    def is_due(self) -> bool:
        """Whether so much evidence is unsaved that it is time to save."""
        return sum(map(len, self._rows)) > MAX_UNSAVED_ROWS

    def is_false(self, finding: Finding, judge: Judge) -> bool:
        """Return whether the finding shows only what has been marked as false."""
        return false_record(finding, self._records_of(finding.client), judge) is not None

    def review(self, findings: Iterable[Finding], judge: Judge, is_live: bool) -> list[Finding]:
        """Return the findings that are new or worse. They count as reported once they are saved."""
        to_report = []
        with self._database.transaction() as connection:
            days = evidence.days(connection)
        for finding in findings:
            if self._reviewed.get(finding.client) != finding:
                self._reviewed[finding.client] = finding
                result = reviewed(finding, self._records_of(finding.client), judge, self.keep, days, is_live)
                self._findings[result.id] = result
                to_report += [result] * (result.status in ("new", "worse"))
        return to_report

    def save(self) -> None:
        """Write all that is unsaved, in one transaction."""
        with self._database.transaction() as connection:
            evidence.write(connection, compacted(Observations.join(self._rows)))
            self._counted.write()
            for finding in self._findings.values():
                records.write(connection, finding)
            properties = ((key, json.dumps(value)) for key, value in self.properties.items())
            connection.executemany("REPLACE INTO properties VALUES (?, ?)", properties)
            evidence.expire(connection, self.properties.get("latest_time", 0), self.keep)
            records.expire(connection)
        self._rows, self._findings = [], {}
        self._counted.unsaved.clear()

    def _records_of(self, client: str | None) -> list[records.Record]:
        with self._database.transaction() as connection:
            return records.of_client(connection, client)
