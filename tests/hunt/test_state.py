"""Evidence and findings that last from run to run."""

import json
import shutil
import sqlite3
import stat
import time
from contextlib import closing
from pathlib import Path

import pytest
from hunt_logs import CLIENT, DAY, HEADER, HOUR, OTHER, calls, generated, hexadecimal, log, rows

import dga
from dga.hunt import Hunter
from dga.hunt.state import State
from dga.readers import Reader

pytestmark = pytest.mark.filterwarnings("ignore::dga.errors.DgaWarning")

NAMES = generated(200)
FORMAT_1 = Path(__file__).parents[1] / "samples" / "state-format-1.db"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "hunt.db"


def run(path, lines, keep=None, **settings):
    """Return what one run reports."""
    with State(path, keep) as state:
        hunter = Hunter(state=state, **settings)
        hunter.read(log(lines))
        reported = hunter.remaining()
        state.save()
    return reported


def statuses(findings):
    return [each.status for each in findings]


def listed(path, include_marked=False):
    with State(path) as state:
        return state.findings(include_marked)


def mark(path, finding, status):
    with State(path) as state:
        state.mark({finding.id: status})


def test_hourly_files_add_up_to_the_finding_of_one_file(path):
    hours = [rows(NAMES[2 * hour : 2 * hour + 2], start=hour * HOUR) for hour in range(4)]
    reported = [run(path, lines) for lines in hours]
    assert reported[0] == []
    assert [each.status for found in reported for each in found] == ["new"]
    [whole] = dga.hunt.hunt(log([line for lines in hours for line in lines]))
    [stored] = listed(path)
    assert (stored.domains, stored.evidence) == (whole.domains, whole.evidence)


def test_a_file_that_is_read_again_changes_nothing(path):
    assert statuses(run(path, rows(NAMES[:20]))) == ["new"]
    before = listed(path)
    assert run(path, rows(NAMES[:20])) == []
    assert listed(path) == before


@pytest.mark.parametrize("cuts", [[26, 60], [1, 2, 58, 60, 60]])
def test_a_log_that_grows_between_runs_counts_each_lookup_once(path, cuts):
    lines = rows(NAMES[:20]) + rows(NAMES[:20], start=HOUR) * 2  # as when A and AAAA come in one second
    for cut in cuts:
        run(path, sorted(lines)[:cut])
    run(path, lines[::-1])
    assert [(each.names, each.lookups) for each in listed(path)] == [(20, 60)]


def test_a_state_that_stays_open_counts_a_second_hunters_lookups_once(path):
    with State(path) as state:
        for _ in range(2):
            hunter = Hunter(state=state)
            hunter.read(log(rows(NAMES[:20])))
            assert [each.lookups for each in hunter.findings()] == [20]
            state.save()


def test_a_log_with_no_times_counts_once_however_it_is_cut(path):
    lines = [f"{CLIENT},{name},NXDOMAIN\n" for name in NAMES[:20]]
    for start in 0, 7:
        with State(path) as state:
            hunter = Hunter(state=state)
            hunter.read(log(lines[start:], header="client,query,rcode\n"))
            assert [each.lookups for each in hunter.findings()] == [20]
            state.save()


def test_a_followed_log_adds_nothing_that_a_run_has_read(path):
    run(path, rows(NAMES[:20]))
    with State(path) as state:
        hunter, reader = Hunter(state=state), Reader(log(rows(NAMES[:21])), details=True)
        hunter.read_in_step(reader, reader)
        assert [each.lookups for each in hunter.findings()] == [21]


def test_the_state_remembers_how_long_to_keep_evidence(path):
    run(path, rows(NAMES[:3]), keep="30d")
    run(path, rows(hexadecimal(1), OTHER, start=20 * DAY))
    assert [each.names for each in run(path, rows(NAMES[3:7], start=21 * DAY))] == [7]


def test_only_what_has_grown_worse_is_reported_again_and_under_its_id(path):
    [first] = run(path, rows(NAMES[:20]))
    assert run(path, rows(NAMES[20:30], start=DAY)) == []
    [grown] = run(path, rows(NAMES[30:50], start=2 * DAY))
    [with_server] = run(path, rows(NAMES[50:55], start=3 * DAY) + calls(NAMES[55], start=3 * DAY + 6))
    assert [(each.id, each.status) for each in (grown, with_server)] == [(first.id, "worse")] * 2
    assert with_server.resolved == (NAMES[55],)


def test_a_second_generator_is_worse(path):
    run(path, rows(NAMES[:40]))
    assert statuses(run(path, rows(hexadecimal(15), start=DAY))) == ["worse"]


