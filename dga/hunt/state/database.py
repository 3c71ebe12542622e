"""Open a state file. docs/service.md describes its format."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dga.errors import DgaError, InputError

APPLICATION_ID = int.from_bytes(b"dgaH")
VERSION = 1
LOCK_TIMEOUT = 60  # seconds to wait for another writer
SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS observations (
    day INTEGER NOT NULL, added REAL NOT NULL, size INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS observations_by_day ON observations (day, size, added);
CREATE TABLE IF NOT EXISTS digests (
    id INTEGER PRIMARY KEY AUTOINCREMENT, day INTEGER NOT NULL, added REAL NOT NULL, data BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS digests_by_day ON digests (day, added);
CREATE TABLE IF NOT EXISTS findings (
    id TEXT PRIMARY KEY, client BLOB NOT NULL, status TEXT NOT NULL, status_time REAL NOT NULL,
    updated REAL NOT NULL, reported TEXT NOT NULL, latest TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS findings_by_client ON findings (client);
CREATE TABLE IF NOT EXISTS properties (key TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Database:
    """A state file. With no path it is a temporary one."""

    def __init__(self, path: Path | None, create: bool) -> None:
        self.name = str(path or "the temporary state")
        if path:  # it shows what the clients visit, so a new one is private
            os.close(os.open(path, os.O_RDWR | os.O_CREAT * create, 0o600))
        with self.errors():
            self.connection = sqlite3.connect(path.resolve() if path else "", LOCK_TIMEOUT)
            application, version, tables = self.connection.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if tables and application != APPLICATION_ID:
                raise InputError(f"{path} is a database, but not a hunt's state")
            if version > VERSION:
                raise InputError(f"{path} has state format {version}, from a later version of dga: upgrade")
            if not tables:
                self.connection.executescript(SCHEMA)
                self.connection.execute("PRAGMA journal_mode = WAL")  # a listing holds up no hunt

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.errors(), self.connection:
            yield self.connection

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise DgaError(f"{self.name}: {error}") from error
        except (sqlite3.DatabaseError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"{self.name} is not a hunt's state, or is damaged ({error})") from error
