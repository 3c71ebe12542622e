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
MAX_RESOLVERS = 3  # that a site is likely to log
MIN_CLIENTS = 16  # far more than the resolvers that one host may ask
PUBLIC_RESOLVERS = {
    *("8.8.8.8", "8.8.4.4", "1.1.1.1", "1.0.0.1", "9.9.9.9", "149.112.112.112"),
    *("208.67.222.222", "208.67.220.220", "127.0.0.53", "168.63.129.16", "169.254.169.253"),
}
CLIENT_FIELDS = (
    "client,client_ip,client_address,client_ip_address,id.orig_h,device_name,computer_name,computer"
)
SERVER_FIELDS = "server,server_ip"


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
    if first.get("summary") and first.get("rcode"):
        return True
    titles = layout.message_keys or layout.header
    # Beside a source address, "computer" may be the sensor.
    source = find_titles(titles, layout.format.fields.get("client", ""))[:1]
    if (
        "client" in context.detail_fields
        or find_titles(source, CLIENT_FIELDS)
        or find_titles(titles, SERVER_FIELDS)
    ):
        return False
    return bool(first.get("client") and first.get("peer") and row.keys() & {"rcode", "answers", "type"})


def conventions_of(sample: Columns, is_last: bool, context: ReadContext) -> Conventions | None:
    """Return the conventions that some rows show, or None if that takes more of them."""
    messages, blank = messages_of(sample, context.layout.format), sample["name"].blank()
    types = sample.get("type", blank)
    is_query = has_value(types, context.layout.format.queries)
    messages["kind"] = np.where(non_empty(types), np.where(is_query, QUERY, REPLY), messages["kind"])
    if not (is_last or (messages["kind"] == REPLY).any()):  # these may all be queries
        return None
    completes, earlier = Pairing(context).earlier_halves(messages, sample)
    if len(earlier) and 2 * len(earlier) >= MIN_QUERY_SHARE * (messages["kind"] != QUERY).sum():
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
    if np.any(ports) or not (any(sources) and any(peers)):
        return Conventions()
    if (messages["kind"] == QUERY).mean() >= MIN_QUERY_SHARE:  # their replies may be yet to come
        return Conventions() if is_last else None
    return conventions_of_hosts([*filter(None, sources)], [*filter(None, peers)], is_last)


def conventions_of_hosts(sources: list[str], peers: list[str], is_last: bool) -> Conventions | None:
    """Return the conventions of rows that all have outcomes, or None if that takes more of them."""
    source_set, peer_set = set(sources), set(peers)
    if (source_set | peer_set) & PUBLIC_RESOLVERS:
        return Conventions(replies_are_reversed=not peer_set & PUBLIC_RESOLVERS)
    asks_internet = 2 * sum(map(is_public, peer_set)) > len(peer_set)  # as a resolver does
    if len(source_set) > max(len(peer_set), MAX_RESOLVERS) or (
        asks_internet and not all(map(is_public, source_set))
    ):
        return Conventions()
    if not is_last:
        return None
    is_reversed = len(source_set) <= MAX_RESOLVERS and len(peer_set) >= MIN_CLIENTS and not asks_internet
    role, side = ("server", "source") if is_reversed else ("client", "destination")
    problem = f"{sources[0]} is taken for a {role}, since no port shows whether it or {peers[0]} asked"
    advice = f": if that is wrong, name the {side}'s field with ", field_argument("client")
    warnings.warn(DgaWarning(problem, *advice), stacklevel=1)
    return Conventions(replies_are_reversed=is_reversed)


def is_public(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_global
    return False
