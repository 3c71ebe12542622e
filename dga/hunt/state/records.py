"""Store findings."""

import json
import sqlite3
import time
from dataclasses import replace
from typing import NamedTuple

import msgspec

from dga._util.strings import to_bytes
from dga.hunt.findings import Finding, Status
from dga.hunt.observations import DAY

KEEP_DAYS = 90  # after a finding's last activity


class Record(NamedTuple):
    id: str
    status: Status  # "open", "closed" or "false"
    status_time: float  # when it was last reported or marked, by this machine's clock
    reported: Finding  # as it was then
    latest: Finding


def of_client(connection: sqlite3.Connection, client: str | None) -> list[Record]:
    """Return a client's records, the oldest first."""
    query = "SELECT id, status, status_time, reported, latest FROM findings WHERE client = ? ORDER BY rowid"
    rows = connection.execute(query, (to_bytes(client),))
    return [Record(id, status, status_time, *map(decode, texts)) for id, status, status_time, *texts in rows]


def latest(connection: sqlite3.Connection, is_open_only: bool) -> list[Finding]:
    rows = connection.execute(
        "SELECT status, latest FROM findings WHERE status = 'open' OR NOT ?", (is_open_only,)
    )
    return [replace(decode(text), status=status) for status, text in rows]


def write(connection: sqlite3.Connection, finding: Finding) -> None:
    """Store a finding that has its id and status. An analyst's mark stays unless it is reported again."""
    now = time.time()
    if finding.status in ("new", "worse"):
        values = finding.id, to_bytes(finding.client), "open", now, now, *[encode(finding)] * 2
        connection.execute("REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?, ?)", values)
    else:
        connection.execute(
            "UPDATE findings SET latest = ?, updated = ? WHERE id = ? AND latest != ?",
            (text := encode(finding), now, finding.id, text),
        )


def mark(connection: sqlite3.Connection, id: str, status: Status) -> bool:
    """Set a finding's status, and return whether there is one with this id."""
    query = "UPDATE findings SET status = ?1, status_time = ?2, updated = ?2, reported = latest WHERE id = ?3"
    return connection.execute(query, (status, time.time(), id.encode(errors="replace").decode())).rowcount > 0


def expire(connection: sqlite3.Connection) -> None:
    connection.execute("DELETE FROM findings WHERE updated < ?", (time.time() - KEEP_DAYS * DAY,))


def encode(finding: Finding) -> str:
    # msgspec's own encoder refuses the surrogates that stand for a log's undecodable bytes.
    return json.dumps(msgspec.to_builtins(replace(finding, status=None)))


def decode(text: str) -> Finding:
    return msgspec.convert(json.loads(text), Finding)
