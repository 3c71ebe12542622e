"""Add each look-up's client, server, time, outcome, query type and answers to a batch."""

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.readers.addresses import extract_addresses
from dga.readers.batch import Batch, Outcome
from dga.readers.context import ReadContext
from dga.readers.formats import LINE_SYNTAXES, Format
from dga.readers.hosts import canonical_hosts
from dga.readers.match import blank_where, is_in
from dga.readers.query_types import TYPE_NUMBERS, parse_query_types
from dga.readers.rows import Columns, Mask, has_value, non_empty, where
from dga.readers.sinkholes import is_sinkhole
from dga.readers.timestamps import parse_seconds, parse_timestamps

# pandas writes 3 as 3.0 in a column that has gaps.
DNS_PORT = ("53", "53.0")
NOERROR_CODES = ("NOERROR", "0", "0.0", "SUCCESS")
NXDOMAIN_CODES = ("NXDOMAIN", "3", "3.0", "9003", "9003.0", "DNS_ERROR_RCODE_NAME_ERROR")  # 9003 is Windows's
MISSING_VALUES = ("-", "n/a", "nan", "null", "none")
# What a table may have in place of an answer.
NO_ANSWER_VALUES = (*MISSING_VALUES, "(empty)", "[]", "0", "0.0", "false")
NO_RCODE_VALUES = ("-", "n/a", "nan", "null", "87", "87.0")  # 87 is what Windows logs while it waits
FAILURE_NAMES = ("NXDOMAIN", "SERVFAIL", "REFUSED", "NODATA", "FORMERR", "NOTIMP", "TIMEOUT")
# Records that a reply may hold whatever the query's type.
INCIDENTAL_TYPES = [TYPE_NUMBERS[name] for name in ("CNAME", "DNAME", "NS", "SOA", "RRSIG", "NSEC", "NSEC3")]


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
    query_types = read_query_types(columns, blank)
    addresses = read_addresses(columns, blank, query_types, "answers" in context.detail_fields)
    if format.kind == "table":
        columns = with_plain_answers(columns, blank, addresses)
    outcomes = read_outcomes(columns, blank, addresses, format)
    # A query's header says NOERROR too.
    if format.queries and format.replies != "marked" and "type" in columns and is_reply is not None:
        is_placeholder = is_in(columns.get("rcode", blank), NOERROR_CODES) & ~non_empty(addresses)
        outcomes[~is_reply & is_placeholder] = Outcome.UNKNOWN
    clients, servers = read_hosts(columns, blank, is_reply if format.replies == "reversed" else None)
    return batch._replace(
        clients=clients,
        servers=servers,
        times=read_times(columns, blank, context),
        outcomes=outcomes,
        is_reply=np.zeros(count, np.bool_) if repeats_query is None else repeats_query,
        query_types=query_types,
        answers=addresses,
    )


def read_query_types(columns: Columns, blank: StringArray) -> NDArray[np.uint16]:
    texts = columns.get("qtype", blank)
    types = parse_query_types(texts)
    if (is_null := types == TYPE_NUMBERS["NULL"]).any():  # in lower case it is a missing value
        types[is_null] *= np.array([text != "null" for text in texts.take(is_null)])
    if "ttl" in columns:
        types[non_empty(columns["ttl"]) & np.isin(types, INCIDENTAL_TYPES)] = 0
    return types


def read_addresses(
    columns: Columns, blank: StringArray, query_types: NDArray[np.uint16], is_field_given: bool
) -> StringArray:
    """Return the addresses in each answer. `is_field_given` says that the user chose the answers' field."""
    answers = columns.get("answers", blank)
    if not is_field_given:
        answers = columns.get("addresses", answers)
    if not is_field_given and "aaaa" in columns:
        has_ipv6 = non_empty(columns["aaaa"])
        pairs = zip(answers.take(has_ipv6), columns["aaaa"].take(has_ipv6), strict=True)
        answers = answers.replace(has_ipv6, StringArray.of(map(",".join, pairs)))
    return extract_addresses(blank_where(answers, query_types == TYPE_NUMBERS["TXT"]))


def with_plain_answers(columns: Columns, blank: StringArray, addresses: StringArray) -> Columns:
    """Return a table's columns with its answers as a log has them: addresses first, and no codes."""
    answers, rcodes = columns.get("answers", blank), columns.get("rcode", blank)
    is_failure = is_in(answers, FAILURE_NAMES)
    plain = blank_where(answers, is_failure)
    return {
        **columns,
        "rcode": where(is_failure & ~non_empty(rcodes), answers, rcodes),
        "answers": where(non_empty(addresses), addresses, plain),
    }


