"""Store observations by day, and forget old ones."""

import io
import sqlite3
import time
import zlib
from collections.abc import Iterator

import numpy as np
from isal import isal_zlib

from dga._util.strings import StringArray
from dga.hunt.observations import DAY, NO_TIME, ROW, Observations
from dga.hunt.sampling import compacted

TEXTS = ("clients", "domains", "answers", "subdomains")
NO_DAY = int(NO_TIME // DAY)
# A service adds a few rows at a time. Past so many such pieces, they are merged.
MAX_SMALL_PIECES, SMALL_PIECE_ROWS = 32, 4000


def write(connection: sqlite3.Connection, observations: Observations) -> None:
    for day, rows in observations.split(observations["day"]).items():
        where = "FROM observations WHERE day = ? AND size < ?", (day, SMALL_PIECE_ROWS)
        count, added = connection.execute(f"SELECT count(*), min(added) {where[0]}", where[1]).fetchone()
        if count >= MAX_SMALL_PIECES:
            pieces = [decode(data) for (data,) in connection.execute(f"SELECT data {where[0]}", where[1])]
            connection.execute(f"DELETE {where[0]}", where[1])
            insert(connection, day, added, compacted(Observations.join(pieces)))
        insert(connection, day, time.time(), rows)


def insert(connection: sqlite3.Connection, day: int, added: float, rows: Observations) -> None:
    connection.execute("INSERT INTO observations VALUES (?, ?, ?, ?)", (day, added, len(rows), encode(rows)))


def read(connection: sqlite3.Connection) -> Iterator[Observations]:
    return (decode(data) for (data,) in connection.execute("SELECT data FROM observations"))


def days(connection: sqlite3.Connection) -> set[int]:
    return {day for (day,) in connection.execute("SELECT DISTINCT day FROM observations")}


def expire(connection: sqlite3.Connection, latest_time: float, seconds: float) -> None:
    """Forget what is older than `seconds`: in the log's time, or by when it was added."""
    first_day, now = (latest_time - seconds) // DAY, time.time()
    for table in "observations", "digests":
        condition = "added < ? OR (day < ? AND day != ?)"
        connection.execute(f"DELETE FROM {table} WHERE {condition}", (now - seconds - DAY, first_day, NO_DAY))


def encode(observations: Observations) -> bytes:
    """Return the rows, and then each text's bytes and lengths, as compressed NumPy arrays."""
    observations, file = Observations.join([observations]), io.BytesIO()
    np.save(file, observations.rows)
    for text in (getattr(observations, name) for name in TEXTS):
        np.save(file, np.frombuffer(text.data, np.uint8))
        np.save(file, np.diff(text.spans).ravel().astype(np.uint32))
    return isal_zlib.compress(file.getvalue(), 1)


def decode(data: bytes) -> Observations:
    try:
        file = io.BytesIO(zlib.decompress(data))
    except zlib.error as error:
        raise ValueError(error) from error
    rows, texts = np.load(file).astype(ROW), []
    for _ in TEXTS:
        text, sizes = np.load(file).tobytes(), np.load(file).astype(np.int64)
        texts.append(StringArray(text, np.column_stack([sizes.cumsum() - sizes, sizes.cumsum()])))
    return Observations(rows, *texts)
