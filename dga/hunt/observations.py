"""What a hunt keeps of look-ups: a row for each client, domain, day, server, answer and subdomain."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers import Outcome
from dga.readers.rows import Mask

ROW = np.dtype(
    [
        ("client", np.uint64),  # these five are fingerprints of the text
        ("domain", np.uint64),
        ("server", np.uint64),  # the resolver that was asked
        ("answer", np.uint64),  # the addresses
        ("subdomain", np.uint64),  # 0 if there is none, or it is outside the sample: see `sampling`
        ("first_seen", np.float64),  # epoch seconds
        ("last_seen", np.float64),
        ("half_hours", np.uint64),  # a bit for each half hour of the day in which it was asked for
        ("sequence", np.int64),  # of its first look-up, in input order
        ("day", np.int32),
        ("lookups", np.uint32),
        ("status", np.uint64),  # a bit for each `Outcome` seen, and those below
    ]
)
RAW_ROW = np.dtype((np.void, ROW.itemsize))  # NumPy copies these whole, and a ROW field by field
REDUCERS: dict[str, np.ufunc] = {
    "answer": np.maximum,
    "first_seen": np.minimum,
    "last_seen": np.maximum,
    "half_hours": np.bitwise_or,
    "sequence": np.minimum,
    "lookups": np.add,
    "status": np.bitwise_or,
}

RESOLVED, NXDOMAIN, OTHER = 1 << Outcome.RESOLVED, 1 << Outcome.NXDOMAIN, 1 << Outcome.OTHER
MAIL_QUERY = 1 << len(Outcome)  # it was asked for as MX or TXT
# The "domain" is a single label, which the client will try under its search list.
BARE_LABEL = MAIL_QUERY << 1
DATA_QUERY = BARE_LABEL << 1  # it was asked for as a type whose answer can carry data, such as TXT or NULL
OWN_ZONE = DATA_QUERY << 1  # the client has it on its search list
SUFFIXED = OWN_ZONE << 1  # it was asked for with a search suffix after it
SURELY_MAIL = SUFFIXED << 1  # it was asked for as MX, or as TXT under a label such as _dmarc

NO_TIME = -1.0
NO_KEYS = np.zeros(0, np.uint64)
DAY, HALF_HOUR = 86_400, 1800
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Observations:
    """Rows, with the text of each row's client, domain, answer and subdomain beside them."""

    rows: NDArray[np.void]
    clients: StringArray
    domains: StringArray
    answers: StringArray
    subdomains: StringArray

    @classmethod
    def join(cls, parts: Iterable["Observations"]) -> Self:
        """Return the rows of all parts, in buffers that hold nothing else."""
        parts = list(parts)
        return cls(
            np.concatenate([np.zeros(0, RAW_ROW), *(part.rows.view(RAW_ROW) for part in parts)]).view(ROW),
            StringArray.join(part.clients for part in parts),
            StringArray.join(part.domains for part in parts),
            StringArray.join(part.answers for part in parts),
            StringArray.join(part.subdomains for part in parts),
        )

    def take(self, picked: slice | NDArray[Any]) -> Self:
        if isinstance(picked, np.ndarray) and picked.dtype == bool:
            picked = np.flatnonzero(picked)
        rows = self.rows[picked] if isinstance(picked, slice) else self.rows.take(picked)
        texts = self.clients, self.domains, self.answers, self.subdomains
        return type(self)(rows, *(text.take(picked) for text in texts))

    def split(self, numbers: NDArray[Any]) -> dict[int, Self]:
        """Return the rows of each number, given one for each row."""
        order = np.argsort(numbers, kind="stable")
        return {
            int(numbers[order[rows.start]]): self.take(order[rows]) for rows in group_slices(numbers[order])
        }

    def merged(self, *columns: str) -> Self:
        """Return one row for each client, domain and value of `columns`. This joins a reply to its query."""
        keys = key_of(*(self[column] for column in ("client", "domain", *columns)))
        order = np.argsort(keys)
        repeats = np.flatnonzero(np.diff(keys[order]) == 0) + 1  # places in `order`
        if not len(repeats):
            return self
        is_kept, has_twin = np.ones(len(self), np.bool_), np.zeros(len(self), np.bool_)
        is_kept[order[repeats]] = False
        has_twin[repeats] = has_twin[repeats - 1] = True
        merged, twins = self.take(is_kept), order[has_twin]  # rows that keep their order are copied faster
        starts = np.flatnonzero(is_kept[twins])
        places = np.cumsum(is_kept)[twins[starts]] - 1
        for column, reducer in REDUCERS.items():
            merged.rows[column][places] = reducer.reduceat(self[column][twins], starts)
        return merged

    def in_time_order(self) -> Self:
        """Return the rows by client, and then by when they were first seen.

        Equal times go by the domain's hash, so that the order of the input does not matter. That order is all
        there is for rows with no time, and for a client whose times are dates alone.
        """
        clients, times = self["client"], self["first_seen"]
        is_timed = times != NO_TIME
        is_timed &= is_in(clients, clients[is_timed & (times % DAY != 0)])
        ties = np.where(is_timed, self["domain"], self["sequence"].astype(np.uint64))
        return self.take(np.lexsort((ties, times, clients)))

    def with_status(self, status: NDArray[np.uint64]) -> Self:
        rows = self.rows.copy()
        rows["status"] = status
        return replace(self, rows=rows)

    def has(self, bit: int) -> Mask:
        return np.asarray(self["status"] & np.uint64(bit) != 0)

    @property
    def failed(self) -> Mask:
        """Which domains do not exist: they got NXDOMAIN, and nothing under them resolved."""
        return self.has(NXDOMAIN) & ~self.has(RESOLVED)

    @property
    def active_half_hours(self) -> NDArray[np.int64]:
        """In how many of the day's 48 half hours each domain was asked for."""
        bits = np.unpackbits(np.ascontiguousarray(self["half_hours"]).view(np.uint8))
        return np.asarray(bits.reshape(-1, 64).sum(1, dtype=np.int64))

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.rows[column]

    def __len__(self) -> int:
        return len(self.rows)


def key_of(*columns: NDArray[Any]) -> NDArray[np.uint64]:
    """Return one hash of each row's values."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = (keys ^ keys >> np.uint64(32)) * HASH_MULTIPLIER + column.astype(np.uint64)
    return keys


def group_starts(column: NDArray[Any]) -> NDArray[np.intp]:
    """Return the first index of each group of consecutive equal values."""
    changes = np.ones(len(column), np.bool_)
    changes[1:] = column[1:] != column[:-1]
    return np.flatnonzero(changes)


def group_slices(column: NDArray[Any]) -> list[slice]:
    """Return the slice of each group of consecutive equal values."""
    starts = group_starts(column).tolist()
    return list(map(slice, starts, [*starts[1:], len(column)]))


def repeated(keys: NDArray[np.uint64], times: int) -> NDArray[np.uint64]:
    """Return the keys that occur at least so many times, some more than once."""
    ordered = np.sort(keys)
    later = ordered[times - 1 :]
    return np.asarray(later[later == ordered[: len(later)]])


def is_in(keys: NDArray[np.uint64], others: NDArray[np.uint64]) -> Mask:
    """Return `np.isin(keys, others)`, but faster on large arrays of hashes."""
    return is_in_sorted(keys, np.sort(others))


def is_in_sorted(keys: NDArray[np.uint64], ordered: NDArray[np.uint64]) -> Mask:
    if not len(ordered):
        return np.zeros(len(keys), np.bool_)
    return np.asarray(ordered[np.searchsorted(ordered[:-1], keys)] == keys)
