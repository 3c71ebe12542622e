"""Hold sightings in bounded memory."""

import numpy as np

from dga.hunt.evidence import judged
from dga.hunt.observations import (
    ALIBI,
    OBSERVATION,
    Observations,
    Sifted,
    among,
    marked,
    merged,
    starts_of,
    suspicious,
    without_alibis,
)

MAX_OBSERVATIONS = 500_000
MAX_PARTS = 1000
HEAD_START = 100  # so many rows of each host's evidence are kept before anything else


class Store:
    """Nothing is judged until it must be, so the order of the records does not matter."""

    def __init__(self, window: float, fpr: float) -> None:
        self.window = window
        self.fpr = fpr
        self.parts = [np.zeros(0, OBSERVATION)]
        self.size = 0
        self.arrivals = 0
        self.spellings: dict[int, str] = {}

    def add(self, sifted: Sifted) -> None:
        rows = sifted.sightings
        rows["arrival"] += self.arrivals
        self.arrivals = int(rows["arrival"].max(initial=self.arrivals)) + 1
        self.spellings |= sifted.spellings
        self.parts.append(rows)
        self.size += len(rows)
        if max(self.size, len(self.spellings) // 2) > MAX_OBSERVATIONS:
            self._make_room()
        elif len(self.parts) > MAX_PARTS:
            self._rows()

    def judge(self, since: int = 0) -> Observations:
        """Return the judged sightings of the hosts that were suspicious from that arrival on."""
        rows = self._rows()
        if since:
            stirred = rows["host"][(rows["arrival"] >= since) & suspicious(rows)]
            rows = rows.compress(np.isin(rows["host"], stirred))
        return judged(without_alibis(merged(rows)), self.window, self.fpr)

    def _rows(self) -> Observations:
        if len(self.parts) > 1:
            self.parts = [np.concatenate(self.parts)]
        return self.parts[0]

    def _make_room(self) -> None:
        rows = merged(self._rows())
        self.parts = []
        if len(rows) > MAX_OBSERVATIONS // 2:
            alibis = rows.compress(marked(rows, ALIBI))
            weighed = judged(without_alibis(rows), self.window, self.fpr)
            rows = fair_share(np.concatenate([weighed, alibis]), MAX_OBSERVATIONS // 2)
        self.parts, self.size = [rows], len(rows)
        keys = np.fromiter(self.spellings, np.uint64)
        for key in keys[~among(keys, np.append(rows["host"], rows["domain"]))].tolist():
            del self.spellings[key]


def fair_share(rows: Observations, count: int) -> Observations:
    """Keep each host's latest rows, so that a flood from one host pushes out only its own."""
    is_evidence = rows["evidence"] > 0
    # Evidence is kept in an order that favours no time, so that an early episode is thinned and not lost.
    ages = np.where(is_evidence, rows["domain"].view(np.int64), -rows["arrival"])
    order = np.lexsort((ages, is_evidence, rows["host"]))
    starts = starts_of(rows["host"][order], is_evidence[order])
    ranks = np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows)))
    ranks -= HEAD_START * is_evidence[order]
    last = np.sort(ranks)[:count].max(initial=-HEAD_START)
    sure, tied = order[ranks < last], order[ranks == last]
    return rows.take(np.append(sure, tied[np.argsort(ages[tied])[: count - len(sure)]]))
