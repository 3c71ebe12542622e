"""Pi-hole's database and other SQLite files are read whole, and left as they were."""

import gzip
import io
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from test_readers import CLIENTS, NAMES, START, column

from dga.errors import InputError
from dga.readers import Reader

COLUMNS = "id INTEGER PRIMARY KEY, timestamp INTEGER, type INTEGER, status INTEGER, domain, client, forward"
ROWS = ", ".join(
    f"({row}, {START + row}.123456, 1, 2, '{NAMES[row]}', '{CLIENTS[row]}', NULL)" for row in range(3)
)
TABLE = f"CREATE TABLE queries ({COLUMNS}); INSERT INTO queries VALUES {ROWS};"
VIEW = f"""
CREATE TABLE query_storage ({COLUMNS});
CREATE TABLE domain_by_id (id INTEGER PRIMARY KEY, domain TEXT);
CREATE VIEW queries AS SELECT id, timestamp, type, status,
    CASE typeof(domain) WHEN 'integer' THEN (SELECT domain FROM domain_by_id d WHERE d.id = q.domain)
    ELSE domain END domain, client, forward FROM query_storage q;
INSERT INTO query_storage VALUES {ROWS};
INSERT INTO domain_by_id VALUES (7, '{NAMES[1]}');
UPDATE query_storage SET domain = 7 WHERE id = 1;
"""
WAL = "PRAGMA journal_mode = WAL;"
WRITER = (
    "import sqlite3, sys; d = sqlite3.connect(sys.argv[1]); d.executescript(sys.argv[2]); print(); input()"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pihole #1%3F.db"


def create(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def assert_reads_without_change(path):
    def files():
        return {file.name: file.read_bytes() for file in path.parent.iterdir()}

    before = files()
    batches = [batch for batch in Reader(path, details=True) if files().keys() == before.keys()]
    assert (column(batches), column(batches, "clients")) == (NAMES, CLIENTS)
    assert column(batches, "times") == pytest.approx(
        [START + row + 0.123456 for row in range(3)], abs=1e-6, rel=0
    )
    assert files() == before


@pytest.mark.parametrize("script", [TABLE, VIEW, WAL + VIEW])
def test_pihole_database(path, script):
    assert_reads_without_change(create(path, script))
    assert column(Reader(io.BytesIO(gzip.compress(path.read_bytes())))) == NAMES


@pytest.mark.skipif(sys.platform == "win32", reason="its locks stop the test from reading the files")
def test_rows_in_the_write_ahead_log_count(path, tmp_path_factory):
    command = [sys.executable, "-uc", WRITER, path, WAL + VIEW]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert NAMES[0].encode() not in path.read_bytes()
        assert_reads_without_change(path)
        writer.kill()
    assert_reads_without_change(path)  # as a crash leaves it
    copies = tmp_path_factory.mktemp("copies")
    for suffix in "", "-wal":
        shutil.copy(f"{path}{suffix}", copies)
    assert_reads_without_change(copies / path.name)


def test_a_change_during_an_unlocked_read_is_an_error(path):
    batches = iter(Reader(create(path, WAL + TABLE)))
    next(batches)
    create(path, "DELETE FROM queries")
    with pytest.raises(InputError, match="changed while it was read"):
        list(batches)


def test_the_only_table_with_names_is_read(path):
    create(path, """CREATE TABLE users (name); CREATE TABLE "a ""b" (n, "Query Name", sni);""")
    create(path, """INSERT INTO "a ""b" VALUES (1, CAST(x'ff2e636f6d' AS TEXT), 'b.com'), (2, NULL, 5)""")
    assert column(Reader(path)) == ["\udcff.com"]
    assert column(Reader(path, field="sni")) == ["b.com", "5"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE users (name); CREATE TABLE b (c)", r"domain column \(tables: 'users', 'b'\)"),
        ("CREATE TABLE a (domain); CREATE TABLE b (qname)", "any of the SQLite tables 'a', 'b'"),
        (
            "CREATE VIEW queries AS WITH r(domain) AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT * FROM r",
            "cannot be read",
        ),
    ],
)
def test_other_databases_are_refused(path, script, message):
    with pytest.raises(InputError, match=message):
        list(Reader(create(path, script)))


@pytest.mark.parametrize("size", [16, 100, 4096, 8192, -1])
@pytest.mark.parametrize("mode", ["", WAL])
def test_a_truncated_database_is_an_error(path, size, mode):
    path.write_bytes(create(path, mode + VIEW).read_bytes()[:size])
    with pytest.raises(InputError, match=r"truncated|malformed"):
        list(Reader(path))
