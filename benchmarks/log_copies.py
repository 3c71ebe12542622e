"""Write a Zeek log's look-ups again as a capture, dnstap, Parquet and CSV, to time their readers."""

import socket
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

SUFFIXES = ".pcap", ".dnstap", ".parquet", ".csv"
CSV_TITLES = {"ts": "time", "id.orig_h": "client", "query": "query", "rcode": "rcode", "answers": "answers"}
CLIENT_QUERY, CLIENT_RESPONSE = 5, 6


class Exchange(NamedTuple):
    time: float
    client: bytes
    server: bytes
    port: int
    query: bytes
    reply: bytes


def write_copies(log: Path, fields: list[str]) -> None:
    table = pd.read_csv(log, sep="\t", skiprows=2, names=fields, keep_default_na=False)
    table.to_parquet(log.with_suffix(".parquet"))
    table[list(CSV_TITLES)].rename(columns=CSV_TITLES).to_csv(log.with_suffix(".csv"), index=False)
    with log.with_suffix(".pcap").open("wb") as pcap, log.with_suffix(".dnstap").open("wb") as dnstap:
        pcap.write(struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101))  # raw IP
        dnstap.write(struct.pack(">5I", 0, 34, 2, 1, 22) + b"protobuf:dnstap.Dnstap")
        for each in exchanges(table):
            pcap.write(packet(each.time, each.client + each.server, each.port, 53, each.query))
            pcap.write(packet(each.time, each.server + each.client, 53, each.port, each.reply))
            dnstap.write(frame(each, CLIENT_QUERY, {8: int(each.time), 10: each.query}))
            dnstap.write(frame(each, CLIENT_RESPONSE, {12: int(each.time), 14: each.reply}))
        dnstap.write(struct.pack(">3I", 0, 4, 3))


def exchanges(table: pd.DataFrame) -> Iterator[Exchange]:
    columns = table[["ts", "id.orig_h", "id.resp_h", "query", "rcode", "answers"]]
    for number, time, client, server, name, rcode, answer in columns.itertuples():
        labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
        question = labels + b"\0\0\1\0\1"
        record = b"" if rcode else struct.pack(">3HIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(answer)
        query = struct.pack(">6H", number % 65536, 0x0100, 1, 0, 0, 0) + question
        reply = struct.pack(">6H", number % 65536, 0x8180 | rcode, 1, not rcode, 0, 0) + question + record
        yield Exchange(time, *map(socket.inet_aton, (client, server)), 1024 + number % 60_000, query, reply)


def packet(time: float, addresses: bytes, source_port: int, port: int, message: bytes) -> bytes:
    size = 28 + len(message)
    ip = struct.pack(">BBHIBBH", 0x45, 0, size, 0, 64, socket.IPPROTO_UDP, 0) + addresses
    udp = struct.pack(">4H", source_port, port, size - 20, 0)
    return struct.pack("<4I", int(time), int(time % 1 * 1e6), size, size) + ip + udp + message


def frame(exchange: Exchange, kind: int, fields: dict[int, bytes | int]) -> bytes:
    message = protobuf({1: kind, 4: exchange.client, 5: exchange.server, 6: exchange.port, **fields})
    data = protobuf({14: message, 15: 1})
    return struct.pack(">I", len(data)) + data


def protobuf(fields: dict[int, bytes | int]) -> bytes:
    return b"".join(
        bytes([number << 3, *varint(value)])
        if isinstance(value, int)
        else bytes([number << 3 | 2, *varint(len(value))]) + value
        for number, value in fields.items()
    )


def varint(value: int) -> list[int]:
    return [value & 127 | 128, *varint(value >> 7)] if value > 127 else [value]
