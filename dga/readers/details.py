"""Add each look-up's client, server, time and outcome to a batch."""

from collections import OrderedDict

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers.batch import Batch, Outcome
from dga.readers.context import ReadContext
from dga.readers.formats import Format
from dga.readers.match import is_in
from dga.readers.rows import Columns, Mask, Rows, non_empty, where
from dga.readers.timestamps import parse_timestamps

# pandas writes 3 as 3.0 in a column that has gaps.
DNS_PORT = ("53", "53.0")
NOERROR_CODES = ("NOERROR", "0", "0.0", "SUCCESS")
NXDOMAIN_CODES = ("NXDOMAIN", "3", "3.0", "9003", "9003.0", "DNS_ERROR_RCODE_NAME_ERROR")  # 9003 is Windows's
MISSING_VALUES = ("-", "n/a", "nan", "null", "none")
BLOCK_PREFIXES = ("block", "true", "denied", "blacklisted", "special")
NULL_ADDRESS_PREFIXES = ("0.0.0.0", "::ffff:0.0.0.0", "0000:0000:0000:0000:0000:0000:0000:0000")


def add_details(
    batch: Batch,
    columns: Columns,
    context: ReadContext,
    is_reply: Mask | None = None,
    repeats_query: Mask | None = None,
) -> Batch:
    """Return the batch with its details. A reply that does not repeat a query counts as one."""
    format, count = context.layout.format, len(batch.names)
    blank = batch.names.blank()
    outcomes = read_outcomes(columns, blank, format)
    if format.query_marker and is_reply is not None:
        outcomes[~is_reply] = Outcome.UNKNOWN  # a query's header says NOERROR too
    clients, servers = read_hosts(columns, blank, is_reply if format.replies == "reversed" else None)
    return batch._replace(
        clients=clients,
        servers=servers,
        times=read_times(columns.get("time", blank), context),
        outcomes=outcomes,
        is_reply=np.zeros(count, np.bool_) if repeats_query is None else repeats_query,
    )


def read_times(timestamps: StringArray, context: ReadContext) -> NDArray[np.float64]:
    times = parse_timestamps(timestamps, context.date_parser.parse)
    if context.layout.format.syntax != "pattern":  # a text log passes whole lines, which may have no time
        unparsed = timestamps.take(np.isnan(times) & non_empty(timestamps))
        unparsed = unparsed.take(~is_in(unparsed, MISSING_VALUES))
        if len(unparsed):
            context.date_parser.warn_unparsed(unparsed[0])
    return times


def read_hosts(
    columns: Columns, blank: StringArray, is_reply: Mask | None
) -> tuple[StringArray, StringArray]:
    """Return the clients and the servers. `is_reply` tells them apart in packets that show no ports."""
    source, port, peer, peer_port = (
        columns.get(attribute, blank) for attribute in ("client", "port", "peer", "peer_port")
    )
    to_server = is_in(peer_port, DNS_PORT)
    from_server = is_in(port, DNS_PORT) & ~to_server
    if is_reply is not None:
        to_server, from_server = ~is_reply, is_reply
    server = StringArray(peer.data, peer.spans * to_server[:, None])
    return where(from_server, peer, source), where(from_server, source, server)


def read_outcomes(columns: Columns, blank: StringArray, format: Format) -> NDArray[np.uint8]:
    rcodes, answers, blocked = (
        columns.get(attribute, blank) for attribute in ("rcode", "answers", "blocked")
    )
    has_rcode = non_empty(rcodes) & ~is_in(rcodes, ["-"])
    resolved = np.where(has_rcode, is_in(rcodes, NOERROR_CODES), non_empty(answers))
    if format.lists_answers and "answers" in columns:
        resolved &= non_empty(answers)
    is_blocked = (
        is_in(blocked, BLOCK_PREFIXES, as_prefix=True)
        | is_in(answers, NULL_ADDRESS_PREFIXES, as_prefix=True)
        | is_in(answers, ["::"])
    )
    return np.select(
        [is_blocked, resolved, is_in(rcodes, NXDOMAIN_CODES), has_rcode],
        [Outcome.OTHER, Outcome.RESOLVED, Outcome.NXDOMAIN, Outcome.OTHER],
        Outcome.UNKNOWN,
    ).astype(np.uint8)


class PendingQueries:
    """The unanswered queries, for logs whose replies do not name the client."""

    MAX_NAMES = 20_000
    MAX_CLIENTS = 8  # for one name

    def __init__(self) -> None:
        self.clients_by_query: OrderedDict[tuple[str, str], list[str]] = OrderedDict()  # by serial and name

    def match_replies(self, rows: Rows, is_reply: Mask) -> Rows:
        """Give each reply the client of the latest matching query.

        Replies that match none, such as further answers and CNAME targets, are dropped.
        """
        clients_by_query, clients = self.clients_by_query, list(rows.columns["client"])
        keys = zip(rows.columns["serial"], map(str.lower, rows.columns["name"]), strict=True)
        for row, (key, reply) in enumerate(zip(keys, is_reply.tolist(), strict=True)):
            waiting_clients = clients_by_query.get(key)
            if reply:
                if waiting_clients:
                    clients[row] = waiting_clients.pop()
                    if not waiting_clients:
                        del clients_by_query[key]
            elif waiting_clients:
                waiting_clients.append(clients[row])
                del waiting_clients[: -self.MAX_CLIENTS]
            elif len(key[1]) < 256:
                clients_by_query[key] = [clients[row]]
                if len(clients_by_query) > self.MAX_NAMES:
                    clients_by_query.popitem(last=False)
        rows.columns["client"] = StringArray.of(clients)
        return rows.take(non_empty(rows.columns["client"]))
