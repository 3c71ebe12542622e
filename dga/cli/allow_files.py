"""Read an --allow file: a typed list, a table, a top list, or rows that `dga score` wrote."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from dga._util.text import first_few
from dga.allow import WILDCARD, checked_entries, has_wildcard, host_in, shared_zones
from dga.cli.options import not_empty, print_message
from dga.domains.parser import NameParser, host_of
from dga.errors import InputError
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


def read_allow_file(path: str, parser: NameParser) -> Sequence[str]:
    """Return a file's entries for `Detector`, and report the rows that allow nothing."""
    if path == "-":
        raise InputError("--allow needs a file: standard input is for the names to score")
    text = decoded_text(path)
    if ALIGNED_ROW.search(text):
        names = split_lines(ALIGNED_ROW.sub(rb"\1", ALIGNED_HEADER.sub(b"", text)))
        return unshared_hosts(list(names), parser, path)
    file = io.BytesIO(text)
    file.name = path
    reader = Reader(file)
    entries = [entry for batch in reader for entry in batch.names]
    kind = reader.format.kind if reader.format else "list"
    if kind not in ("list", "table", "top list", "list of scores"):
        raise InputError(f"{path} is a {kind}: give --allow a list of the names to allow")
    if reader.damaged:
        raise InputError(f"{path}: {reader.first_damage}")
    if kind == "list":
        return checked_entries(entries, parser, f"{path}: ")
    if reader.passed_over:
        print_message(f"{path}: nothing is allowed by {reader.describe_passed_over()}")
    if kind != "table" or VERDICT_FIELD.match(text):
        return unshared_hosts(entries, parser, path)
    # The user's own table: a wildcard is deliberate, and an invalid name is a mistake.
    deliberate = checked_entries(filter(has_wildcard, entries), parser, f"{path}: ")
    hosts = [host_in(entry, f"{path}: ") for entry in entries if not has_wildcard(entry)]
    return [*deliberate, *unshared_hosts(list(filter(None, hosts)), parser, path)]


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
