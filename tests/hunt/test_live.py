"""When the findings of a live stream are reported, and reported again."""

import io
import os
import threading
import time

import pytest
from hunt_logs import CLIENT, DAY, HEADER, HOUR, ORDINARY, OTHER, calls, generated, hexadecimal, rows

from dga.errors import DgaWarning
from dga.hunt import Hunter, live, store

PATIENCE = (
    30  # seconds after which a stream ends, so that a missing finding fails a test and does not hang it
)


class Stream:
    """A hunter that follows a pipe."""

    def __init__(self, source, sink):
        self.hunter, self.sink = Hunter(), sink
        self.findings = self.hunter.follow(source)
        sink.write(HEADER.encode())

    def write(self, lines):
        self.sink.write("".join(lines).encode())

    def finding_after(self, lines):
        self.write(lines)
        return next(self.findings)


@pytest.fixture
def stream(monkeypatch):
    monkeypatch.setattr(live, "CHECK_INTERVAL", 0.02)
    reading, writing = os.pipe()
    with io.FileIO(reading) as source, io.FileIO(writing, "w") as sink:
        timer = threading.Timer(PATIENCE, sink.close)
        timer.start()
        yield Stream(source, sink)
        timer.cancel()


@pytest.fixture
def wait(monkeypatch):
    """Return a function that moves this machine's clock on."""

    def advance(seconds):
        before = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: before() + seconds)

    return advance


def test_a_finding_is_reported_early_and_repeated_only_if_it_grew(stream):
    names = generated(33)
    assert stream.finding_after(rows(names[:20])).names == 20
    assert stream.finding_after(rows(names[20:25], start=20) + rows(names[:10], OTHER)).client == OTHER
    assert stream.finding_after(calls(names[25], start=26, count=1)).resolved == (names[25],)
    stream.write(rows(names[26:], start=27))
    stream.sink.close()
    assert list(stream.findings) == []
    assert [finding.names for finding in stream.hunter.remaining()] == [33]
    assert stream.hunter.remaining() == []


def test_a_finding_is_repeated_when_its_names_grow_tenfold(stream):
    assert stream.finding_after(rows(generated(10))).names == 10
    assert stream.finding_after(rows(generated(100, seed=1), start=10)).names >= 100


def test_a_future_dated_record_does_not_silence_a_stream(stream):
    future = rows([ORDINARY[0], *generated(1, seed=1)], start=3650 * DAY)
    assert stream.finding_after(future + rows(generated(20))).client == CLIENT
    assert stream.finding_after(rows(hexadecimal(20), OTHER, start=60)).client == OTHER


def test_a_client_that_is_infected_again_is_reported_again(stream, wait):
    stream.finding_after(rows(generated(30)) + rows(generated(30), OTHER))
    next(stream.findings)
    wait(2 * DAY)
    again = stream.finding_after(rows(hexadecimal(20), OTHER, start=2 * DAY))
    assert (again.client, again.names) == (OTHER, 50)
    stream.sink.close()
    assert list(stream.findings) == []


def test_a_new_server_is_reported_after_an_hour_whatever_the_logs_times():
    before = live.Report(names=50, resolved_count=3, last_seen=None, clock=0)
    assert not live.should_report_again(before._replace(resolved_count=4, clock=60), before)
    assert live.should_report_again(before._replace(resolved_count=4, clock=HOUR), before)


def test_old_look_ups_are_forgotten_with_a_warning(stream, wait, monkeypatch):
    monkeypatch.setattr(store, "MAX_ROWS", 10)
    assert stream.finding_after(rows(generated(20))).client == CLIENT
    wait((live.MEMORY_DAYS + 2) * DAY)
    with pytest.warns(DgaWarning, match="over 7 days ago no longer count"):
        stream.finding_after(rows(hexadecimal(20), OTHER))
    assert [finding.client for finding in stream.hunter.findings()] == [OTHER]


def test_a_stored_log_in_a_pipe_is_not_live():
    assert not live.is_live(lookups=10**6, log_seconds=9999, seconds=2)
    assert live.is_live(lookups=100, log_seconds=9999, seconds=2)
    assert live.is_live(lookups=10**6, log_seconds=2, seconds=2)
