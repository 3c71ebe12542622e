"""Learn from a generic log's first rows whether a reply's source is the server, and a query has a code."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from itertools import chain
from typing import NamedTuple

import numpy as np

from dga._util.strings import StringArray
from dga.errors import DgaWarning, InputError
from dga.readers.context import ReadContext, field_argument
from dga.readers.directions import MIN_QUERY_SHARE, QUERY, REPLY, Pairing, messages_of
from dga.readers.hosts import canonical_hosts
from dga.readers.rows import Columns, Rows, has_value, non_empty
from dga.readers.titles import find_titles

SAMPLE_SIZES = (8, 16, 32, 64, 128, 256)  # fixed, so that a file and a pipe give the same result
MAX_RESOLVERS = 3  # that one client is likely to use
PUBLIC_RESOLVERS = {
    *("8.8.8.8", "8.8.4.4", "1.1.1.1", "1.0.0.1", "9.9.9.9", "149.112.112.112"),
    *("208.67.222.222", "208.67.220.220", "127.0.0.53", "168.63.129.16", "169.254.169.253"),
}
ROLE_FIELDS = "client,client_ip,client_address,client_ip_address,id.orig_h,server,server_ip"


class Conventions(NamedTuple):
    replies_are_reversed: bool = False
    queries_have_rcode: bool = False
    is_newest_first: bool = False


def learn_conventions(source: Iterator[Rows], context: ReadContext) -> tuple[Conventions, Iterator[Rows]]:
    """Return a log's conventions and all its rows. Only a log that leaves them in doubt has to wait."""
    held: list[Rows] = []
    sample: Columns = {}
    for size in SAMPLE_SIZES:
        try:
            while len(sample.get("name", ())) < (size if sample else 1) and (rows := next(source, None)):
                held.append(rows)
                if len(rows.columns["name"]):
                    sample = extended(sample, rows.columns)
                    if not is_in_doubt(first_rows(sample, 1), context):
                        return Conventions(), chain(held, source)
        except InputError as error:  # the rows before a truncated archive's end still count
            source = failing(error)
        if not sample:
            break
        is_last = size == SAMPLE_SIZES[-1] or len(sample["name"]) < size
        if conventions := conventions_of(first_rows(sample, size), is_last, context):
            return conventions, chain(held, source)
    return Conventions(), chain(held, source)


def failing(error: InputError) -> Iterator[Rows]:
    yield from ()
    raise error


def first_rows(columns: Columns, count: int) -> Columns:
    return {attribute: column.take(slice(count)) for attribute, column in columns.items()}


def extended(sample: Columns, block: Columns) -> Columns:
    block = first_rows(block, SAMPLE_SIZES[-1])
    return {key: StringArray.join([sample[key], block[key]]) for key in block} if sample else block


def is_in_doubt(row: Columns, context: ReadContext) -> bool:
    """Return whether a log that starts with this row could be read in several ways."""
    layout, first = context.layout, {attribute: column[0] for attribute, column in row.items()}
    if "type" in row and has_value(row["type"], layout.format.queries)[0]:
        return False
    if first.get("summary") and first.get("rcode"):
        return True
    if "client" in context.detail_fields or find_titles(layout.message_keys or layout.header, ROLE_FIELDS):
        return False
    return bool(first.get("client") and first.get("peer") and row.keys() & {"rcode", "answers", "type"})


def conventions_of(sample: Columns, is_last: bool, context: ReadContext) -> Conventions | None:
    """Return the conventions that some rows show, or None if that takes more of them."""
    messages, blank = messages_of(sample), sample["name"].blank()
    types = sample.get("type", blank)
    is_query = has_value(types, context.layout.format.queries)
    messages["kind"] = np.where(non_empty(types), np.where(is_query, QUERY, REPLY), messages["kind"])
    if not (is_last or (messages["kind"] == REPLY).any()):  # these may all be queries
        return None
    completes, earlier = Pairing().earlier_halves(messages)
    if 2 * len(earlier) >= MIN_QUERY_SHARE * len(messages):
        later = messages[completes]
        return Conventions(
            bool(np.mean(earlier["is_ascending"] != later["is_ascending"]) > 0.5),
            bool(np.mean(earlier["has_rcode"] & later["has_rcode"]) > 0.5),
            bool(earlier["kind"].sum() > later["kind"].sum()),
        )
    (sources, source_ports), (peers, peer_ports) = (
        canonical_hosts(sample.get(side, blank)) for side in ("client", "peer")
    )
    ports = source_ports, peer_ports, *(non_empty(sample.get(each, blank)) for each in ("port", "peer_port"))
    if np.any(ports) or (messages["kind"] == QUERY).mean() >= MIN_QUERY_SHARE or not any(peers):
        return Conventions()
    is_reversed = sources_are_servers(set(sources) - {""}, set(peers) - {""}, all(types), is_last)
    if is_reversed is None and is_last:
        problem = f"{sources[0]} is taken for a client, since no port shows whether it or {peers[0]} asked"
        advice = ": if that is wrong, name the destination's field with ", field_argument("client")
        warnings.warn(DgaWarning(problem, *advice), stacklevel=1)
    return None if is_reversed is None else Conventions(is_reversed)


def sources_are_servers(sources: set[str], peers: set[str], says_reply: bool, is_last: bool) -> bool | None:
    """Return whether rows with outcomes come from the servers, or None if their hosts do not show it."""
    if sources & PUBLIC_RESOLVERS or peers & PUBLIC_RESOLVERS:
        return not peers & PUBLIC_RESOLVERS
    if len(sources) > max(len(peers), 0 if is_last else MAX_RESOLVERS):
        return False
    if 2 * sum(map(is_public, peers)) > len(peers) and not all(map(is_public, sources)):
        return False  # a resolver asks many servers on the internet
    if len(peers) > max(len(sources), 0 if says_reply and is_last else MAX_RESOLVERS):
        return None if 2 * sum(map(is_public, peers)) > len(peers) else True
    return None


def is_public(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_global
    return False
