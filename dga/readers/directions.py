"""Pair the query and the reply of each look-up in a log that has no field to tell them apart."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga.readers.details import DNS_PORT, NO_ANSWER_VALUES, NO_RCODE_VALUES, NOERROR_CODES
from dga.readers.match import blank_where, is_in
from dga.readers.rows import Columns, Mask, non_empty

MAX_DISTANCE = 10_000  # rows between a query and its reply
# In a log with one row for each look-up, the few with no outcome are timeouts.
MIN_QUERY_SHARE, SPARE_ROWS = 0.25, 12

QUERY, EITHER, REPLY = range(3)  # a query's header says NOERROR too, so that code alone fits either
MESSAGE = np.dtype(
    [
        ("key", np.uint64),  # the same for a query and its reply
        ("number", np.int64),
        ("kind", np.uint8),
        ("has_rcode", np.bool_),
        ("is_ascending", np.bool_),  # which of the two hosts is the source
    ],
    align=True,
)
Messages = NDArray[Any]


def has_port(columns: Columns, attribute: str) -> Mask:
    """Return a mask of the rows whose "port" or "peer_port" is 53."""
    return is_in(columns.get(attribute, columns["name"].blank()), DNS_PORT)


def messages_of(columns: Columns) -> Messages:
    """Return what each row shows of its direction. The rows are not numbered yet."""
    blank = columns["name"].blank()
    rcodes, answers, summaries = (columns.get(each, blank) for each in ("rcode", "answers", "summary"))
    messages = np.zeros(len(blank), MESSAGE)
    messages["has_rcode"] = has_rcode = non_empty(rcodes) & ~is_in(rcodes, NO_RCODE_VALUES)
    has_answer = non_empty(answers) & ~is_in(answers, NO_ANSWER_VALUES)
    is_reply = has_answer | (has_rcode & ~is_in(rcodes, NOERROR_CODES))
    is_reply |= is_in(summaries, ["response", "reply"])
    is_reply |= has_port(columns, "port") & ~has_port(columns, "peer_port")
    messages["kind"] = np.select([is_reply, has_rcode & ~non_empty(summaries)], [REPLY, EITHER], QUERY)

    def hashes(attribute: str) -> NDArray[np.uint64]:
        return fingerprints(columns.get(attribute, blank))

    source, peer = hashes("client"), hashes("peer")
    messages["is_ascending"] = source < peer
    keys = hashes("name") + 3 * (source + peer) + 5 * hashes("qtype") + 7 * hashes("possible_qtype")
    ports = columns.get("port", blank), columns.get("peer_port", blank)
    lacks_port = ~(non_empty(ports[0]) & non_empty(ports[1]))
    for each in ports:
        keys += 9 * fingerprints(blank_where(each, lacks_port))
    # A feed may list a name both with and without an address.
    messages["key"] = keys + (has_answer & ~has_rcode & ~non_empty(columns.get("client", blank)))
    return messages


class Pairing:
    """Pairs the rows that have one name, type and pair of hosts, and differ in direction or in kind.

    Either may come first, since search tools export the newest row first.
    """

    def __init__(self) -> None:
        self.unpaired: Messages = np.zeros(0, MESSAGE)
        self.rows = self.queries = 0

    def earlier_halves(self, new: Messages) -> tuple[Mask, Messages]:
        """Return which messages complete a pair, and their other halves. Give each block once, in order."""
        new = new.copy()
        new["number"] = self.rows + np.arange(1, len(new) + 1)
        is_query = new["kind"] == QUERY
        is_rare = self.queries + is_query.cumsum() < MIN_QUERY_SHARE * (new["number"] - SPARE_ROWS)
        self.rows, self.queries = self.rows + len(new), self.queries + int(is_query.sum())
        new["kind"][is_query & is_rare] = EITHER

        messages = np.concatenate([self.unpaired, new])
        earlier, later = find_pairs(messages)
        is_kept = messages["number"] > self.rows - MAX_DISTANCE
        is_kept[earlier] = is_kept[later] = False
        completes = np.zeros(len(new), np.bool_)
        completes[later - len(self.unpaired)] = True
        self.unpaired = messages[is_kept]
        return completes, messages[earlier]


def find_pairs(messages: Messages) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the indices of each pair's earlier and later message, in the order of the later."""
    keys, sides = messages["key"], 2 * messages["is_ascending"] + (messages["kind"] == QUERY)
    # Most logs have no pairs, so only the keys that occur on several sides get a closer look.
    tagged = np.sort(keys << 2 | sides.astype(np.uint64))
    mixed = tagged[1:][(tagged[1:] != tagged[:-1]) & (tagged[1:] >> 2 == tagged[:-1] >> 2)] >> 2
    rows = np.flatnonzero(np.isin(keys << 2 >> 2, mixed))
    pairs = []
    waiting: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for row, key, side, number in zip(
        *(each.tolist() for each in (rows, keys[rows], sides[rows], messages["number"][rows])), strict=True
    ):
        others = waiting[key]
        if others and others[-1][1] != side and number - others[-1][2] <= MAX_DISTANCE:
            pairs.append((others.pop()[0], row))
        else:
            others.append((row, side, number))
    earlier, later = np.array(pairs, np.intp).reshape(-1, 2).T
    return earlier, later
