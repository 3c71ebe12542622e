"""Who asked for each name, when, and with what outcome."""

from collections import OrderedDict

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers.batch import Batch, Outcome
from dga.readers.columns import among, read_times
from dga.readers.formats import Format
from dga.readers.rows import Columns, Job, Mask, Rows, either, filled

# pandas writes 3 as 3.0 in a column that has gaps.
DNS_PORT = ("53", "53.0")
NO_ERROR = ("NOERROR", "0", "0.0", "SUCCESS")
NO_SUCH_NAME = ("NXDOMAIN", "3", "3.0", "9003", "9003.0", "DNS_ERROR_RCODE_NAME_ERROR")  # 9003 is Windows's
NO_VALUE = ("-", "n/a", "nan", "null", "none")
BLOCK_PREFIXES = ("block", "true", "denied", "blacklisted", "special")
NULL_ADDRESS_PREFIXES = ("0.0.0.0", "::ffff:0.0.0.0", "0000:0000:0000:0000:0000:0000:0000:0000")


def with_details(
    batch: Batch, columns: Columns, job: Job, is_reply: Mask | None = None, replies_count: bool = False
) -> Batch:
    format, count = job.layout.format, len(batch.names)
    blank = batch.names.blank()
    no_replies = np.zeros(count, np.bool_)
    outcomes = read_outcomes(columns, blank, format)
    if format.question and is_reply is not None:
        outcomes[~is_reply] = Outcome.UNKNOWN  # a question's header says NOERROR too
    clients, servers = read_hosts(columns, blank, is_reply if format.replies == "reversed" else None)
    return batch._replace(
        clients=clients,
        servers=servers,
        times=read_stamps(columns.get("time", blank), job),
        outcomes=outcomes,
        is_reply=no_replies if replies_count or is_reply is None else is_reply,
    )


def read_stamps(stamps: StringArray, job: Job) -> NDArray[np.float64]:
    times = read_times(stamps, job.calendar.midnight)
    if job.layout.format.syntax != "pattern":  # there a stamp is a whole line, which need not have a time
        unread = stamps.take(np.isnan(times) & filled(stamps))
        unread = unread.take(~among(unread, NO_VALUE))
        if len(unread):
            job.calendar.give_up_on(unread[0])
    return times


def read_hosts(
    columns: Columns, blank: StringArray, is_reply: Mask | None
) -> tuple[StringArray, StringArray]:
    """Return the clients and the servers. `is_reply` tells them apart in packets that show no ports."""
    source, port, peer, peer_port = (
        columns.get(role, blank) for role in ("client", "port", "peer", "peer_port")
    )
    to_server = among(peer_port, DNS_PORT)
    from_server = among(port, DNS_PORT) & ~to_server
    if is_reply is not None:
        to_server, from_server = ~is_reply, is_reply
    asked = StringArray(peer.data, peer.spans * to_server[:, None])
    return either(from_server, peer, source), either(from_server, source, asked)


def read_outcomes(columns: Columns, blank: StringArray, format: Format) -> NDArray[np.uint8]:
    rcodes, answers, blocked = (columns.get(role, blank) for role in ("rcode", "answers", "blocked"))
    has_rcode = filled(rcodes) & ~among(rcodes, ["-"])
    resolved = np.where(has_rcode, among(rcodes, NO_ERROR), filled(answers))
    if format.lists_answers and "answers" in columns:
        resolved &= filled(answers)
    filtered = (
        among(blocked, BLOCK_PREFIXES, as_prefix=True)
        | among(answers, NULL_ADDRESS_PREFIXES, as_prefix=True)
        | among(answers, ["::"])
    )
    return np.select(
        [filtered, resolved, among(rcodes, NO_SUCH_NAME), has_rcode],
        [Outcome.OTHER, Outcome.RESOLVED, Outcome.NXDOMAIN, Outcome.OTHER],
        Outcome.UNKNOWN,
    ).astype(np.uint8)


class Askers:
    """Remembers unanswered questions, for logs whose replies do not name the client."""

    MAX_NAMES = 20_000
    MAX_CLIENTS = 8  # for one name

    def __init__(self) -> None:
        self.waiting: OrderedDict[tuple[str, str], list[str]] = OrderedDict()

    def pair(self, rows: Rows, is_reply: Mask) -> Rows:
        """Give each reply the client of the latest open question. Drop further answers and CNAME targets."""
        waiting, clients = self.waiting, list(rows.columns["client"])
        keys = zip(rows.columns["serial"], map(str.lower, rows.columns["name"]), strict=True)
        for row, (key, reply) in enumerate(zip(keys, is_reply.tolist(), strict=True)):
            askers = waiting.get(key)
            if reply:
                if askers:
                    clients[row] = askers.pop()
                    if not askers:
                        del waiting[key]
            elif askers:
                askers.append(clients[row])
                del askers[: -self.MAX_CLIENTS]
            elif len(key[1]) < 256:
                waiting[key] = [clients[row]]
                if len(waiting) > self.MAX_NAMES:
                    waiting.popitem(last=False)
        rows.columns["client"] = StringArray.of(clients)
        return rows.take(filled(rows.columns["client"]))