def test_a_false_finding_stays_quiet_however_it_grows(path):
    [first] = run(path, rows(NAMES[:20]))
    mark(path, first, "false")
    assert run(path, rows(NAMES[20:], start=DAY)) == []
    assert (listed(path), statuses(listed(path, include_marked=True))) == ([], ["false"])


def test_a_false_mark_hides_neither_another_generator_nor_another_client(path):
    [first] = run(path, rows(NAMES[:20]))
    mark(path, first, "false")
    found = run(path, rows(hexadecimal(15), start=DAY) + rows(NAMES[20:40], OTHER, start=DAY))
    assert {(each.client, each.status) for each in found} == {(CLIENT, "new"), (OTHER, "new")}
    assert first.id not in {each.id for each in found}


def test_a_closed_finding_is_reported_only_if_the_client_goes_on(path):
    [first] = run(path, rows(NAMES[:20]))
    mark(path, first, "closed")
    assert run(path, rows(["wikipedia.org"], start=DAY)) == []
    [again] = run(path, rows(NAMES[20:26], start=2 * DAY))
    assert (again.id, again.status, statuses(listed(path))) == (first.id, "worse", ["open"])


def test_a_name_that_is_allowed_later_no_longer_counts(path):
    run(path, rows(NAMES[:3]))
    assert run(path, rows(NAMES[3:5], start=9), detector=dga.Detector(allow=NAMES[:3])) == []
    assert len(run(path, [])) == 1


def test_old_evidence_expires_and_the_file_stops_growing(path):
    sizes = []
    for day in range(12):
        lines = [
            rows([name], f"10.1.{n // 250}.{n % 250}", start=day * DAY)[0]
            for n, name in enumerate(generated(2000, day))
        ]
        run(path, lines, keep="2d")
        sizes.append(path.stat().st_size)
    assert sizes[-1] < 1.1 * sizes[3]


def test_a_finding_expires_long_after_its_evidence(path, monkeypatch):
    run(path, rows(NAMES[:20]))
    now = time.time()
    for days, expected in (30, 1), (91, 0):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * DAY)
        assert run(path, []) == []
        assert len(listed(path)) == expected


def test_what_was_not_saved_is_reported_by_the_next_run(path):
    with State(path) as state:
        hunter = Hunter(state=state)
        hunter.read(log(rows(NAMES[:20])))
        assert hunter.remaining()
    assert statuses(run(path, rows(NAMES[:20]))) == ["new"]


def test_a_kill_at_any_time_loses_and_doubles_nothing(path, tmp_path, cli, start_cli):
    filler = [
        line for n in range(1500) for line in rows(generated(2, n, ".org"), f"10.1.{n // 250}.{n % 250}")
    ]
    (big := tmp_path / "dns.log").write_text(HEADER + "".join(rows(NAMES[:20]) + filler))
    started = time.monotonic()
    cli("hunt", "--state", tmp_path / "whole.db", big)
    seconds = time.monotonic() - started
    for share in 0.7, 0.8, 0.9, 0.95:
        process = start_cli("hunt", "--state", path, big)
        time.sleep(share * seconds)
        process.kill()
        process.wait()
    assert cli("hunt", "--state", path, big).returncode == 0
    assert listed(path) == listed(tmp_path / "whole.db") != []


def test_a_new_state_is_private(path):
    run(path, [])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 2", "from a later version"),
        ("PRAGMA application_id = 0", "not a hunt's state"),
        ("UPDATE observations SET data = x'00'", "damaged"),
        ("UPDATE findings SET reported = '{}'", "damaged"),
    ],
)
def test_a_state_that_cannot_be_used_is_refused(path, change, cause):
    run(path, rows(NAMES[:20]))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(change)
    with pytest.raises(dga.InputError, match=cause):
        run(path, [])


def test_another_file_is_left_as_it_is(path, cli):
    path.write_text(text := HEADER + "".join(rows(NAMES)))
    done = cli("hunt", "--state", path)
    assert (done.returncode, path.read_text()) == (2, text)
    assert "not a hunt's state" in done.stderr


def test_the_findings_command_lists_and_marks(path, cli):
    one, other = run(path, rows(NAMES[:20]) + rows(hexadecimal(9), OTHER))

    def listing(*options):
        lines = cli("findings", "--state", path, "--format", "jsonl", *options).stdout.splitlines()
        return {each["id"]: each["status"] for each in map(json.loads, lines)}

    assert one.id in cli("findings", "--state", path).stdout
    refused = cli("findings", "--state", path, "--close", one.id, "--false", "feed")
    assert (refused.returncode, "no finding feed" in refused.stderr) == (2, True)
    assert listing() == {one.id: "open", other.id: "open"}
    assert cli("findings", "--state", path, "--close", one.id.upper(), "--false", other.id).returncode == 0
    assert (listing(), listing("--all")) == ({}, {one.id: "closed", other.id: "false"})
    assert listing("--reopen", other.id) == {other.id: "open"}


