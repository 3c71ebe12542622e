"""Hold any number of observations in bounded memory, by spilling them to a temporary file."""

import pickle
import tempfile
import time
import warnings
import weakref
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from dga.errors import DgaError, DgaWarning
from dga.hunt.observations import DAY, RESOLVED, Observations, group_slices, group_starts

MAX_ROWS = 300_000  # in memory at once
MAX_PARTS = 1000  # a live stream brings its rows a few at a time
MAX_CLIENT_ROWS = 200_000  # of one client, when it is judged
PARTITIONS = 256  # of the clients, by hash
KEY = ("day", "server", "answer")  # what keeps one client's rows for a domain apart


@dataclass
class SpillFile:
    """Pickled observations, and for each partition the offsets of its pieces. The file has no name."""

    file: IO[bytes] = field(default_factory=tempfile.TemporaryFile)
    offsets: list[list[int]] = field(default_factory=lambda: [[] for _ in range(PARTITIONS)])
    opened: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        weakref.finalize(self, self.file.close)

    def write(self, partition: int, piece: Observations) -> None:
        offset = self.file.seek(0, 2)
        pickle.dump(piece, self.file, pickle.HIGHEST_PROTOCOL)
        self.file.flush()
        self.offsets[partition].append(offset)

    def read(self, partition: int) -> Iterator[Observations]:
        for offset in self.offsets[partition]:
            self.file.seek(offset)
            yield pickle.load(self.file)


class Store:
    """Nothing is judged as it is added, so the order of the records does not matter."""

    def __init__(self) -> None:
        self.parts: list[Observations] = []
        self.size = 0
        self.next_sequence = 0
        self.spills: deque[SpillFile] = deque()

    def add(self, observations: Observations) -> None:
        if not len(observations):
            return
        observations.rows["sequence"] += self.next_sequence
        self.next_sequence = int(observations["sequence"].max()) + 1
        self.parts.append(observations)
        self.size += len(observations)
        if self.size > MAX_ROWS or len(self.parts) > MAX_PARTS:
            self._compact()
            if self.size > MAX_ROWS // 2:
                self._spill()

    def expire(self, days: int) -> None:
        """Forget the files that were last written more than this many days ago, by this machine's clock."""
        while self.spills and time.monotonic() - self.spills[0].opened > (days + 1) * DAY:
            self.spills.popleft()
            warnings.warn(
                DgaWarning(f"look-ups that came over {days} days ago no longer count"), stacklevel=1
            )

    def pieces(self) -> Iterator[Observations]:
        """Yield all rows, in no order. Rows of one client and domain may lie in several pieces."""
        self._compact()
        yield from self.parts
        for spill in self.spills:
            for partition in range(PARTITIONS):
                if spill.offsets[partition]:
                    yield Observations.join(spill.read(partition))

    def by_client(self) -> Iterator[Observations]:
        """Yield all rows, such that each piece has all the rows of its clients."""
        self._compact()
        if not self.spills:
            yield from self.parts
            return
        self._spill()
        held: list[Observations] = []
        size = 0
        for partition in range(PARTITIONS):
            limit = size + 2 * MAX_CLIENT_ROWS
            for piece in (piece for spill in self.spills for piece in spill.read(partition)):
                held.append(piece)
                size += len(piece)
                if size > limit:
                    held = [Observations.join([within_client_limit(Observations.join(held).merged(*KEY))])]
                    size, limit = len(held[0]), len(held[0]) + MAX_CLIENT_ROWS
            if size > MAX_ROWS // 2 or partition == PARTITIONS - 1:
                whole, held, size = Observations.join(held), [], 0
                yield whole

    def _compact(self) -> None:
        if len(self.parts) > 1:
            merged = Observations.join(self.parts).merged(*KEY)
            self.parts = [merged if len(merged) == self.size else Observations.join([merged])]
            self.size = len(merged)

    def _spill(self) -> None:
        try:
            if not self.spills or time.monotonic() - self.spills[-1].opened > DAY:
                self.spills.append(SpillFile())
            for part in self.parts:
                partitions = (part["client"] >> np.uint64(56)).astype(np.uint8) % np.uint16(PARTITIONS)
                order = np.argsort(partitions, kind="stable")
                for rows in group_slices(partitions[order]):
                    self.spills[-1].write(
                        partitions[order[rows.start]], Observations.join([part.take(order[rows])])
                    )
        except OSError as error:
            raise DgaError(
                f"cannot write look-ups to {tempfile.gettempdir()} ({error.strerror}): set TMPDIR to a folder with room"
            ) from error
        self.parts, self.size = [], 0


def within_client_limit(observations: Observations) -> Observations:
    """Drop each client's rows past MAX_CLIENT_ROWS: first the names that resolved once, and then at random."""
    is_least_telling = observations.has(RESOLVED) & (observations["lookups"] <= 1)
    order = np.lexsort((observations["domain"], is_least_telling, observations["client"]))
    starts = group_starts(observations["client"][order])
    ranks = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    for client in observations.clients.take(order[ranks == MAX_CLIENT_ROWS]):
        message = (
            f"{client or 'the log'} has over {MAX_CLIENT_ROWS:,} little-known names, and only so many are judged: "
            "its counts are lower bounds, and a few generated names may be missed"
        )
        warnings.warn(DgaWarning(message), stacklevel=1)
    return observations.take(order[ranks < MAX_CLIENT_ROWS])
