"""dnstap files give each client's look-up once."""

import gzip

import pytest
from test_readers import SAMPLES
from wire_formats import (
    CLIENT,
    CLIENT6,
    SERVER,
    START,
    Row,
    dnstap,
    dnstap_frame,
    protobuf,
    question,
    read,
    reply,
)

from dga.readers import Outcome

AUTH_QUERY, RESOLVER_QUERY, CLIENT_QUERY, FORWARDER_QUERY, STUB_QUERY, TOOL_QUERY = range(1, 13, 2)
CLIENT_RESPONSE = CLIENT_QUERY + 1
NAME = "a.example"
# Written by Unbound 1.17, which dig asked about its local zones.
UNBOUND = (SAMPLES / "unbound.dnstap").read_bytes()


def exchange(query_type, name=NAME, **options):
    return [
        dnstap_frame(query_type, question(name), **options),
        dnstap_frame(query_type + 1, reply(name, "192.0.2.9"), **options),
    ]


def test_unbounds_output():
    result = read(UNBOUND, 1)
    assert [
        (row.name, row.client, row.query_type, row.outcome, row.answers) for row in result.rows[1::2]
    ] == [
        ("one.example.com", "127.0.0.11", 1, Outcome.RESOLVED, "192.0.2.10"),
        ("two.example.net", "127.0.0.12", 1, Outcome.NXDOMAIN, ""),
        ("three.example.org", "127.0.0.11", 1, Outcome.RESOLVED, "192.0.2.30"),
        ("One.Example.com", "127.0.0.11", 28, Outcome.RESOLVED, "2001:db8::10"),
        ("one.example.com", "127.0.0.12", 15, Outcome.OTHER, ""),
        ("blocked.example.com", "127.0.0.12", 1, Outcome.OTHER, "0.0.0.0"),
        (r"a\.b\032c.example", "127.0.0.12", 1, Outcome.NXDOMAIN, ""),
    ]
    assert result.column("is_reply") == [False, True] * 7
    assert set(result.column("server")) == {"127.0.53.1"}
    assert result[2:] == ((), {"replies": 7}, "")


def test_files_may_be_compressed_and_joined():
    assert read(gzip.compress(UNBOUND + UNBOUND)).rows == read(UNBOUND).rows * 2


@pytest.mark.parametrize("query_type", [AUTH_QUERY, CLIENT_QUERY, STUB_QUERY, TOOL_QUERY])
@pytest.mark.parametrize("client", [CLIENT, CLIENT6, f"::ffff:{CLIENT}"])
def test_a_clients_exchange_counts_once(query_type, client):
    frames, client = exchange(query_type, client=client), client.removeprefix("::ffff:")
    assert read(dnstap(frames)).rows == [
        Row(NAME, client, SERVER, START, Outcome.UNKNOWN, False, 1, ""),
        Row(NAME, client, SERVER, START + 1, Outcome.RESOLVED, True, 1, "192.0.2.9"),
    ]
    assert read(dnstap(frames[::-1])).names == [NAME]


def test_a_response_counts_if_its_query_was_not_logged():
    other_client = exchange(CLIENT_QUERY, client="192.0.2.2")[1]
    result = read(dnstap([*exchange(CLIENT_QUERY), other_client, other_client]))
    assert result.column("is_reply") == [False, True, False, False]


def test_many_look_ups_in_flight_are_paired():
    queries, responses = zip(
        *(exchange(CLIENT_QUERY, f"{number}.example") for number in range(10_000)), strict=True
    )
    assert len(read(dnstap(queries + responses)).names) == 10_000


@pytest.mark.parametrize("query_type", [RESOLVER_QUERY, FORWARDER_QUERY])
def test_upstream_messages_count_only_where_there_is_nothing_else(query_type):
    upstream = exchange(query_type, "b.example", client=SERVER, server="203.0.113.1")
    result = read(dnstap([*upstream, *exchange(CLIENT_QUERY), *upstream]))
    assert (result.column("name"), result.column("client")) == ([NAME] * 2, [CLIENT] * 2)
    assert result.passed_over["messages to and from upstream servers"] == 4
    for frames in upstream, upstream[1:]:
        result = read(dnstap(frames))
        assert (result.names, set(result.column("client"))) == (["b.example"], {""})
    assert read(dnstap([*upstream * 500, *exchange(CLIENT_QUERY), *upstream])).names == [
        "b.example"
    ] * 500 + [NAME]


@pytest.mark.parametrize(("action", "is_blocked"), [(1, True), (2, True), (3, False), (4, True), (6, True)])
def test_a_policy_blocks_unless_it_passes(action, is_blocked):
    frames = [dnstap_frame(CLIENT_RESPONSE, reply(NAME, "192.0.2.9"), action=action)]
    assert read(dnstap(frames)).column("outcome") == [Outcome.OTHER if is_blocked else Outcome.RESOLVED]


def test_missing_fields():
    (row,) = read(dnstap([protobuf({14: protobuf({1: CLIENT_QUERY, 10: question(NAME)})})])).rows
    assert row[:4] == (NAME, "", "", None)
    assert "without their DNS message: 1" in read(dnstap([protobuf({14: protobuf({1: CLIENT_QUERY})})])).error


def test_damaged_frames_are_counted():
    query = exchange(CLIENT_QUERY)[0]
    result = read(dnstap([query, query[:20], dnstap_frame(CLIENT_QUERY, b"short"), query]))
    assert (result.names, result.damage) == ([NAME] * 2, (2, "frame 2: the protocol buffer is malformed"))


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (UNBOUND[:-12], ""),  # the server is still writing
        (UNBOUND[:-20], "the file is truncated after frame 13"),
        (
            UNBOUND + b"some text\n",
            "the dnstap data is corrupt after frame 14: a frame's length is impossible",
        ),
        (
            UNBOUND + UNBOUND.replace(b"Dnstap", b"Others"),
            "the dnstap data is corrupt after frame 14: a stream of another type follows",
        ),
    ],
    ids=["open", "cut off", "text", "other stream"],
)
def test_what_was_whole_comes_before_any_error(data, error):
    assert read(data)[::4] == (read(UNBOUND).names, error)


def test_zeros_are_not_dnstap():
    assert "binary data" in read(bytes(100)).error
