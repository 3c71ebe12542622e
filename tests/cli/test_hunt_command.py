"""The input, options, output and exit statuses of `dga hunt`."""

import json
import os
import random
import signal
import sys
from pathlib import Path

import pytest
from hunt_logs import CLIENT, HEADER, generated, rows

from dga.cli import run

EXAMPLE = Path(__file__).parents[2] / "examples" / "dns.log"
BURST = ["".join(random.Random(seed).choices("bcdfghjkqvwxz", k=16)) + ".com" for seed in range(25)]
CLIENTS = {"10.0.8.5", "10.0.9.5", "2001:db8::5", "sandbox1.corp.example"}
OURS = "xjkqwzrtplmvbn.com"


def export(header, row):
    return "\n".join([header, *(row.format(name) for name in BURST)]) + "\n"


def infections(clients, step=1):
    """Return a log in which each client asks for the same names, `step` seconds apart."""
    return "ts,client,query,rcode\n" + "".join(
        f"{1_767_600_000 + index * step},{client},{name},NXDOMAIN\n"
        for index, name in enumerate(BURST)
        for client in clients
    )


@pytest.fixture
def dga_on(tmp_path, capsys):
    """Return a function that runs a command on a text, and returns its status, records and messages."""

    def call(command, text, *options, allow=None):
        (path := tmp_path / "input").write_bytes(text.encode(errors="surrogateescape"))
        if allow is not None:
            (tmp_path / "ours").write_bytes(allow if isinstance(allow, bytes) else allow.encode())
            options += "--allow", str(tmp_path / "ours")
        status = run([command, "--format", "jsonl", *options, str(path)])
        printed = capsys.readouterr()
        return status, list(map(json.loads, printed.out.splitlines())), printed.err

    return call


@pytest.fixture
def allowed_clients(dga_on):
    def call(allow):
        status, findings, messages = dga_on("hunt", infections(sorted(CLIENTS)), allow=allow)
        assert status == 0, messages
        return CLIENTS - {finding["client"] for finding in findings}, messages

    return call


def test_a_finite_pipe_gives_one_finding(cli):
    finding = json.loads(cli("hunt", "--format", "jsonl", input=EXAMPLE.read_bytes()).stdout)
    assert (finding["client"], finding["names"], len(finding["resolved"])) == ("10.0.0.23", 12, 1)
    assert finding["first_seen"].startswith("2026-01-05T09:04:00.")
    assert (len(finding["domains"]), finding["domains"][0]["first_seen"]) == (12, finding["first_seen"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_an_open_pipe_gives_the_finding_before_ctrl_c(start_cli):
    process = start_cli(
        "hunt", "--format", "jsonl", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    process.stdin.write(EXAMPLE.read_bytes())
    assert json.loads(process.stdout.readline())["client"] == "10.0.0.23"
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), process.stdout.read(), process.stderr.read()) == (130, b"", b"")


def test_the_table_and_exit_statuses(tmp_path, capsys):
    assert run(["hunt", str(EXAMPLE)]) == 0
    starts = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line[:3].strip()]
    assert " ".join(starts[:8]) == "CLIENT Outbreak generator: family: examples: 10.0.0.23 resolved: reason:"
    assert run(["hunt", "--fail-on-dga", str(EXAMPLE)]) == 1
    assert run(["hunt", str(tmp_path / "missing.log"), str(EXAMPLE)]) == 2
    printed = capsys.readouterr()
    assert "missing.log" in printed.err and printed.out.count("10.0.0.23") == 2
    (tmp_path / "empty.log").touch()
    assert run(["hunt", "--fail-on-dga", str(tmp_path / "empty.log")]) == 0
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("output_format", ["table", "jsonl"])
def test_control_and_invalid_bytes_in_a_client_are_escaped(tmp_path, capsys, output_format):
    path = tmp_path / "dns.log"
    path.write_bytes(infections(["pc\x1b[2J\udcff"]).encode(errors="surrogateescape"))
    assert run(["hunt", "--format", output_format, str(path)]) == 0
    printed = capsys.readouterr().out
    assert "\\xff" in printed and "\x1b" not in printed


