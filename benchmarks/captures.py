"""Time the reading of a capture beside tshark, and beside a Zeek log of the same look-ups.

usage: python benchmarks/captures.py CAPTURE [COPIES]

The capture is an uncompressed pcap file. Its packets are repeated, so that start-up does not hide the rate.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dga.readers import Outcome, Reader

PCAP_HEADER_SIZE = 24
TSHARK = [
    "tshark",
    "-n",
    "-Y",
    "dns.flags.response == 0 && !icmp",
    "-T",
    "fields",
    "-e",
    "dns.qry.name",
    "-r",
]
ZEEK_FIELDS = (
    "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto trans_id rtt query qclass qclass_name qtype "
    "qtype_name rcode rcode_name AA TC RD RA Z answers TTLs rejected"
)


def zeek_rows(capture: Path) -> str:
    """Return a row for each question in the capture, with the outcome of the last reply for its name."""
    rows, replies = [], {}
    for batch in Reader(capture, details=True):
        columns = batch.names, batch.times, batch.clients, batch.servers, batch.outcomes, batch.answers
        for name, at, client, server, outcome, answers, is_reply in zip(
            *columns, batch.is_reply, strict=True
        ):
            if is_reply:
                replies[name] = "3 NXDOMAIN" if outcome == Outcome.NXDOMAIN else "0 NOERROR", answers or "-"
            else:
                rows.append(
                    (f"{at + 1.7e9:.6f} CHhAvVGS1DHFjwGM9 {client} 50000 {server} 53 udp 1234 0.01", name)
                )
    unanswered = "- -", "-"
    return "".join(
        "{} {} 1 C_INTERNET 1 A {} F F T T 0 {} - F\n".format(start, name, *replies.get(name, unanswered))
        for start, name in rows
    ).replace(" ", "\t")


def reader_seconds(path: Path, details: bool) -> float:
    start = time.process_time()
    for _ in Reader(path, details=details):
        pass
    return time.process_time() - start


def command_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(source: Path, copies: int) -> None:
    data, rows = source.read_bytes(), zeek_rows(source)
    lookups = rows.count("\n") * copies
    with tempfile.TemporaryDirectory() as folder:
        capture, log = Path(folder, "dns.pcap"), Path(folder, "dns.log")
        capture.write_bytes(data[:PCAP_HEADER_SIZE] + data[PCAP_HEADER_SIZE:] * copies)
        log.write_text("\t".join(["#fields", *ZEEK_FIELDS.split()]) + "\n" + rows * copies)
        seconds = {"tshark": command_seconds(*TSHARK, capture)}
        for kind, path in {"capture": capture, "Zeek": log}.items():
            for label, details in {"names": False, "details": True}.items():
                seconds[f"Reader, {label}, {kind}"] = min(reader_seconds(path, details) for _ in range(3))
            for command in "score", "hunt":
                seconds[f"dga {command}, {kind}"] = command_seconds(
                    sys.executable, "-m", "dga", command, path
                )
    print(f"{lookups:,} look-ups: CPU seconds, and speed as a multiple of tshark's")
    for label, value in seconds.items():
        print(f"{label:26}{value:8.3f}{seconds['tshark'] / value:8.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 50)
