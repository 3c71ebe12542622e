"""What a hunt says of the look-ups that it could not judge, and who counts as one client."""

import io
import warnings

import pytest
from hunt_logs import CLIENT, OTHER, RESOLVER, clients, generated, log, rows

from dga.hunt import hunt

NAMES = generated(30)


def hunted(*logs):
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = hunt(*(io.BytesIO(each.encode()) if isinstance(each, str) else each for each in logs))
    return [finding.client for finding in found], [str(warning.message) for warning in caught]


def test_a_whole_log_gives_no_warning():
    harmless = [".", "7.2.0.192.in-addr.arpa", "My Printer._ipp._tcp.local", "*\\x00\\x00", "wpad"]
    assert hunted(log(rows(NAMES + harmless))) == ([CLIENT], [])


def test_lists_warn_once_of_each_lack_and_name_no_field():
    found, messages = hunted("\n".join(NAMES[:15]), "\n".join(NAMES[15:]))
    assert found == [None] and "detail_fields" not in "".join(messages)
    assert [message.partition(",")[0] for message in messages] == [
        f"input: no {noun}" for noun in ("clients", "times", "response codes")
    ]


def test_a_table_in_which_most_rows_lack_a_detail_names_its_option():
    text = "ts,client,query,rcode\n1714557600,pc7,a.example,3\n" + "".join(
        f",pc7,{name},\n" for name in NAMES
    )
    times, rcodes = hunted(text)[1]
    assert "most look-ups have no times" in times and times.endswith("`detail_fields['time']`")
    assert "most look-ups have no response codes" in rcodes and rcodes.endswith("`detail_fields['rcode']`")


def test_invalid_names_are_counted_over_all_inputs():
    logs = (log(rows([*NAMES, "a..example", "a b.example"])) for _ in range(2))
    assert hunted(*logs)[1] == ["input: look-ups of invalid names were not judged: 4"]


@pytest.mark.parametrize("repeats", [1, 500])  # with 500, whole batches come before the first client
@pytest.mark.parametrize("placeholder", ["-", "0.0.0.0", "unknown"])
def test_rows_with_no_client_are_not_pooled(placeholder, repeats):
    found, (message,) = hunted(log(rows(NAMES * repeats, placeholder) + rows(generated(30, 1))))
    assert found == [CLIENT]
    assert f"no client were not judged: {30 * repeats:,} of {30 * repeats + 30:,}" in message


def test_a_list_still_counts_beside_such_a_log():
    partial = log(rows(["a.example"], "-") + rows(["a.example"]))
    assert hunted(partial, "\n".join(NAMES))[0] == [None]


def test_a_resolver_is_not_blamed_for_rows_with_no_client():
    forwarded = rows(NAMES, f"::FFFF:{RESOLVER}", server="192.0.2.53")
    assert hunted(log(rows(NAMES, "-") + forwarded))[0] == []


def test_a_client_is_one_whatever_its_port():
    lines = [line for port, name in enumerate(NAMES) for line in rows([name], f"{CLIENT}:{50000 + port}")]
    assert clients(lines) == [CLIENT]


@pytest.mark.parametrize(
    ("client", "entry"),
    [
        ("10.0.8.5:50000", "::ffff:10.0.8.5"),
        ("::ffff:a00:805", "10.0.8.0/24"),
        ("10.0.8.5", "::ffff:10.0.8.0/120"),
        ("10.0.8.5:50000", "client:10.0.8.5:53"),
        ("[FE80::7%2]:53", "fe80:0::7%eth0"),
        ("PC7.Corp.", "client:pc7.CORP"),
    ],
)
def test_an_allowed_client_matches_in_any_form(client, entry):
    assert clients(rows(NAMES, client) + rows(NAMES, OTHER), allow_clients=[entry]) == [OTHER]


def test_a_live_stream_warns_before_it_ends_and_only_once(start_cli):
    process = start_cli("hunt")
    process.stdin.write(b"wikipedia.org\n" * 30)
    for noun in b"clients", b"times", b"response codes":
        assert b"standard input: no %s so far" % noun in process.stderr.readline()
    process.stdin.close()
    assert (process.wait(30), process.stderr.read()) == (0, b"")
