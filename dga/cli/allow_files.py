"""Read an --allow file: a typed list, a table, a top list, or rows that `dga score` wrote."""

import io
import re
from collections.abc import Sequence
from itertools import filterfalse, takewhile
from pathlib import Path
from typing import NamedTuple

from dga._util.strings import StringArray
from dga._util.text import first_few
from dga.allow import (
    ADDRESS_LIKE,
    CLIENT_MARK,
    WILDCARD,
    checked_entries,
    client_in,
    has_wildcard,
    host_in,
    is_client_entry,
    shared_zones,
)
from dga.cli.allow_tables import read_client_column
from dga.cli.options import not_empty, print_message
from dga.domains.parser import REASONS, NameParser, host_of
from dga.errors import Argument, InputError
from dga.readers import Reader
from dga.readers.split import split_lines
from dga.readers.stream import decoded_files

# The header or first record of saved scores, whether CSV, JSON or enriched.
VERDICT_FIELD = re.compile(rb'(?i)[^#\n]*[,;\t"](dga[_.])?verdict\b')
# A row of the table that `dga score` prints on a terminal, which no `Reader` format covers.
ALIGNED_ROW = re.compile(
    rb"(?m)^(?!#)(\S+(?: \S+)*)  +(?:[01]\.\d{6}  (?:\x1b\S+?m)?(?:dga|benign)|"
    rb" {10}(?:\x1b\S+?m)?(?:skipped|invalid))\b.*"
)
ALIGNED_HEADER = re.compile(rb"(?m)^NAME +SCORE +VERDICT .*")
# A client on a line of its own. Quoted cells match too, so that lines inside them are left alone.
CLIENT_LINE = re.compile(
    rf'(?mi)^(?:"| *)(?P<client>{CLIENT_MARK}[^,;|"#\t\r\n]*|{ADDRESS_LIKE})"?(?:[ \t]+[#;].*|[ \t\r]*)$'
    r'|[,;\t]"[^"]*"'.encode()
)
CLIENT_HEADING = re.compile(
    rb'(?i)\A(?:\s|#.*\n)*+"?(?:(?:allowed|client|source|src|ip|address(?:es)?|network|subnet|cidr|'
    rb'host ?name)s?[ _]?)+"?\r?\n'
)


class AllowFile(NamedTuple):
    path: str
    names: Sequence[str]  # for `Detector`
    clients: Sequence[str]  # for `Hunter`
    unused_addresses: Sequence[str]  # in saved rows or URLs, where they stand for no client
    paired_clients: Sequence[str]  # in a table's rows that have a name too, which allow only the name


def read_allow_file(path: str, parser: NameParser) -> AllowFile:
    """Return a file's entries, and report the rows that allow nothing."""
    if path == "-":
        raise InputError("--allow needs a file: standard input is for the names to score")
    text, clients = without_client_lines(decoded_text(path))
    column = None if VERDICT_FIELD.match(text) else read_client_column(text)
    if column:
        text, clients = column.rest, clients + column.clients
    entries, kind = read_entries(text, path, has_names=not column or column.has_names)
    if kind in ("list", "table"):
        clients += filter(is_client_entry, entries)
        entries = list(filterfalse(is_client_entry, entries))
    for entry in clients:
        client_in(entry, f"{path}: ")
    names = allowed_names(entries, kind, parser, path)
    return AllowFile(path, names, clients, addresses_among(entries, parser), column.paired if column else [])


def without_client_lines(text: bytes) -> tuple[bytes, list[str]]:
    """Return the text with its clients' lines blank, and those clients. They would hide a list's format."""
    clients: list[str] = []

    def take(match: re.Match[bytes]) -> bytes:
        if not match["client"]:
            return match[0]
        clients.append(match["client"].decode(errors="surrogateescape").strip())
        return b""

    text = CLIENT_LINE.sub(take, text)
    return CLIENT_HEADING.sub(b"\n", text) if clients else text, clients


def read_entries(text: bytes, path: str, has_names: bool) -> tuple[list[str], str]:
    """Return the entries, and the file's kind: "list", "table", "top list" or "list of scores".

    A table that has only clients gives no entries, and is read just to refuse a log or a feed.
    """
    if ALIGNED_ROW.search(text):
        return list(split_lines(ALIGNED_ROW.sub(rb"\1", ALIGNED_HEADER.sub(b"", text)))), "list of scores"
    file = io.BytesIO(text)
    file.name = path
    reader = Reader(file)
    try:
        entries = [entry for batch in reader for entry in batch.names]
    except InputError as error:
        if has_names:
            raise with_allow_advice(error) from error
        entries = []
    kind = reader.format.kind if reader.format else "list"
    if kind not in ("list", "table", "top list", "list of scores"):
        raise InputError(f"{path} is a {kind}: give --allow a list of the names to allow")
    if not has_names:
        return [], "table"
    if reader.damaged:
        raise InputError(f"{path}: {reader.first_damage}")
    if kind != "list" and reader.passed_over:
        print_message(f"{path}: nothing is allowed by {reader.describe_passed_over()}")
    return entries, "list of scores" if kind == "table" and VERDICT_FIELD.match(text) else kind


def with_allow_advice(error: InputError) -> InputError:
    """Return a reader's error without its advice on options, which do not apply to an --allow file."""
    parts = list(takewhile(lambda part: not isinstance(part, Argument), error.args))
    if len(parts) == len(error.args):
        return error
    problem = "".join(parts).rpartition(": ")[0]
    return InputError(f"{problem}: give --allow one entry a line, or a column titled domain or client")


def allowed_names(entries: Sequence[str], kind: str, parser: NameParser, path: str) -> Sequence[str]:
    if kind == "list":
        return checked_entries(entries, parser, f"{path}: ")
    if kind != "table":
        return unshared_hosts(entries, parser, path)
    # The user's own table: a wildcard is deliberate, and an invalid name is a mistake.
    deliberate = checked_entries(filter(has_wildcard, entries), parser, f"{path}: ")
    hosts = [host_in(entry, f"{path}: ") for entry in entries if not has_wildcard(entry)]
    return [*deliberate, *unshared_hosts(list(filter(None, hosts)), parser, path)]


def addresses_among(entries: Sequence[str], parser: NameParser) -> list[str]:
    names = StringArray.of(entries)
    return list(names.take(parser.split(names)[2] == REASONS.index("IP address")))


def decoded_text(path: str) -> bytes:
    """Return a file's text as UTF-8. It is read only once, since it may be a pipe."""
    try:
        with Path(not_empty(path)).open("rb") as file:
            return b"\n".join(b"".join(chunks) for chunks in decoded_files(file))
    except InputError as error:
        raise InputError(f"{path}: ", *error.args) from error


def unshared_hosts(names: Sequence[str], parser: NameParser, path: str) -> list[str]:
    """Return the hosts in rows that nobody typed as zones, and report the invalid names and shared zones."""
    hosts, invalid = [], []
    for name in names:
        try:
            if host := host_of(name.partition("#")[0].rstrip(". \t")):
                hosts.append(host)
        except ValueError:
            invalid.append(repr(name))
    if invalid:
        print_message(f"{path}: rows with no valid name allow nothing: {first_few(invalid)}")
    shared = shared_zones(hosts, parser)
    if zones := [host for host in hosts if host in shared]:
        print_message(
            f"{path}: rows for a public suffix or tenant zone, or a parent of one, allow nothing: "
            f"{first_few(zones)}. To allow a whole zone, write {WILDCARD}ZONE in a plain list"
        )
    return [host for host in hosts if host not in shared]
