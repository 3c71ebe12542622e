"""`dga hunt --follow`: rotation, restarts, downtime and signals."""

import gzip
import json
import os
import signal

import pytest
from followers import Follower, wait_for
from hunt_logs import CLIENT, HEADER, OTHER, START, generated, hexadecimal, rows

from dga.errors import DgaWarning
from dga.hunt import Hunter, service
from dga.hunt.state import State
from dga.readers import Reader

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

NAMES = generated(60)


@pytest.fixture
def follower(tmp_path, start_cli):
    (tmp_path / "dns.log").write_text(HEADER)
    return Follower(tmp_path / "dns.log", start_cli)


def append(path, lines):
    with path.open("a") as file:
        file.writelines(lines)


def rename(path, rotated):
    path.rename(rotated)
    path.write_text(HEADER)


def copy_and_truncate(path, rotated):
    rotated.write_bytes(path.read_bytes())
    path.write_text(HEADER)


def compress(path, rotated):
    rotated.with_name(f"{rotated.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    path.write_text(HEADER)


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, compress])
def test_each_lookup_counts_once_over_two_rotations(follower, rotate, is_running):
    path = follower.log
    append(path, rows(NAMES[:2]))
    follower.start(lookups=2)
    if not is_running:
        follower.stop()
    for number in 1, 2:
        append(path, rows(NAMES[2 * number : 2 * number + 2], start=10 * number))
        rotate(path, path.with_name(f"dns.log-2026010{number}"))
    append(path, rows(NAMES[6:9], start=30))
    if not is_running:
        follower.start()
    wait_for(lambda: [each.names for each in follower.stored()] == [9])
    follower.stop()
    assert ([each.lookups for each in follower.stored()], len(follower.alerts())) == ([9], 1)


def test_a_restart_after_a_kill_within_a_line_repeats_no_alert(follower):
    filler = rows(["wikipedia.org"] * 5000)  # more than is read again for its context
    *whole, last = rows(NAMES[:11])
    append(follower.log, [*filler, *whole, last[:40]])
    follower.start(lookups=5010)
    follower.process.kill()
    append(follower.log, [last[40:], *rows(hexadecimal(9), OTHER)])
    follower.start(lookups=10)
    follower.stop()
    assert [each["client"] for each in follower.alerts()] == [CLIENT, OTHER]
    assert {each.client: each.lookups for each in follower.stored()} == {CLIENT: 11, OTHER: 9}


def test_a_log_that_is_gone_is_reported(follower):
    append(follower.log, rows(NAMES[:30]))
    follower.start(lookups=30)
    follower.stop()
    follower.log.write_text(HEADER + "".join(rows(hexadecimal(9), OTHER)))
    follower.start(lookups=9)
    assert "is gone" in follower.stop()


def test_sighup_reloads_and_a_bad_file_leaves_the_old_one_running(follower, tmp_path):
    (allow := tmp_path / "allow.txt").write_text("example.com\n")
    follower.start("--allow", allow)
    allow.write_text(f"{CLIENT}\n")
    follower.process.send_signal(signal.SIGHUP)
    assert b"reloaded" in follower.process.stderr.readline()
    allow.unlink()
    follower.process.send_signal(signal.SIGHUP)
    assert b"reload failed" in follower.process.stderr.readline()
    append(follower.log, rows(NAMES[:20]) + rows(hexadecimal(9), OTHER))
    wait_for(lambda: follower.metric("lookups_total") == 29)
    assert follower.metric("last_reload_failed") == 1
    assert follower.metric("last_record_timestamp_seconds") == START + 8
    assert [each["client"] for each in follower.alerts()] == [OTHER]


def test_sigterm_ends_a_pipe_as_ctrl_c_does(start_cli):
    process = start_cli("hunt", "--format", "jsonl")
    process.stdin.write((HEADER + "".join(rows(NAMES[:10]))).encode())
    assert json.loads(process.stdout.readline())["names"] == 10
    process.terminate()
    assert process.wait() == 130


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--follow", "missing.log"], "missing.log"),
        (["--follow", "dns.log", "other.log"], "one log"),
        (["--follow", "dns.log", "--format", "rpz"], "use dga findings"),
        (["--follow", "dns.log", "--state", "dns.log"], "dns.log"),
        (["--follow", "dns.log.gz"], "cannot be followed"),
        (["--keep", "2d", "dns.log"], "--keep is for --state"),
    ],
)
def test_a_mistake_is_named(cli, tmp_path, options, cause):
    (tmp_path / "dns.log").write_text(HEADER)
    (tmp_path / "dns.log.gz").write_bytes(gzip.compress(HEADER.encode()))
    done = cli("hunt", *options, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_log_that_starts_empty_is_read_after_rotation_in_downtime(follower):
    follower.log.write_text("")
    follower.start()
    follower.stop()
    follower.log.with_name("dns.log.1").write_text(HEADER + "".join(rows(NAMES[:9])))
    follower.start(lookups=9)
    assert (follower.stop(), [each.lookups for each in follower.stored()]) == ("", [9])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*rows(NAMES[:30]), "cut\tshort\n"], "damaged records left out: 1 so far"),
        (rows(["10.1.1.1"] * 30), "addresses or invalid names"),
    ],
)
def test_what_is_not_judged_is_reported_before_the_log_ends(follower, lines, message):
    append(follower.log, lines)
    follower.start(lookups=30)
    assert follower.stop().count(message) == 1


def test_files_with_the_same_long_header_are_told_apart(follower):
    header = "#comment" + "x" * 3000 + "\n" + HEADER
    follower.log.write_text(header + "".join(rows(NAMES[:4])))
    follower.start(lookups=4)
    follower.stop()
    append(follower.log, rows(NAMES[4:6], start=10))
    follower.log.rename(follower.log.with_name("dns.log.1"))
    follower.log.write_text(header + "".join(rows(NAMES[6:9], start=20)))
    follower.start(lookups=5)
    assert (follower.stop(), [each.lookups for each in follower.stored()]) == ("", [9])


def test_a_log_with_no_lookups_is_reported(follower, monkeypatch):
    monkeypatch.setattr(service, "MAX_QUIET_SECONDS", 0)
    with State(None) as state, pytest.warns(DgaWarning, match="no look-ups so far"):
        running = service.Service(follower.log, state, lambda file: Reader(file, details=True))
        running.should_return = True
        running.run(Hunter(state=state), print, lambda: None)
