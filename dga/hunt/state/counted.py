"""Remember the look-ups that earlier runs counted, so that a log read again adds only its new ones."""

import sqlite3
import time
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from dga.hunt.observations import NO_KEYS, Observations, is_in_sorted, key_of
from dga.readers.rows import Mask

MAX_DIGESTS_IN_MEMORY = 16_000_000  # but always one whole day's
IDENTITY = ("client", "domain", "server", "answer", "subdomain", "status", "lookups")


class CountedLookups:
    """A digest of each look-up. It does not depend on how a log was cut into files and blocks."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.unsaved: dict[int, list[NDArray[np.uint64]]] = defaultdict(list)  # by day
        self.start_run()

    def start_run(self) -> None:
        """Take all that is saved for earlier runs'. Within a run, equal look-ups all count."""
        [(self.last_earlier,)] = self.connection.execute("SELECT max(id) FROM digests")
        self.earlier: dict[int, NDArray[np.uint64]] = {}  # sorted, by day

    def note(self, batch: Observations) -> Mask:
        """Note a batch's rows, and return which of them are new."""
        digests = key_of(batch["first_seen"].view(np.uint64), *(batch[column] for column in IDENTITY))
        is_new = np.ones(len(batch), np.bool_)
        for day in np.unique(batch["day"]).tolist():
            rows = np.flatnonzero(batch["day"] == day)
            is_new[rows] = ~is_in_sorted(digests[rows], self.earlier_on(day))
            if len(new := digests[rows[is_new[rows]]]):
                self.unsaved[day].append(new)
        return is_new

    def earlier_on(self, day: int) -> NDArray[np.uint64]:
        if day not in self.earlier:
            if sum(map(len, self.earlier.values())) > MAX_DIGESTS_IN_MEMORY:
                self.earlier.clear()
            query = "SELECT data FROM digests WHERE day = ? AND id <= ?", (day, self.last_earlier)
            parts = (np.frombuffer(data, "<u8") for (data,) in self.connection.execute(*query))
            self.earlier[day] = np.concatenate([NO_KEYS, *parts])
            self.earlier[day].sort()
        return self.earlier[day]

    def write(self) -> None:
        """Write the unsaved digests. Clear `unsaved` once the transaction is committed."""
        for day, parts in self.unsaved.items():
            values = day, time.time(), np.concatenate(parts).astype("<u8").tobytes()
            self.connection.execute("INSERT INTO digests (day, added, data) VALUES (?, ?, ?)", values)