def read_times(columns: Columns, blank: StringArray, context: ReadContext) -> NDArray[np.float64]:
    timestamps = columns.get("time", blank)
    in_lines = context.layout.format.syntax in LINE_SYNTAXES
    if "date" in columns:
        timestamps = with_dates(timestamps, columns["date"])
    times = parse_timestamps(timestamps, context.date_parser, in_lines)
    if not (missing := np.isnan(times)).any():
        return times
    # A small number is a time in 1970, as a lab's clock may give, only in an epoch field.
    epochs = timestamps if context.time_is_epoch() else columns.get("epoch", blank)
    times[missing] = parse_seconds(epochs.take(missing))
    if not in_lines:  # a line may have no time
        unparsed = timestamps.take(np.isnan(times) & non_empty(timestamps))
        unparsed = unparsed.take(~is_in(unparsed, MISSING_VALUES))
        if len(unparsed):
            context.date_parser.warn_unparsed(unparsed[0])
    return times


def with_dates(times: StringArray, dates: StringArray) -> StringArray:
    """Return the times, with the date before each that is only a time of day."""
    is_clock = non_empty(dates)
    is_clock[is_clock] = [":" in time[:3] for time in times.take(is_clock)]
    pairs = zip(dates.take(is_clock), times.take(is_clock), strict=True)
    return times.replace(is_clock, StringArray.of(map(" ".join, pairs)))


def has_port(columns: Columns, blank: StringArray, attribute: str) -> Mask:
    """Return a mask of the rows whose "port" or "peer_port" is 53."""
    return is_in(columns.get(attribute, blank), DNS_PORT)


def read_hosts(
    columns: Columns, blank: StringArray, is_reply: Mask | None
) -> tuple[StringArray, StringArray]:
    """Return the clients and the servers. `is_reply` tells them apart in packets that show no ports."""
    source, source_ports = canonical_hosts(columns.get("client", blank))
    peer, peer_ports = canonical_hosts(columns.get("peer", blank))
    to_server = has_port(columns, blank, "peer_port") | (peer_ports == 53)
    # With no other side, a host written as address:53 is a client that asks from that port.
    from_server = has_port(columns, blank, "port") | ((source_ports == 53) & non_empty(peer))
    from_server &= ~to_server
    if is_reply is not None:
        to_server, from_server = ~is_reply, is_reply
    server = canonical_hosts(columns["server"])[0] if "server" in columns else blank_where(peer, ~to_server)
    return where(from_server, peer, source), where(from_server, source, server)


def outcome_masks(columns: Columns, blank: StringArray, format: Format) -> tuple[Mask, Mask, Mask]:
    """Return which rows have a response code, which an answer, and which are marked as blocked."""
    rcodes, answers, blocked, reply_blocked = (
        columns.get(attribute, blank) for attribute in ("rcode", "answers", "blocked", "reply_blocked")
    )
    return (
        non_empty(rcodes) & ~is_in(rcodes, NO_RCODE_VALUES),
        non_empty(answers) & ~is_in(answers, NO_ANSWER_VALUES),
        has_value(blocked, format.blocked) | has_value(reply_blocked, format.blocked),
    )


def read_outcomes(
    columns: Columns, blank: StringArray, addresses: StringArray, format: Format
) -> NDArray[np.uint8]:
    rcodes = columns.get("rcode", blank)
    has_rcode, has_answer, is_blocked = outcome_masks(columns, blank, format)
    resolved = np.where(has_rcode, is_in(rcodes, NOERROR_CODES), has_answer)
    if format.lists_answers and "answers" in columns:
        resolved &= has_answer
    return np.select(
        [is_blocked | is_sinkhole(addresses), resolved, is_in(rcodes, NXDOMAIN_CODES), has_rcode],
        [Outcome.OTHER, Outcome.RESOLVED, Outcome.NXDOMAIN, Outcome.OTHER],
        Outcome.UNKNOWN,
    ).astype(np.uint8)


class TypeColumnFilter:
    """Takes query types from a column titled just "type", while nearly all its values so far name one."""

    MIN_SHARE = 0.9

    def __init__(self) -> None:
        self.values = self.type_names = 0

    def fill_query_types(self, columns: Columns) -> None:
        """Fill the gaps in the "qtype" column. Call it once for each block, in order."""
        texts = columns.get("possible_qtype")
        if texts is None or not (is_set := non_empty(texts) & ~is_in(texts, MISSING_VALUES)).any():
            return
        is_name = is_set & (parse_query_types(texts) > 0) & ~is_in(texts, "0123456789", as_prefix=True)
        values, type_names = self.values + is_set.cumsum(), self.type_names + is_name.cumsum()
        self.values, self.type_names = int(values[-1]), int(type_names[-1])
        types = columns.get("qtype", texts.blank())
        is_used = is_name & (type_names >= self.MIN_SHARE * values) & ~non_empty(types)
        columns["qtype"] = where(is_used, texts, types)
