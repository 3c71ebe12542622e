"""Pair the query and the reply of each look-up in a log that has no field to tell them apart."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.readers.context import TIME_ATTRIBUTES, ReadContext
from dga.readers.dates import DateParser
from dga.readers.details import NOERROR_CODES, has_port, outcome_masks, read_times
from dga.readers.formats import Format
from dga.readers.match import is_in
from dga.readers.rows import Columns, Mask, Rows, non_empty

MAX_DISTANCE = 10_000  # rows between a query and its reply
MAX_DELAY = 60  # and seconds
# In a log with one row for each look-up, the few with no outcome are timeouts.
MIN_QUERY_SHARE, SPARE_ROWS = 0.25, 12

QUERY, EITHER, REPLY = range(3)  # a query's header says NOERROR too, so that code alone fits either
MESSAGE = np.dtype(
    [
        ("key", np.uint64),  # the same for a query and its reply
        ("number", np.int64),
        ("kind", np.uint8),
        ("has_rcode", np.bool_),
        ("is_blocked", np.bool_),
        ("can_pair", np.bool_),
        ("is_ascending", np.bool_),  # which of the two hosts is the source
    ],
    align=True,
)
Messages = NDArray[Any]


def times_of(columns: Columns, rows: NDArray[np.intp], context: ReadContext) -> list[float]:
    """Return some rows' times, or NaN. Only their differences matter, so doubts give no warning."""
    times = {attribute: columns[attribute].take(rows) for attribute in columns.keys() & TIME_ATTRIBUTES}
    if "time" not in times:
        return [np.nan] * len(rows)
    parser = DateParser(context.date_parser.day_first)
    parser.is_quiet = True
    return list(read_times(times, times["time"].blank(), context._replace(date_parser=parser)).tolist())


def is_far(time: float, other: float) -> bool:
    """Return whether two times, if both are known, are too far apart for a query and its reply."""
    return abs(time - other) > MAX_DELAY


def messages_of(columns: Columns, format: Format) -> Messages:
    """Return what each row shows of its direction. The rows are not numbered yet."""
    blank = columns["name"].blank()
    rcodes, summaries = columns.get("rcode", blank), columns.get("summary", blank)
    has_rcode, has_answer, is_blocked = outcome_masks(columns, blank, format)
    messages = np.zeros(len(blank), MESSAGE)
    messages["has_rcode"], messages["is_blocked"] = has_rcode, is_blocked
    # A feed has no clients, and may list a name both with and without an outcome.
    messages["can_pair"] = non_empty(columns.get("client", blank)) | non_empty(summaries)
    is_reply = has_answer | (has_rcode & ~is_in(rcodes, NOERROR_CODES))
    is_reply |= is_in(summaries, ["response", "reply"])
    is_reply |= has_port(columns, blank, "port") & ~has_port(columns, blank, "peer_port")
    messages["kind"] = np.select([is_reply, has_rcode & ~non_empty(summaries)], [REPLY, EITHER], QUERY)

    def hashes(attribute: str) -> NDArray[np.uint64]:
        return fingerprints(columns.get(attribute, blank))

    source, peer = hashes("client"), hashes("peer")
    messages["is_ascending"] = source < peer
    keys = hashes("name") + 3 * (source + peer) + 5 * hashes("qtype") + 7 * hashes("possible_qtype")
    if {"port", "peer_port"} <= columns.keys():
        has_ports = non_empty(columns["port"]) & non_empty(columns["peer_port"])
        keys += 9 * (hashes("port") + hashes("peer_port")) * has_ports
    messages["key"] = keys
    return messages


class Pairing:
    """Pairs the rows that have one name, type and pair of hosts, and differ in direction or in kind.

    Either may come first, since search tools export the newest row first.
    """

    def __init__(self, context: ReadContext) -> None:
        self.context = context
        self.unpaired: Messages = np.zeros(0, MESSAGE)
        self.times: Columns = {}  # of the unpaired, as text, since few ever need parsing
        self.rows = self.queries = 0

    def earlier_halves(self, new: Messages, columns: Columns) -> tuple[Mask, Messages]:
        """Return which messages complete a pair, and their other halves. Give each block once, in order."""
        raw = f"V{MESSAGE.itemsize}"  # NumPy copies records field by field, which is many times slower
        messages = np.concatenate([self.unpaired.view(raw), new.view(raw)]).view(MESSAGE)
        new = messages[len(self.unpaired) :]
        new["number"] = self.rows + np.arange(1, len(new) + 1)
        is_query = (new["kind"] == QUERY) & ~new["is_blocked"]
        is_rare = self.queries + is_query.cumsum() < MIN_QUERY_SHARE * (new["number"] - SPARE_ROWS)
        self.rows, self.queries = self.rows + len(new), self.queries + int(is_query.sum())
        new["kind"][is_query & is_rare] = EITHER

        blank = StringArray(b"", np.zeros((len(self.unpaired), 2), np.int64))
        times = {
            attribute: StringArray.join([self.times.get(attribute, blank), columns[attribute]])
            for attribute in columns.keys() & TIME_ATTRIBUTES
        }
        rows = candidates(messages)
        earlier, later = find_pairs(messages, rows, times_of(times, rows, self.context))
        is_kept = messages["number"] > self.rows - MAX_DISTANCE
        is_kept[earlier] = is_kept[later] = False
        completes = np.zeros(len(new), np.bool_)
        completes[later - len(self.unpaired)] = True
        self.unpaired, self.times = messages.compress(is_kept), Rows(times).take(is_kept).columns
        return completes, messages[earlier]


def candidates(messages: Messages) -> NDArray[np.intp]:
    """Return the indices of the messages whose key occurs in several directions or kinds: often none."""
    keys, sides = messages["key"] << 2, 2 * messages["is_ascending"] + (messages["kind"] == QUERY)
    tagged = np.sort(keys | sides.astype(np.uint64))
    mixed = tagged[1:][(tagged[1:] != tagged[:-1]) & (tagged[1:] >> 2 == tagged[:-1] >> 2)] >> 2
    return np.flatnonzero(np.isin(keys >> 2, mixed) & messages["can_pair"])


def find_pairs(
    messages: Messages, rows: NDArray[np.intp], times: list[float]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the indices of each pair's earlier and later message among `rows`, in the order of the later."""
    chosen = messages[rows]
    # 1 for a bare query and -1 for its reply. A row that is blocked and has no code is a whole look-up.
    halves = np.where(chosen["kind"] == QUERY, ~chosen["is_blocked"], -1)
    values = (
        each.tolist() for each in (rows, chosen["key"], chosen["number"], chosen["is_ascending"], halves)
    )
    pairs = []
    waiting: defaultdict[int, list[tuple[int, int, bool, int, float]]] = defaultdict(list)
    for row, key, number, is_ascending, half, time in zip(*values, times, strict=True):
        if others := waiting[key]:
            other, other_number, other_is_ascending, other_half, other_time = others[-1]
            is_opposite = is_ascending != other_is_ascending or half * other_half < 0
            if is_opposite and number - other_number <= MAX_DISTANCE and not is_far(time, other_time):
                pairs.append((other, row))
                others.pop()
                continue
        others.append((row, number, is_ascending, half, time))
    earlier, later = np.array(pairs, np.intp).reshape(-1, 2).T
    return earlier, later