def test_a_slow_infection_is_found_unless_a_window_is_given(dga_on):
    log = infections(["pc7"], step=3000)
    assert [finding["names"] for finding in dga_on("hunt", log)[1]] == [len(BURST)]
    assert dga_on("hunt", log, "--window", "15m") == (0, [], "")
    status, _, messages = dga_on("hunt", log, "--window", "soon")
    assert status == 2 and "must be a duration" in messages


def test_unrecognised_columns_can_be_named(cli):
    log = export("when,who,query,how", "5/1/2024 10:00,pc7,{},NXDOMAIN")
    assert "--client-field" in cli("hunt", input=log).stderr
    options = "--client-field=who", "--time-field=1", "--rcode-field=how", "--month-first", "--format=jsonl"
    done = cli("hunt", *options, input=log)
    finding = json.loads(done.stdout)
    assert (finding["client"], finding["first_seen"][:10], finding["nxdomain"]) == ("pc7", "2024-05-01", 25)
    assert done.stderr == ""


def test_the_query_type_column_can_be_named(dga_on):
    log = export("ts,client,query,rcode,what", "1767600000,mail,{},NXDOMAIN,MX")
    assert len(dga_on("hunt", log)[1]) == 1
    assert dga_on("hunt", log, "--qtype-field=what") == (0, [], "")
    assert "--qtype-field" in dga_on("hunt", log, "--qtype-field=absent")[2]


def test_the_answers_column_can_be_named(dga_on):
    log = (
        export("client,query,rcode,got", "pc7,{},NXDOMAIN,") + "pc7,qzxkvbwhjcdfgkqv.com,NOERROR,192.0.2.9\n"
    )
    (finding,) = dga_on("hunt", log, "--answers-field=got")[1]
    assert finding["domains"][-1]["addresses"] == ["192.0.2.9"]


def test_the_wrong_column_is_not_a_clean_log(dga_on):
    status, _, messages = dga_on("hunt", export("client,query", "10.0.0.7,{}"), "--field=client")
    assert status == 2
    assert "25 of 25 look-ups are of addresses" in messages
    assert "check --field and --input-format" in messages


ENTRIES = ["10.0.8.0/24", "2001:DB8::/64", "client:sandbox1"]
MIXED = [*ENTRIES[:2], OURS, ENTRIES[2]]
ALLOW_FILES = {
    "list": "\n".join(MIXED),
    "only clients": "\n".join(ENTRIES),
    "addresses": "10.0.8.5\n[2001:db8:0::5]\n Client: SANDBOX1.corp.example. \n",
    "BOM and CRLF": "\ufeff" + "\r\n\r\n".join(MIXED),
    "UTF-16": "\r\n".join(MIXED).encode("utf-16"),
    "comments": "# lab, scanners\n# 10.0.9.5\n"
    + "".join(f"{entry}\t# Jo's, since 9:00:00\n" for entry in MIXED),
    "comments with no space": "".join(f"{entry}#lab\n" for entry in MIXED),
    "quoted": "".join(f'"{entry}"\r\n' for entry in MIXED),
    "many clients": "".join(f"2001:db8:1::{number}\n" for number in range(2000)) + "\n".join(MIXED),
    **{f"titled {title}": "\r\n".join([title, *ENTRIES]) for title in ("domain", "IP address", "Network")},
    "one column": "\n".join(["domain", *MIXED]),
    "table": "domain,why\n" + "".join(f"{entry},ours\n" for entry in MIXED),
    "address in a note": f'domain,why\n{OURS},"seen on\n10.0.9.5\nin May"\n' + ",ours\n".join([*ENTRIES, ""]),
}


