"""Which findings share an outbreak, and how their generators are named."""

import random
import string

import pytest
from hunt_logs import CLIENT, HOUR, OTHER, calls, findings, generated, hexadecimal, rows, word_pairs


def outbreaks(*logs):
    """Return the sets of clients that share an id."""
    found = findings(*logs)
    return {frozenset(each.client for each in found if each.outbreak == one.outbreak) for one in found}


def test_clients_with_the_same_generator_share_an_outbreak():
    generators = generated, hexadecimal, word_pairs
    logs = (
        rows(make(120)[host::3], f"10.1.{kind}.{host}")
        for kind, make in enumerate(generators)
        for host in range(3)
    )
    assert outbreaks(*logs) == {frozenset(f"10.1.{kind}.{host}" for host in range(3)) for kind in range(3)}


def test_clients_with_the_same_names_share_an_outbreak():
    shared = generated(3, seed=1)
    one, other = generated(30) + shared, generated(30, seed=2, suffix=".net")
    assert len(outbreaks(rows(one), rows(other, OTHER))) == 2
    assert outbreaks(rows(one), rows(other + shared, OTHER)) == {frozenset([CLIENT, OTHER])}


def test_clients_with_the_same_server_share_an_outbreak():
    (server,) = generated(1, seed=1)
    one = rows(generated(30)) + calls(server, start=31)
    other = rows(generated(30, seed=2, suffix=".net"), OTHER) + calls(server, OTHER, start=31)
    assert outbreaks(one, other) == {frozenset([CLIENT, OTHER])}


def test_an_outbreak_keeps_its_id_as_the_log_grows():
    (early,) = findings(rows(generated(20)))
    later = findings(rows(generated(60)), rows(generated(90, seed=1), OTHER, start=HOUR))
    assert [finding.outbreak for finding in later] == [early.outbreak] * 2


@pytest.mark.parametrize(
    ("names", "description"),
    [
        (word_pairs(40), "two English words, .net"),
        (generated(40), "20 letters, .com"),
        (generated(60, lengths=(12, 15), suffix=".co.uk"), "12 to 15 letters, .co.uk"),
        (hexadecimal(40), "32 hex digits, .info"),
        ([f"zq-{name}" for name in generated(40, suffix="-kx.top")], '"zq-" + 20 letters + "-kx", .top'),
        (generated(30) + generated(20, seed=1, suffix=".ru"), "20 letters, .com .ru"),
    ],
)
def test_a_generator_is_described(names, description):
    assert [finding.generator for finding in findings(rows(names))] == [description]


def test_a_generator_that_no_family_fits_gets_no_familys_name():
    (finding,) = findings(rows(generated(40, suffix=".lol", lengths=(23, 23))))
    assert (finding.family, finding.generator) == ("unknown", "23 letters, .lol")


@pytest.mark.parametrize(
    ("names", "family"),
    [
        (generated(60, suffix=".org", lengths=(16, 16), alphabet="acegikmoqsuwy"), "ramdo"),
        (generated(60, suffix=".co.cc", lengths=(32, 32), alphabet="0123456789abcdef"), "bamital"),
    ],
)
def test_a_known_family_is_named_even_under_a_rare_suffix(names, family):
    assert [finding.family for finding in findings(rows(names))] == [family]


def test_a_distinct_family_is_named_from_one_of_its_lengths_and_suffixes():
    names = ["xinchao" + name for name in generated(40, suffix=".org", lengths=(6, 6), alphabet="abcdefghij")]
    assert [finding.family for finding in findings(rows(names))] == ["prometei"]


def test_names_of_any_shape_are_described():
    draw, lines = random.Random(0), []
    for client in range(60):
        alphabet = draw.choice([string.digits, "ab", "x1-", "xq_", "äöüß", "жщфыв", string.ascii_letters])
        start, end = (draw.choice(["", "", "a", "7", "mail", "x-1"]) for _ in range(2))
        suffix = draw.choice([".com", ".bit", ".ddns.net", ".xn--p1ai", ".com.br"])
        names = generated(draw.randint(8, 40), client, end + suffix, (draw.randint(0, 12), 12), alphabet)
        lines += rows([start + name for name in names], f"10.1.0.{client}")
    found = findings(lines)
    assert len(found) > 20 and all(", ." in finding.generator for finding in found)
