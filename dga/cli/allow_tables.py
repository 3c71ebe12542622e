"""Read the column of clients in an --allow table."""

import csv
import re
from itertools import islice
from typing import NamedTuple

from dga.allow import CLIENT_MARK, is_client_entry
from dga.readers.formats import generic_fields
from dga.readers.titles import AMBIGUOUS_NAME_FIELDS, find_column

MAX_HEADER_LINE = 30
CLIENT_TITLES = "client,clients,client_ip,client_name,src_ip,src,source_ip,ip,ips,ip_address,address,network,"
CLIENT_TITLES += "subnet,cidr,computer,computer_name,device,device_name"
NO_CLIENT = ("", "-", "*", "any", "all", "n/a")
DOTTED_NAME = re.compile(r"\.\]?[^\W\d]")


class ClientColumn(NamedTuple):
    clients: list[str]  # the entries of the rows that have no name
    paired: list[str]  # the clients in rows that have a name too
    rest: bytes  # the table, with blank lines in place of the rows of `clients`
    has_names: bool


def read_client_column(text: bytes) -> ClientColumn | None:
    """Return what a table's column of clients holds, or None if it has no such column.

    A client beside a name is not allowed: the row says that this look-up is harmless, not all of its others.
    """
    lines = text.decode(errors="surrogateescape").split("\n")
    if not (found := find_header(lines)):
        return None
    start, delimiter, header, column = found
    parser = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [([cell.strip() for cell in row] + [""] * len(header), parser.line_num) for row in parser]
    except csv.Error:
        return None
    name_columns = find_name_columns(header, [row for row, _ in rows])
    clients, paired, rest = [], [], lines[:start]
    for row, end in rows:
        own_lines = lines[len(rest) : start + end]
        client = row[column]
        if client.lower() not in NO_CLIENT and not row[0].startswith("#") and row[: len(header)] != header:
            if any(row[index] for index in name_columns):
                paired.append(client)
            else:
                clients.append(client if is_client_entry(client) else CLIENT_MARK + client)
                own_lines = [""] * len(own_lines) if name_columns else own_lines
        rest += own_lines
    return ClientColumn(clients, paired, "\n".join(rest).encode(errors="surrogateescape"), bool(name_columns))


def find_header(lines: list[str]) -> tuple[int, str, list[str], int] | None:
    """Return the line number, delimiter and titles of a header with a column of clients, and that column."""
    for number, line in enumerate(islice(lines, MAX_HEADER_LINE), 1):
        if line.startswith("#"):
            continue
        delimiter = max(",;\t|", key=line.count)
        header = [title.strip(' "\r') for title in line.split(delimiter)]
        column = find_column(header, CLIENT_TITLES.split(",")) if len(header) > 1 else None
        titles_names = find_column(header, generic_fields("name")) is not None
        if not titles_names and any(DOTTED_NAME.search(cell) and " " not in cell for cell in header):
            return None  # an entry, such as "example.com,network"
        if column is not None:
            return number, delimiter, header, column
        if titles_names:
            return None
    return None


def find_name_columns(header: list[str], rows: list[list[str]]) -> list[int]:
    """Return the columns that may hold names. One titled hostname or the like must have a dotted one."""
    if (column := find_column(header, generic_fields("name"))) is not None:
        return [column]
    columns = (find_column(header, [title]) for title in AMBIGUOUS_NAME_FIELDS)
    return [
        index
        for index in columns
        if index is not None and any(DOTTED_NAME.search(row[index]) for row in rows)
    ]
