"""Tie replies to their queries, so that no look-up counts twice and no server is taken for a client.

`Format.replies` chooses the rule:

    "paired"     a reply repeats a waiting query for its name, and any other is a look-up of its own
    "inferred"   the same, and where no field tells queries from replies, their outcomes and hosts do
    "marked"     every reply repeats a query, and a query may have an outcome
    "repeat"     every reply after the log's first query repeats one, as a query may have several
    "reversed"   the same, and a reply's source is the server
    "no client"  a reply does not name the client, so it counts only with a matching query
"""

from collections import OrderedDict, deque
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.readers.context import ReadContext
from dga.readers.conventions import Conventions
from dga.readers.details import NXDOMAIN_CODES, has_port
from dga.readers.directions import EITHER, QUERY, REPLY, Pairing, is_far, messages_of, times_of
from dga.readers.formats import Format
from dga.readers.match import blank_where, is_in
from dga.readers.rows import Columns, Mask, Rows, constant, has_value, non_empty, where

MAX_NAMES = 20_000
MAX_CLIENTS = 8  # that wait for one name
MAX_NAME_LENGTH = 255
MAX_EARLY_REPLIES = 100  # that are remembered from before a log's first query
WHOLE_LOOKUP = ("query\n*",)  # the type of a record that holds both a query and its reply

Query = TypeVar("Query")


class Waiting(Generic[Query]):
    """The latest unanswered queries, by key."""

    def __init__(self) -> None:
        self.queries: OrderedDict[str, list[tuple[Query, float]]] = OrderedDict()

    def add(self, key: str, query: Query, time: float = np.nan) -> None:
        if waiting := self.queries.get(key):
            waiting.append((query, time))
            del waiting[:-MAX_CLIENTS]
        elif len(key) <= 2 * MAX_NAME_LENGTH:
            self.queries[key] = [(query, time)]
            if len(self.queries) > MAX_NAMES:
                self.queries.popitem(last=False)

    def pop(self, key: str, *preferred: Query, time: float = np.nan) -> Query | None:
        """Remove and return the first `preferred` query that is waiting near `time`, or else the latest."""
        if not (waiting := self.queries.get(key)):
            return None
        if len(waiting) == 1:  # by far the most common
            return None if is_far(time, waiting[0][1]) else self.queries.pop(key)[0][0]
        near = [at for at, (_, asked) in enumerate(waiting) if not is_far(time, asked)]
        wanted = (at for each in preferred for at in near if waiting[at][0] == each)
        return waiting.pop(next(wanted, near[-1]))[0] if near else None


def reply_mask(columns: Columns, format: Format) -> Mask:
    if not format.queries or "type" not in columns:
        return np.zeros(len(columns["name"]), np.bool_)
    return ~has_value(columns["type"], format.queries)


