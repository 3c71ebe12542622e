"""Hold any number of observations in bounded memory, by spilling them to a temporary file."""

import pickle
import tempfile
import time
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga.errors import DgaError, DgaWarning
from dga.hunt.network import Survey
from dga.hunt.observations import DAY, RESOLVED, Observations, group_starts, is_in, key_of, repeated
from dga.hunt.partitioned import LocalGroups, Output, Prepare, PrepareFor
from dga.hunt.sampling import compacted
from dga.readers.rows import Mask

MAX_ROWS = 300_000  # in memory at once
MAX_PARTS = 1000  # a live stream brings its rows a few at a time
MAX_CLIENT_ROWS = 150_000  # of one client, when it is judged
PARTITIONS = 256  # of the clients, by the first byte of the hash


class SpillFile:
    """Pickled observations, and for each partition the places of its pieces. The file has no name."""

    def __init__(self) -> None:
        # With a buffer, a failed write would fail again at each later read.
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.places: list[list[tuple[int, int]]] = [[] for _ in range(PARTITIONS)]
        self.survey = Survey()  # of its rows, so that a search need not read them for it
        self.opened = time.monotonic()
        weakref.finalize(self, self.file.close)

    def write(self, observations: Observations) -> None:
        """Add the rows, or after an error none of them."""
        places = {}
        for partition, piece in partitioned(observations).items():
            data = pickle.dumps(Observations.join([piece]), pickle.HIGHEST_PROTOCOL)
            places[partition] = self.file.seek(0, 2), len(data)
            while data:
                data = data[self.file.write(data) :]
        for partition, place in places.items():
            self.places[partition].append(place)
        self.survey.add(observations)

    def read(self, partition: int) -> Iterator[Observations]:
        for offset, size in self.places[partition]:
            self.file.seek(offset)
            yield pickle.loads(self.file.read(size))


