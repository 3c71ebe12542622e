"""Findings depend on the records alone: not on their order, on how they arrive, or on where they are kept."""

import errno
import io
import random
import tempfile

import pytest
from hunt_logs import (
    CLIENT,
    DAY,
    HOUR,
    ORDINARY,
    OTHER,
    RESOLVER,
    calls,
    findings,
    generated,
    hexadecimal,
    log,
    rows,
    visits,
    word_pairs,
)
from test_readers import Drip

from dga import Detector
from dga.errors import DgaError, DgaWarning
from dga.hunt import Hunter, hunt, store


def busy_day(seed):
    """Return a log with each kind of finding and of suppression. With an odd seed, NXDOMAIN is rewritten."""
    draw = random.Random(seed)
    *failures, server = generated(21, seed)
    lines = rows(failures * 2) + calls(server, start=41, count=150) + calls(server, OTHER, start=HOUR)
    lines += [line.replace(f"{CLIENT}\t{RESOLVER}", f"{RESOLVER}\t192.0.2.1") for line in lines[:100]]
    lines += rows(hexadecimal(20, seed), "10.0.0.7", step=HOUR) + rows(word_pairs(40, seed), "10.0.0.8")
    lines += rows(generated(30, seed + 100, ".net"), "10.0.0.9", rcode="-", start=DAY)
    lines += rows(failures, "10.0.0.25", qtype="MX") + rows(failures, "10.0.0.25", start=5 * HOUR)
    for suffix, start in ("", 0), (".network", 0), (".network", 5 * HOUR):
        lines += rows(generated(20, seed, suffix), "10.0.0.10", start=start)
    for client in CLIENT, *(f"10.1.0.{number}" for number in range(30)):
        lines += visits(draw.sample(ORDINARY, 15), client, start=draw.random() * HOUR, step=900)
        lines += rows(draw.sample(ORDINARY, 3), client, start=draw.random() * HOUR, step=4000)
    if seed % 2:
        return [line.replace("A\tNXDOMAIN\t-", "A\tNOERROR\t203.0.113.80") for line in lines]
    return lines


@pytest.fixture(scope="module", params=range(4))
def day(request):
    """A log's records in a random order, and its findings."""
    lines = busy_day(request.param)
    expected = findings(lines)
    assert {finding.client for finding in expected} == {CLIENT, OTHER, "10.0.0.7", "10.0.0.8", "10.0.0.9"}
    return random.Random(request.param).sample(lines, len(lines)), expected


def test_order_does_not_matter(day):
    lines, expected = day
    assert findings(lines) == findings(sorted(lines, reverse=True)) == expected


def test_files_do_not_matter(day):
    lines, expected = day
    assert findings(*(lines[part::20] for part in range(20))) == expected


@pytest.mark.parametrize("size", [700, 20_000])
def test_batch_size_does_not_matter(day, size):
    lines, expected = day
    data = log(lines).read()
    assert hunt(Drip(data[at : at + size] for at in range(0, len(data), size))) == expected


def test_spilling_and_earlier_searches_do_not_matter(day, monkeypatch):
    monkeypatch.setattr(store, "MAX_ROWS", 200)
    monkeypatch.setattr(store, "MAX_PARTS", 2)
    (lines, expected), hunter = day, Hunter()
    for part in range(20):
        hunter.read(log(lines[part::20]))
        assert hunter._store.size <= 200
        if part % 8 == 0:
            hunter.findings()
    assert hunter._store.spills and hunter.findings() == expected


def test_judging_on_threads_does_not_matter(day, monkeypatch):
    monkeypatch.setattr("dga.hunt.infections.MIN_ROWS_FOR_THREADS", 0)
    lines, expected = day
    assert hunt(log(lines), detector=Detector(threads=3)) == expected


def test_a_search_writes_nothing_to_disk(monkeypatch):
    """Or else each check of a live stream would leave more pieces for the next one to read."""
    monkeypatch.setattr(store, "MAX_ROWS", 100)
    hunter = Hunter()
    hunter.read(log(rows(generated(200))))
    hunter.read(log(rows(generated(20, seed=1), OTHER)))
    monkeypatch.delattr(store.SpillFile, "write")
    assert [finding.names for finding in hunter.findings()] == [200, 20]


@pytest.fixture(params=[100, 10**6], ids=["spilled", "in memory"])
def small_client_limit(request, monkeypatch):
    monkeypatch.setattr(store, "MAX_ROWS", request.param)
    monkeypatch.setattr(store, "MAX_CLIENT_ROWS", 200)


def test_a_flood_is_cut_with_one_warning_and_keeps_its_server(small_client_limit):
    *flood, server = generated(2001)
    lines = rows(flood) + calls(server, start=2001) + rows(hexadecimal(20), OTHER, step=HOUR)
    with pytest.warns(DgaWarning, match=f"{CLIENT} has too many .* at most 200 are judged") as warned:
        flooded, other = findings(*(lines[part::10] for part in range(10)))
    assert len(warned) == 1
    assert (flooded.names, flooded.resolved, other.names) == (200, (server,), 20)


def test_browsing_past_the_limit_displaces_no_failure(small_client_limit):
    with pytest.warns(DgaWarning, match="too many little-known names"):
        (finding,) = findings(
            rows(generated(20), step=HOUR), visits(ORDINARY), rows(ORDINARY[:300], rcode="-")
        )
    assert finding.nxdomain == 20


def test_the_limit_does_not_part_a_query_from_its_answer(small_client_limit):
    names = generated(1000)
    with pytest.warns(DgaWarning, match="too many little-known names"):
        assert findings(rows(names, rcode="-") + visits(names)) == []


@pytest.mark.filterwarnings("error")
def test_what_a_resolver_forwards_does_not_count_to_its_limit(small_client_limit):
    asked = [visits(ORDINARY[part::5], f"10.1.0.{part}", step=0) for part in range(5)]
    assert findings(rows(ORDINARY, RESOLVER, "NOERROR", step=0, server="192.0.2.1"), *asked) == []


def test_a_full_temporary_folder_gives_a_clear_error_and_loses_nothing(monkeypatch, tmp_path):
    class NearlyFull(io.BytesIO):
        def write(self, data):
            if self.tell() > 30_000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[:1000])

    monkeypatch.setattr(store, "MAX_ROWS", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: NearlyFull())
    hunter = Hunter()
    hunter.read(log(rows(generated(101))))
    with pytest.raises(DgaError, match=r"\(No space left on device\): set TMPDIR") as raised:
        hunter.read(log(line for number in range(9) for line in rows(generated(30), f"10.1.0.{number}")))
    assert str(tmp_path) in str(raised.value)
    assert [finding.lookups for finding in hunter.findings()] == [101] + [30] * 9


def test_no_usable_temporary_folder_gives_a_clear_error(monkeypatch):
    def none_usable():
        raise FileNotFoundError(errno.ENOENT, "No usable temporary directory found")

    monkeypatch.setattr(store, "MAX_ROWS", 10)
    monkeypatch.setattr(tempfile, "gettempdir", none_usable)
    with pytest.raises(DgaError, match=r"No usable temporary directory.*set TMPDIR"):
        findings(rows(generated(20)))