class Replies:
    """The replies of one input. Give it each block once, in order."""

    def __init__(self, context: ReadContext) -> None:
        self.context, self.format = context, context.layout.format
        self.query_seen = self.query_failed = False
        self.clients: Waiting[str] = Waiting()
        self.unasked: Waiting[bool] = Waiting()  # replies, in case the newest row comes first
        self.early_replies: deque[tuple[str, float]] = deque(maxlen=MAX_EARLY_REPLIES)
        self.pairing, self.conventions = Pairing(context), Conventions()
        self.blocked: Waiting[None] = Waiting()
        self.clients_and_types: Waiting[tuple[str, str]] = Waiting()

    def repeats(self, columns: Columns) -> Mask:
        """Return which rows repeat a query. It corrects the columns where another row shows them wrong."""
        is_reply = reply_mask(columns, self.format)
        if self.format.replies == "inferred":
            return self._infer(columns, is_reply)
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

    def _infer(self, columns: Columns, is_reply: Mask) -> Mask:
        """Pair the rows by their "type" where the log has one, and else by their outcomes and hosts."""
        blank = columns["name"].blank()
        sources, is_reply = columns.get("client", blank), is_reply | ("type" not in columns)
        has_type = (
            self.query_seen | np.logical_or.accumulate(~is_reply) | non_empty(columns.get("type", blank))
        )
        repeats = self._pair(columns, is_reply)
        # JSON's later records may bring keys that the first lack.
        may_pair = "json" in self.format.syntax or columns.keys() & {"rcode", "answers", "peer", "summary"}
        if may_pair and columns.keys() & {"client", "summary"} and not has_type.all():
            untyped = Rows(columns).take(~has_type).columns
            repeats[~has_type], is_query = self._pair_untyped(untyped)
            is_reply[~has_type] = ~is_query
        if self.conventions.queries_have_rcode:  # so that it is not taken for an outcome
            columns["type"] = where(is_reply, blank, constant(self.format.queries[0], len(blank)))
        elif "type" in columns and "rcode" in columns:
            # Once a "query" has failed, the word stands for a whole look-up, and its NOERROR is an outcome.
            has_failed = ~is_reply & is_in(columns["rcode"], NXDOMAIN_CODES)
            is_whole = self.query_failed | np.logical_or.accumulate(has_failed)
            self.query_failed |= bool(has_failed.any())
            columns["type"] = blank_where(columns["type"], is_whole)
        if self.conventions.replies_are_reversed:
            ports = columns.get("port", blank)
            is_swapped = fingerprints(sources) != fingerprints(columns["client"])
            columns["port"] = where(
                is_reply & ~is_swapped & ~non_empty(ports), constant("53", len(blank)), ports
            )
        return repeats

    def _pair_untyped(self, columns: Columns) -> tuple[Mask, Mask]:
        """Return which rows complete a pair, and which are queries."""
        messages = messages_of(columns, self.format)
        completes, earlier = self.pairing.earlier_halves(messages, columns)
        is_query = messages["kind"] == QUERY
        if self.conventions.queries_have_rcode:
            to_server = has_port(columns, columns["name"].blank(), "peer_port")
            may_be_query = to_server | (completes == self.conventions.is_newest_first)
            may_be_query[completes] |= earlier["kind"] == REPLY
            is_query |= may_be_query & (messages["kind"] == EITHER)
        return completes, is_query

    def _pair(self, columns: Columns, is_reply: Mask) -> Mask:
        repeats, is_reversed = np.zeros((2, len(is_reply)), np.bool_)
        names, blank = columns["name"], columns["name"].blank()
        clients, peers = columns.get("client", blank), columns.get("peer", blank)
        unnamed: dict[int, str] = {}  # the replies that name no host, and their queries' clients

        def key(row: int) -> str:
            return " ".join([names[row].lower(), *sorted([clients[row], peers[row]])])

        def times(rows: NDArray[np.intp]) -> list[float]:  # other formats have times only with details
            return times_of(columns if self.format.replies == "inferred" else {}, rows, self.context)

        rows = np.flatnonzero(~has_value(columns.get("type", blank), WHOLE_LOOKUP))
        if not self.query_seen:  # spares a log of replies alone the loop below
            early = len(rows) if is_reply[rows].all() else int(is_reply[rows].argmin())
            kept, rows = rows[:early][-MAX_EARLY_REPLIES:], rows[early:]
            self.early_replies.extend(zip(map(key, kept.tolist()), times(kept), strict=True))
            self.query_seen = len(rows) > 0
            for each, time in self.early_replies if self.query_seen else ():
                self.unasked.add(each, True, time)
        for row, name, reply, time in zip(
            rows.tolist(), names.take(rows), is_reply[rows].tolist(), times(rows), strict=True
        ):
            if not reply:
                if self.unasked.queries and self.unasked.pop(key(row), time=time):
                    repeats[row] = True
                else:
                    self.clients.add(name.lower(), clients[row], time)
            elif (client := self.clients.pop(name.lower(), clients[row], peers[row], time=time)) is not None:
                repeats[row] = True
                if client != clients[row]:
                    is_reversed[row] = client and client == peers[row]
                    if not (clients[row] or peers[row]):
                        unnamed[row] = client
            else:
                self.unasked.add(key(row), True, time)
        if unnamed:
            columns["client"] = clients.replace(np.array(list(unnamed)), StringArray.of(unnamed.values()))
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