class Store:
    """`Partitioned` on one machine. Nothing is judged as it is added, so records may come in any order."""

    def __init__(self) -> None:
        self.parts: list[Observations] = []
        self.size = 0
        self.is_compact = False  # the parts are one, which is merged
        self.next_sequence = 0
        self.spills: deque[SpillFile] = deque()
        self.truncated: set[str] = set()  # the clients that a warning has named

    def add(self, observations: Observations) -> None:
        """Add the next rows of the input, numbering them after the earlier ones."""
        if len(observations):
            observations.rows["sequence"] += self.next_sequence
            self.next_sequence = int(observations["sequence"].max()) + 1
            self.add_numbered(observations)

    def restore(self, observations: Observations) -> None:
        """Add rows that an earlier run numbered."""
        self.next_sequence = max(self.next_sequence, int(observations["sequence"].max(initial=-1)) + 1)
        self.add_numbered(observations)

    def add_numbered(self, observations: Observations) -> None:
        self.parts.append(observations)
        self.size, self.is_compact = self.size + len(observations), False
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
        yield self._compact()
        yield from batched(piece for partition in range(PARTITIONS) for piece in self._spilled(partition))

    def survey(self, conclude: Callable[[Survey], Output]) -> Output:
        surveys = (spill.survey for spill in self.spills)
        return conclude(reduce(Survey.merge, surveys, Survey([self._compact()])))

    def by_client(self, prepare_for: PrepareFor) -> LocalGroups:
        return LocalGroups(partial(self.client_groups, prepare_for(self.pieces())))

    def select(self, pick: Callable[[Observations], Mask]) -> LocalGroups:
        # Each inner join lets go of a piece's text.
        rows = Observations.join(Observations.join([piece.take(pick(piece))]) for piece in self.pieces())
        return LocalGroups(lambda: [rows])

    def client_groups(self, prepare: Prepare = lambda rows: rows) -> Iterator[Observations]:
        """Yield the rows, compacted, such that each piece has all the rows of its clients.

        They pass through `prepare`, maybe more than once. What it drops does not count to a client's limit.
        """
        if not self.spills:
            yield prepare(self._truncated(self._compact(), prepare))
            return
        in_memory = partitioned(self._compact())
        partitions = (
            chain(self._spilled(number), [in_memory[number]] if number in in_memory else [])
            for number in range(PARTITIONS)
        )
        yield from map(prepare, batched(self._merged(pieces, prepare) for pieces in partitions))

    def _spilled(self, partition: int) -> Iterator[Observations]:
        return (piece for spill in self.spills for piece in spill.read(partition))

    def _merged(self, pieces: Iterable[Observations], prepare: Prepare) -> Observations:
        whole = Observations.join([])
        for batch in batched(pieces):
            whole = self._truncated(
                compacted(Observations.join([whole, batch]) if len(whole) else batch), prepare
            )
        return whole

    def _truncated(self, rows: Observations, prepare: Prepare) -> Observations:
        """Return at most MAX_CLIENT_ROWS rows for each client."""
        if len(rows) <= MAX_CLIENT_ROWS or not len(repeated(rows["client"], MAX_CLIENT_ROWS + 1)):
            return rows
        rows = prepare(rows)
        ranks = ranks_to_keep(rows)
        self._warn_of_truncation(rows.clients.take(ranks == MAX_CLIENT_ROWS))
        return rows.take(ranks < MAX_CLIENT_ROWS)

    def _warn_of_truncation(self, clients: Iterable[str]) -> None:
        for client in sorted(set(clients) - self.truncated):
            self.truncated.add(client)
            message = (
                f"{client or 'the log'} has too many little-known names, and at most {MAX_CLIENT_ROWS:,} are "
                "judged: its counts are lower bounds, and a few generated names may be missed"
            )
            warnings.warn(DgaWarning(message), stacklevel=1)

    def _compact(self) -> Observations:
        """Merge the rows in memory into one part, and return it."""
        if not self.is_compact:
            merged = compacted(Observations.join(self.parts))
            has_much_unused_text = len(merged) < 0.75 * self.size
            self.parts = [Observations.join([merged]) if has_much_unused_text else merged]
            self.size, self.is_compact = len(merged), True
        return self.parts[0]

    def _spill(self) -> None:
        try:
            if not self.spills or time.monotonic() - self.spills[-1].opened > DAY:
                self.spills.append(SpillFile())
            self.spills[-1].write(self._compact())
        except OSError as error:
            folder = tempfile.tempdir or "a temporary folder"  # gettempdir fails if all of them are full
            raise DgaError(
                f"cannot write look-ups to {folder} ({error.strerror}): set TMPDIR to a folder with room"
            ) from error
        self.parts, self.size, self.is_compact = [], 0, False


def partitioned(observations: Observations) -> dict[int, Observations]:
    return observations.split((observations["client"] >> np.uint64(56)).astype(np.uint8))


def batched(pieces: Iterable[Observations]) -> Iterator[Observations]:
    """Join consecutive pieces, until they are about half of what memory may hold."""
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size > MAX_ROWS // 2:
            batch, held, size = Observations.join(held), [], 0
            yield batch
    if size:
        yield Observations.join(held)


def ranks_to_keep(observations: Observations) -> NDArray[np.intp]:
    """Return each row's place among its client's, the first to keep first.

    Names that failed, that resolved once, that resolved again and again, and the rest take turns. So a flood
    of one kind displaces no other, and within a kind the same names are kept whatever the order of the log.
    """
    pairs = key_of(observations["client"], observations["domain"])
    names = observations.merged()
    name_pairs, resolved = key_of(names["client"], names["domain"]), names.has(RESOLVED)
    masks = names.failed, resolved, resolved & (names["lookups"] > 2)  # a visit asks for A and for AAAA
    kinds = np.select([is_in(pairs, name_pairs[mask]) for mask in reversed(masks)], [3, 2, 1])
    turns = ranks_within(key_of(observations["client"], kinds), observations["domain"])
    return ranks_within(observations["client"], turns * 4 + kinds)


def ranks_within(groups: NDArray[np.uint64], values: NDArray[Any]) -> NDArray[np.intp]:
    """Return the rank of each value among those of its group, from 0."""
    order = np.lexsort((values, groups))
    starts = group_starts(groups[order])
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    return ranks