def test_a_block_list_keeps_earlier_runs_names_and_closed_findings_but_no_false_ones(path, cli):
    closed, false = run(path, rows(NAMES[:20]) + rows(hexadecimal(9), OTHER))
    if closed.client != CLIENT:
        closed, false = false, closed
    mark(path, closed, "closed")
    mark(path, false, "false")
    for command in "findings", "hunt":
        lines = cli(command, "--state", path, "--format", "hosts").stdout.splitlines()
        assert {line.split()[1] for line in lines[1:]} == set(NAMES[:20])


def test_listing_a_missing_state_makes_none(path, cli):
    assert (cli("findings", "--state", path).returncode, path.exists()) == (2, False)


def test_format_1_opens_whole(path, monkeypatch):
    """The file has 20 names of CLIENT, marked false, and the first 3 of OTHER's."""
    shutil.copy(FORMAT_1, path)
    with closing(sqlite3.connect(path)) as connection:
        [(written,)] = connection.execute("SELECT max(added) FROM observations")
    monkeypatch.setattr(time, "time", lambda: written)
    [false] = listed(path, include_marked=True)
    assert (false.status, [each.domain for each in false.domains]) == ("false", NAMES[:20])
    [found] = run(path, rows(hexadecimal(7), OTHER, start=9) + rows(NAMES[20:50], start=30))
    assert (found.client, found.names, found.lookups) == (OTHER, 7, 10)
    assert run(path, rows(hexadecimal(3), OTHER)) == [] and listed(path)[0].lookups == 10


@pytest.mark.parametrize("status", ["open", "closed"])
def test_a_finding_keeps_its_names_and_server_when_their_evidence_expires(path, status):
    [first] = run(path, rows(NAMES[:20]) + calls(NAMES[20], start=21))
    run(path, rows(NAMES[30:40], start=3 * DAY))
    mark(path, first, status)
    [before] = listed(path, include_marked=True)
    assert run(path, rows(NAMES[50:51], OTHER, start=9 * DAY)) == run(path, []) == run(path, []) == []
    [after] = listed(path, include_marked=True)
    for key in "domains", "resolved", "names", "flagged", "nxdomain", "lookups", "first_seen", "status":
        assert getattr(after, key) == getattr(before, key)


TUNNEL = rows(generated(300, 1, ".t.qzx-relay.net", (50, 50)), rcode="NOERROR", qtype="TXT")


@pytest.mark.parametrize("false", [rows(NAMES[:40]), TUNNEL], ids=["generator", "tunnel"])
def test_what_is_false_stays_out_of_the_clients_next_finding(path, false):
    [first] = run(path, false)
    mark(path, first, "false")
    [found] = run(path, rows(hexadecimal(15), start=DAY))
    assert (found.status, found.kind, found.names) == ("new", "dga", 15)
    assert run(path, []) == []
    assert [[each.domain for each in finding.domains] for finding in listed(path)] == [hexadecimal(15)]
    mark(path, found, "false")
    assert run(path, []) == run(path, rows(hexadecimal(15, 1), start=2 * DAY)) == []


def test_a_false_tunnel_does_not_hide_a_call_to_another_clients_server(path):
    [first] = run(path, TUNNEL)
    mark(path, first, "false")
    lines = rows(NAMES[:20], OTHER, start=DAY) + calls(NAMES[20], OTHER, start=DAY + 21)
    found = run(path, lines + calls(NAMES[20], start=DAY + 99))
    assert {each.client: each.resolved for each in found} == dict.fromkeys([CLIENT, OTHER], (NAMES[20],))


def test_a_log_that_is_too_old_to_keep_is_judged_with_a_warning(path, cli, tmp_path):
    run(path, rows(NAMES[:1], OTHER, start=30 * DAY))
    (old := tmp_path / "dns.log").write_text(HEADER + "".join(rows(NAMES[:20])))
    done = cli("hunt", "--state", path, "--fail-on-dga", old)
    assert (done.returncode, done.stderr.count("too old"), "--keep" in done.stderr) == (1, 1, True)
    done = cli("hunt", "--state", path, "--fail-on-dga", "--keep", "40d", old)
    assert (done.returncode, done.stderr) == (0, "")
