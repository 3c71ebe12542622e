"""Tie replies to their queries, so that no look-up counts twice and no server is taken for a client.

`Format.replies` chooses the rule:

    "paired"     a reply repeats a waiting query for its name, and any other is a look-up of its own
    "marked"     every reply repeats a query, and a query may have an outcome
    "repeat"     every reply after the log's first query repeats one, as a query may have several
    "reversed"   the same, and a reply's source is the server
    "no client"  a reply does not name the client, so it counts only with a matching query
"""

from collections import OrderedDict
from typing import Generic, TypeVar

import numpy as np

from dga._util.strings import StringArray
from dga.readers.formats import Format
from dga.readers.rows import Columns, Mask, Rows, has_value, non_empty, where

MAX_NAMES = 20_000
MAX_CLIENTS = 8  # that wait for one name
MAX_NAME_LENGTH = 255

Query = TypeVar("Query")


class Waiting(Generic[Query]):
    """The latest unanswered queries, by key."""

    def __init__(self) -> None:
        self.queries: OrderedDict[str, list[Query]] = OrderedDict()

    def add(self, key: str, query: Query) -> None:
        if waiting := self.queries.get(key):
            waiting.append(query)
            del waiting[:-MAX_CLIENTS]
        elif len(key) <= 2 * MAX_NAME_LENGTH:
            self.queries[key] = [query]
            if len(self.queries) > MAX_NAMES:
                self.queries.popitem(last=False)

    def pop(self, key: str, *preferred: Query) -> Query | None:
        """Remove and return the first of the `preferred` queries that is waiting, or else the latest."""
        if not (waiting := self.queries.get(key)):
            return None
        if len(waiting) == 1:
            del self.queries[key]
        return waiting.pop(next((waiting.index(each) for each in preferred if each in waiting), -1))


def reply_mask(columns: Columns, format: Format) -> Mask:
    if not format.queries or "type" not in columns:
        return np.zeros(len(columns["name"]), np.bool_)
    return ~has_value(columns["type"], format.queries)


class Replies:
    """The replies of one input. Give it each block once, in order."""

    def __init__(self, format: Format) -> None:
        self.format = format
        self.query_seen = False
        self.clients: Waiting[str] = Waiting()
        self.blocked: Waiting[None] = Waiting()
        self.clients_and_types: Waiting[tuple[str, str]] = Waiting()

    def repeats(self, columns: Columns) -> Mask:
        """Return which rows repeat a query. It corrects the columns where another row shows them wrong."""
        is_reply = reply_mask(columns, self.format)
        if not self.format.queries or "type" not in columns or self.format.replies in ("marked", "no client"):
            return is_reply
        if self.format.replies == "paired":
            return self._pair(columns, is_reply)
        # Some sites log only replies, so those before a log's first query count as queries.
        repeats = is_reply if self.query_seen else is_reply & np.logical_or.accumulate(~is_reply)
        self.query_seen |= not is_reply.all()
        return (
            repeats | self._follow_blocks(columns, is_reply)
            if {"blocked", "client"} <= columns.keys()
            else repeats
        )

    def _pair(self, columns: Columns, is_reply: Mask) -> Mask:
        repeats, is_reversed = np.zeros((2, len(is_reply)), np.bool_)
        if is_reply.all() and not self.clients.queries:
            return repeats
        blank = columns["name"].blank()
        clients, peers = columns.get("client", blank), columns.get("peer", blank)
        for row, (name, reply) in enumerate(zip(columns["name"], is_reply.tolist(), strict=True)):
            if not reply:
                self.clients.add(name.lower(), clients[row])
            elif (client := self.clients.pop(name.lower(), clients[row], peers[row])) is not None:
                repeats[row] = True
                is_reversed[row] = client and client == peers[row] != clients[row]
        if is_reversed.any():
            for one, other in ("client", "peer"), ("port", "peer_port"):
                first, second = columns.get(one, blank), columns.get(other, blank)
                columns[one], columns[other] = (
                    where(is_reversed, second, first),
                    where(is_reversed, first, second),
                )
        return repeats

    def _follow_blocks(self, columns: Columns, is_reply: Mask) -> Mask:
        """Mark as blocked the replies that follow a notice of a block, since they show a forged code."""
        is_notice, follows = non_empty(columns["blocked"]), np.zeros(len(is_reply), np.bool_)
        if is_notice.any() or self.blocked.queries:
            for row in np.flatnonzero(is_reply).tolist():
                key = f"{columns['client'][row]} {columns['name'][row].lower()}"
                if is_notice[row]:
                    self.blocked.add(key, None)
                else:
                    follows[row] = key in self.blocked.queries
            columns["blocked"] = where(follows, columns["name"], columns["blocked"])
        return follows

    def with_clients(self, rows: Rows) -> Rows:
        """Give each reply the client and type of the latest query with its name and serial number.

        Replies that match none, such as further answers and CNAME targets, are dropped.
        """
        waiting, columns = self.clients_and_types, rows.columns
        clients, types = list(columns["client"]), list(columns["qtype"])
        is_reply = reply_mask(columns, self.format).tolist()
        for row, (serial, name) in enumerate(zip(columns["serial"], columns["name"], strict=True)):
            if not is_reply[row]:
                waiting.add(f"{serial} {name.lower()}", (clients[row], types[row]))
            elif query := waiting.pop(f"{serial} {name.lower()}"):
                clients[row], types[row] = query
                if not serial and types[row] in ("A", "AAAA"):  # with no serial, these are easily swapped
                    types[row] = address_type(columns["answers"][row] or columns["rcode"][row]) or types[row]
        columns["client"], columns["qtype"] = StringArray.of(clients), StringArray.of(types)
        return rows.take(non_empty(columns["client"]))


def address_type(answer: str) -> str:
    """Return the type, A or AAAA, that an answer such as 192.0.2.1 or NODATA-IPv6 shows, if any."""
    if ":" in answer or answer.endswith("IPv6"):
        return "AAAA"
    return "A" if answer[:1].isdigit() or answer.endswith("IPv4") else ""
