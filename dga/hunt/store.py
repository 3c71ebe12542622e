"""Hold observations in bounded memory."""

import numpy as np

from dga.hunt.evidence import with_evidence
from dga.hunt.observations import (
    OBSERVATION,
    SUPPRESSION,
    BatchSummary,
    Observations,
    apply_suppressions,
    group_starts,
    has_status,
    is_in,
    is_suspicious,
    merge_duplicates,
)

MAX_OBSERVATIONS = 500_000
MAX_CHUNKS = 1000
PRIORITY_ROWS = 100  # this many of each client's rows with evidence are kept before any other row


class Store:
    """The observations so far.

    Evidence is computed only on request or when the store is full, so the order of records does not matter.
    """

    def __init__(self, window: float, fpr: float) -> None:
        self.window = window
        self.fpr = fpr
        self.chunks = [np.zeros(0, OBSERVATION)]
        self.size = 0
        self.next_sequence = 0
        self.texts: dict[int, str] = {}  # clients and domains, by fingerprint

    def add(self, summary: BatchSummary) -> None:
        rows = summary.observations
        rows["sequence"] += self.next_sequence
        self.next_sequence = int(rows["sequence"].max(initial=self.next_sequence)) + 1
        self.texts |= summary.texts
        self.chunks.append(rows)
        self.size += len(rows)
        if max(self.size, len(self.texts) // 2) > MAX_OBSERVATIONS:
            self._compact()
        elif len(self.chunks) > MAX_CHUNKS:
            self._join_chunks()

    def evaluate(self, since: int = 0) -> Observations:
        """Return the observations with `evidence` set.

        `since` keeps only the clients with a suspicious look-up at or after that sequence number.
        """
        rows = self._join_chunks()
        if since:
            updated_clients = rows["client"][(rows["sequence"] >= since) & is_suspicious(rows)]
            rows = rows.compress(np.isin(rows["client"], updated_clients))
        return with_evidence(apply_suppressions(merge_duplicates(rows)), self.window, self.fpr)

    def _join_chunks(self) -> Observations:
        if len(self.chunks) > 1:
            self.chunks = [np.concatenate(self.chunks)]
        return self.chunks[0]

    def _compact(self) -> None:
        """Merge duplicates, evict rows until at most half the capacity is used, and drop unused texts."""
        rows = merge_duplicates(self._join_chunks())
        self.chunks = []
        if len(rows) > MAX_OBSERVATIONS // 2:
            suppressions = rows.compress(has_status(rows, SUPPRESSION))
            evaluated = with_evidence(apply_suppressions(rows), self.window, self.fpr)
            rows = rows_to_keep(np.concatenate([evaluated, suppressions]), MAX_OBSERVATIONS // 2)
        self.chunks, self.size = [rows], len(rows)
        keys = np.fromiter(self.texts, np.uint64)
        for key in keys[~is_in(keys, np.append(rows["client"], rows["domain"]))].tolist():
            del self.texts[key]


def rows_to_keep(rows: Observations, count: int) -> Observations:
    """Return up to `count` rows, taken from each client in turn, so that a flood evicts only its own rows."""
    has_evidence = rows["evidence"] > 0
    # Rows with evidence go in hash order, so that an early episode is thinned and not lost. Others go
    # newest first.
    sort_keys = np.where(has_evidence, rows["domain"].view(np.int64), -rows["sequence"])
    order = np.lexsort((sort_keys, has_evidence, rows["client"]))
    starts = group_starts(rows["client"][order], has_evidence[order])
    ranks = np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows)))
    ranks -= PRIORITY_ROWS * has_evidence[order]
    cutoff = np.sort(ranks)[:count].max(initial=-PRIORITY_ROWS)
    kept, tied = order[ranks < cutoff], order[ranks == cutoff]
    return rows.take(np.append(kept, tied[np.argsort(sort_keys[tied])[: count - len(kept)]]))
