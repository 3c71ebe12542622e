"""`dga score FOLDER` and `dga hunt FOLDER`."""

import gzip
import json
import os
from pathlib import Path

import pytest

from dga._util.folders import files_under
from dga.cli import run
from dga.errors import DgaWarning, InputError
from dga.hunt import hunt

LOG = (Path(__file__).parents[2] / "examples" / "dns.log").read_bytes()
NAMES = [f"{letter}xjkqwzrtplmvbn{letter}.com" for letter in "bcdfghjklmnpqrstvwxz"]


def rows(header, row):
    return (header + "".join(row.replace("@", name) + "\n" for name in NAMES)).encode()


OTHER_FILES = {
    "conn.log": b"#separator \\x09\n#fields\tts\tid.orig_h\tid.resp_h\n1714557600\t10.0.0.9\t192.0.2.1\n",
    "http.log": rows("#fields\tts\tid.orig_h\thost\n", "1714557600\t10.0.0.9\t@"),
    "ssl.json": rows("", '{"ts":1714557600,"id.orig_h":"10.0.0.9","server_name":"@"}'),
    "weird.json": b'{"ts":1714557600,"name":"bad_TCP_checksum"}\n',
    "access.json": rows("", '{"client_ip":"10.0.0.9","host":"@","response_code":404}'),
    "indicators.csv": rows("date,domain\n", "2024-05-01,@"),
    "notes.txt": rows("", "@"),
    "blocklist": rows("", "0.0.0.0 @"),
    "sql.csv": b"client,query\n10.0.0.9,SELECT a.b FROM a\n",
    "dpkg.log": b"2024-05-01 10:00:00 status installed libc-bin:amd64 2.36-9\n" * 50,
    "wtmp": bytes(range(256)) * 8,
    "README": b"Logs are kept here\n",
    "empty.log": b"",
}


@pytest.fixture
def folder(tmp_path):
    def fill(files):
        for name, data in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(data)
        return str(tmp_path)

    return fill


def hunted(capsys, *arguments):
    status = run(["hunt", "--format=jsonl", *arguments])
    printed = capsys.readouterr()
    return status, [json.loads(line)["client"] for line in printed.out.splitlines()], printed.err


def test_files_are_read_in_natural_order_without_metadata(folder, capsys):
    names = ["2/b", "10/a", "dns.2", "dns.10", "_SUCCESS", "_temporary/a", ".hidden", ".git/a"]
    assert run(["score", folder({name: b"n%d.example\n" % index for index, name in enumerate(names)})]) == 0
    printed = capsys.readouterr()
    assert ([line[:2] for line in printed.out.splitlines()], printed.err) == (["n0", "n1", "n2", "n3"], "")


def test_other_files_give_no_look_ups_and_one_summary(folder, capsys):
    rotated = {
        f"2024-05-{day:02}/conn.{day}.log.gz": gzip.compress(OTHER_FILES["conn.log"]) for day in range(30)
    }
    path = folder({**OTHER_FILES, **rotated, "2024-05-01/dns.1.log.gz": gzip.compress(LOG)})
    status, clients, messages = hunted(capsys, path)
    assert (status, clients, messages.count("\n")) == (0, ["10.0.0.23"], 1)
    assert all(name in messages for name in OTHER_FILES.keys() - {"conn.log"})
    assert "conn.0.log.gz (+30 like it)" in messages
    with pytest.warns(DgaWarning, match="left out files with no DNS look-ups"):
        assert [finding.client for finding in hunt(Path(path))] == ["10.0.0.23"]


def test_score_takes_lists_too(folder, capsys):
    path = folder({name: OTHER_FILES[name] for name in ("notes.txt", "README", "weird.json", "conn.log")})
    assert run(["score", path]) == 0
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == len(NAMES) and "README, conn.log, weird.json" in printed.err


@pytest.mark.filterwarnings("ignore::dga.errors.DgaWarning")
@pytest.mark.parametrize(
    ("data", "options", "client"),
    [
        (rows("client,query\n", "pc7,@"), [], "pc7"),
        (rows("query,rcode\n", "@,NXDOMAIN"), [], None),
        (rows("who,query\n", "pc7,@"), ["--client-field=who"], "pc7"),
        (rows("", "@"), ["--input-format=list"], None),
    ],
)
def test_the_tables_and_lists_that_a_hunt_takes(folder, capsys, data, options, client):
    assert hunted(capsys, *options, folder({"export": data}))[:2] == (0, [client])


@pytest.mark.parametrize(
    ("files", "message"), [({"_SUCCESS": b""}, "no files there"), (OTHER_FILES, "has only")]
)
def test_a_folder_with_no_log_is_an_error(folder, capsys, files, message):
    status, clients, messages = hunted(capsys, folder(files))
    assert (status, clients, messages.count("\n")) == (2, [], 1) and message in messages
    with pytest.raises(InputError, match=message):
        hunt(folder(files))


@pytest.mark.parametrize("size", [12, -20])
def test_a_truncated_archive_is_an_error_after_the_other_findings(folder, capsys, size):
    status, clients, messages = hunted(capsys, folder({"a.gz": gzip.compress(LOG)[:size], "b.log": LOG}))
    assert (status, clients) == (2, ["10.0.0.23"]) and "a.gz: the gzip data is truncated" in messages


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs permissions")
def test_what_cannot_be_opened_is_an_error(folder, capsys, tmp_path):
    path = folder({"dns.log": LOG, "locked.log": LOG, "private/dns.log": LOG})
    for name in "locked.log", "private":
        (tmp_path / name).chmod(0)
    status, clients, messages = hunted(capsys, path)
    (tmp_path / "private").chmod(0o700)
    assert (status, clients) == (2, ["10.0.0.23"]) and "Permission denied: locked.log, private" in messages


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_are_followed_once_and_pipes_are_not_opened(folder, tmp_path):
    logs = Path(folder({"logs/a.log": b"", "spool/dns.log": b""}), "logs")
    for name, target in {"current": "../spool", "loop": ".", "b.log": "a.log", "gone": "absent"}.items():
        (logs / name).symlink_to(target)
    os.mkfifo(logs / "pipe")
    assert files_under(logs) == [logs / "a.log", logs / "current" / "dns.log"]