@pytest.mark.parametrize("case", ALLOW_FILES)
def test_one_allow_file_serves_hunt_and_score(dga_on, allowed_clients, case):
    allow = ALLOW_FILES[case]
    assert allowed_clients(allow) == (CLIENTS - {"10.0.9.5"}, "")
    status, rows, messages = dga_on("score", f"{OURS}\n{BURST[0]}\n{BURST[0]}.sandbox1\n", allow=allow)
    has_ours = isinstance(allow, bytes) or OURS in allow
    assert (status, messages) == (0, "")
    assert [row["reason"] == "allowed" for row in rows] == [has_ours, False, False]


def test_score_mentions_the_clients_on_a_terminal(dga_on, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "only dga hunt uses its clients: 10.0.8.5" in dga_on("score", OURS, allow="10.0.8.5")[2]


def test_a_name_that_starts_with_an_address_is_a_name(dga_on, allowed_clients):
    assert allowed_clients(f"10.0.8.5.{OURS}\n") == (set(), "")
    assert dga_on("score", f"10.0.8.5.{OURS}", allow=f"10.0.8.5.{OURS}\n")[1][0]["reason"] == "allowed"


@pytest.mark.parametrize("command", ["hunt", "score"])
@pytest.mark.parametrize(
    "entry",
    [
        *(
            "10.0.0.0/33",
            "10.0.0.0/",
            "10.0.0.0/x",
            "10.0.0.256",
            "10.0.8",
            "10.0.8.*",
            "10.0.0.1 - 10.0.0.9",
        ),
        *("2001:db8::/129", "2001:db8:::1", "client:", "client:*.lab", "client:10.0.0.256"),
    ],
)
def test_a_malformed_client_is_an_error(dga_on, command, entry):
    status, records, messages = dga_on(command, infections(["pc7"]), allow=f"{OURS}\n{entry}\n")
    assert (status, records, messages.count("\n")) == (2, [], 1)
    assert f"ours: cannot allow {entry!r}: it is not a valid address" in messages


@pytest.mark.parametrize(
    "option", ["--format=tsv", "--format=csv", "--format=jsonl", "--format=table", "--enrich"]
)
def test_an_address_in_saved_rows_allows_no_client(cli, allowed_clients, option):
    rows = cli("score", option, input=f"query,count\n{OURS},1\n10.0.8.5,1\n2001:db8::5,1\n").stdout
    allowed, messages = allowed_clients(rows + "10.0.9.5\n")
    assert allowed == {"10.0.9.5"}
    assert "allow no client: 10.0.8.5, 2001:db8::5" in messages or "records with no name: 2" in messages


def test_an_address_in_a_url_allows_no_client(allowed_clients):
    allowed, messages = allowed_clients("http://10.0.8.5/status\n")
    assert not allowed and "allow no client: http://10.0.8.5/status" in messages


@pytest.mark.parametrize("name", ["sandbox1", "sandbox1.corp.example"])
@pytest.mark.filterwarnings("ignore:.*every tenant of")
def test_a_host_name_with_no_mark_gets_advice(allowed_clients, name):
    allowed, messages = allowed_clients(name)
    assert not allowed and f"write client:{name}" in messages


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin")
def test_the_allow_file_may_be_a_pipe(cli):
    done = cli("hunt", "--fail-on-dga", "--allow", "/dev/stdin", EXAMPLE, input=f"{OURS}\n10.0.0.23\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_findings_leaves_out_one_whose_names_are_all_allowed(cli, tmp_path):
    names, state, allowed = generated(20), tmp_path / "hunt.db", tmp_path / "allowed.txt"
    cli("hunt", "--state", state, input=HEADER + "".join(rows(names)))
    for count, listed in (19, True), (20, False):
        allowed.write_text("\n".join(names[:count]))
        assert (CLIENT in cli("findings", "--state", state, "--allow", allowed).stdout) == listed


def test_a_new_report_is_not_for_all_users(cli, tmp_path):
    cli("hunt", "--report", tmp_path / "report.html", input=HEADER + "".join(rows(generated(20))))
    assert (tmp_path / "report.html").stat().st_mode & 0o707 == 0o600
