"""Read an SQLite database's table of look-ups, such as Pi-hole's, without changing it or its folder."""

import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from dga._util.strings import StringArray
from dga.errors import Argument, InputError
from dga.readers.batch import Batch
from dga.readers.columnar.blocks import BLOCK_ROWS, RECOGNITION_ROWS, Block, Column, read_blocks
from dga.readers.context import ReadContext
from dga.readers.formats import generic_fields
from dga.readers.origin import Origin
from dga.readers.stream import MAX_RECORD_SIZE, Chunks
from dga.readers.titles import find_column, format_titles

MAGIC = b"SQLite format 3\0"
PIHOLE_TABLE = "queries"  # a view, except in early versions
LOCK_TIMEOUT = 30  # seconds to wait for a writer


def read_sqlite(chunks: Chunks, context: ReadContext) -> Iterator[Batch]:
    assert context.origin
    try:
        with database_uri(chunks, context.origin) as uri, closing(connect(uri)) as database:
            table, titles = choose_table(database, context.origin.field)

            def read(wanted: Collection[str], _: ReadContext) -> Iterator[Block]:
                return select(database, table, list(wanted), BLOCK_ROWS)

            yield from read_blocks([next(select(database, table, titles, RECOGNITION_ROWS))], read, context)
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f"the SQLite database cannot be read ({error})") from error


@contextmanager
def database_uri(chunks: Chunks, origin: Origin) -> Iterator[str]:
    """Yield a URI that shows every committed row, and under which SQLite writes nothing beside the file."""
    path = Path(origin.path).resolve() if origin.path and origin.plain_file(MAGIC) else None
    wal, wal_index = Path(f"{path}-wal"), Path(f"{path}-shm")
    has_wal = path is not None and wal.exists()
    if path and has_wal and wal_index.exists():  # in use, or left so by a crash
        yield f"{path.as_uri()}?mode=ro&readonly_shm=1"
    elif path and not has_wal:
        before = path.stat()
        # In WAL mode even a reader makes a log and its index, unless it takes no locks.
        is_unlocked = check_header(path)
        yield f"{path.as_uri()}?mode=ro&immutable={is_unlocked:d}"
        if is_unlocked and path.stat().st_mtime_ns != before.st_mtime_ns:
            raise InputError("the database changed while it was read: try again")
    else:  # compressed, a pipe, or copied with a write-ahead log whose index SQLite must rebuild
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "copy").resolve()
            with copy.open("wb") as file:
                file.writelines(chunks)
            check_header(copy)
            if has_wal:
                shutil.copyfile(wal, f"{copy}-wal")
            yield f"{copy.as_uri()}?mode=ro"


def check_header(path: Path) -> bool:
    """Return whether a database is in WAL mode. Refuse a partial last page, which SQLite fills with zeros."""
    with path.open("rb") as file:
        header = file.read(20)
    page_size = int.from_bytes(header[16:18])
    if path.stat().st_size % (page_size if page_size > 1 else 1 << 16):
        raise InputError("the SQLite database is truncated")
    return header[19:] == b"\2"


def connect(uri: str) -> sqlite3.Connection:
    # The batches of one input may be taken on different threads, one at a time.
    database = sqlite3.connect(uri, LOCK_TIMEOUT, uri=True, check_same_thread=False)
    database.text_factory = bytes  # a name may not be UTF-8
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RECORD_SIZE)
    # A view is code that comes with the file, and a recursive one may never end.
    database.execute("PRAGMA trusted_schema = OFF")
    database.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_RECURSIVE else sqlite3.SQLITE_OK
    )
    return database


def choose_table(database: sqlite3.Connection, field: str | None) -> tuple[str, list[str]]:
    """Return the name and titles of Pi-hole's table, or else of the only one that has a column of names."""
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    tables = [name.decode() for (name,) in database.execute(listing)]
    candidates = {}
    for table in tables:
        with suppress(sqlite3.OperationalError):  # a virtual table may need a module that is not here
            titles = [row[1].decode() for row in database.execute(f"PRAGMA table_info({quoted(table)})")]
            if find_column(titles, [field] if field else generic_fields("name")) is not None:
                candidates[table] = titles
    if PIHOLE_TABLE in candidates:
        return PIHOLE_TABLE, candidates[PIHOLE_TABLE]
    if len(candidates) == 1:
        return candidates.popitem()
    if candidates:
        listed = format_titles(list(candidates))
        raise InputError(f"any of the SQLite tables {listed} may hold the names: export one as CSV")
    column = f"a column {field!r}" if field else "a domain column"
    raise InputError(
        f"no SQLite table has {column} (tables: {format_titles(tables) or 'none'}): name one with ",
        Argument("field"),
    )


def select(database: sqlite3.Connection, table: str, titles: list[str], size: int) -> Iterator[Block]:
    """Yield some columns of a table in blocks of `size` rows. The last block is empty."""
    cursor = database.execute(f"SELECT {', '.join(map(quoted, titles))} FROM {quoted(table)}")
    while rows := cursor.fetchmany(size):
        cells = zip(*rows, strict=True)
        yield Block(len(rows), list(map(text_column, titles, cells)))
    yield Block(0, [text_column(title, ()) for title in titles])


def text_column(title: str, cells: tuple[bytes | float | None, ...]) -> Column:
    return Column(
        title, StringArray.of([each if each is None or type(each) is bytes else str(each) for each in cells])
    )


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
