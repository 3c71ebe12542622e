"""Measure how well `dga hunt` finds infected clients, how many false findings it gives, and how fast it is.

usage: python benchmarks/hunt.py SHARED, the folder that holds corpus/ and formats/
"""

import csv
import gzip
import io
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

from dga.hunt import Finding, hunt
from dga.readers.syntax.zeek import STOCK_FIELDS

BURST_SIZE = 30
RECORDS = 1_000_000
NEW_CLIENT = "10.47.9.99"  # not in the large log
BUSY_CLIENT = "10.47.2.10"  # the log's client with the most little-known names
RCODES = {"NXDOMAIN": "3", "NOERROR": "0", "-": "-"}
FIELDS = STOCK_FIELDS.split()


class Background:
    """The large Zeek log, with or without its response codes."""

    def __init__(self, shared: Path, has_codes: bool) -> None:
        text = gzip.decompress(next(shared.glob("formats/large/*.log.gz")).read_bytes()).decode()
        rows = [line.split("\t") for line in text.splitlines() if not line.startswith("#")]
        for row in [] if has_codes else rows:
            for field in "rcode", "rcode_name", "answers":
                row[FIELDS.index(field)] = "-"
        self.lines = ["\t".join(row) + "\n" for row in rows]

    def mixed_with(self, names: list[str], client: str, rcode: str) -> list[str]:
        """Return the log's lines, with a client's look-ups of `names` spread evenly among them."""
        lines = self.lines.copy()
        for index, name in enumerate(names):
            position = index * len(lines) // len(names)
            lines.insert(position, record(float(lines[position].partition("\t")[0]), client, name, rcode))
        return lines


def record(when: float, client: str, name: str, rcode: str) -> str:
    answer = "192.0.2.1" if rcode == "NOERROR" else "-"
    return (
        f"{when:.6f}\tCx\t{client}\t40000\t10.0.0.100\t53\tudp\t1\t-\t{name}\t1\tC_INTERNET\t1\tA\t"
        f"{RCODES[rcode]}\t{rcode}\tF\tF\tT\tT\t0\t{answer}\t-\tF\n"
    )


def one_client(names: Iterable[str], rcode: str) -> Iterator[str]:
    """Return the records of one client that looks up 100 of `names` a second."""
    return (record(1.5e9 + index / 100, NEW_CLIENT, name, rcode) for index, name in enumerate(names))


def zeek_log(lines: Iterable[str]) -> bytes:
    return ("\t".join(["#fields", *FIELDS]) + "\n" + "".join(lines)).encode()


def findings(lines: Iterable[str]) -> list[Finding]:
    return hunt(io.BytesIO(zeek_log(lines)))


def read_test_set(shared: Path, name: str) -> list[list[str]]:
    with gzip.open(shared / "corpus" / "test" / f"{name}.csv.gz", "rt") as file:
        return list(csv.reader(file))[1:]


def report_detection(bursts: dict[str, list[str]], background: Background, client: str, rcode: str) -> None:
    missed, right_family, others = [], 0, 0
    for family, names in bursts.items():
        found = findings(background.mixed_with(names, client, rcode))
        own = [finding for finding in found if finding.client == client]
        missed += [] if own else [family]
        right_family += any(finding.family == family for finding in own)
        others += len(found) - len(own)
    print(
        f"  {client}, rcode {rcode}: {len(bursts) - len(missed)} of {len(bursts)} found, family right for "
        f"{right_family}, other clients blamed: {others}, missed: {', '.join(missed) or 'none'}"
    )


def quiet_cases(traffic: list[str], generated: list[str]) -> dict[str, Iterable[str]]:
    """Return logs that should give no finding, by title."""
    rng = random.Random(0)
    probes = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(7, 15))) for _ in range(1000)]
    addresses = [".".join(map(str, rng.randbytes(4))) for _ in range(2000)]
    blocklist_queries = [f"{address}.zen.spamhaus.org" for address in addresses]
    blocklist_queries += [f"{name}.dbl.spamhaus.org" for name in generated]
    suffixed_probes = [
        probe + suffix for probe in probes for suffix in (".lan", ".corp.example.com", ".belkin")
    ]
    return {
        **{f"busy client, rcode {rcode}": one_client(traffic[:50_000], rcode) for rcode in RCODES},
        "blocklist look-ups": one_client(blocklist_queries, "NXDOMAIN"),
        "Chrome's probes": one_client(probes, "NXDOMAIN"),
        "Chrome's probes under search suffixes": one_client(suffixed_probes, "NXDOMAIN"),
        "one name retried": one_client(generated[:1] * 1000, "NXDOMAIN"),
    }


def report_speed(title: str, lines: Iterable[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dns.log")
        path.write_bytes(zeek_log(islice(lines, RECORDS)))
        start, before = time.perf_counter(), os.times()
        subprocess.run([sys.executable, "-m", "dga", "hunt", path], stdout=subprocess.DEVNULL, check=True)
        wall, after = time.perf_counter() - start, os.times()
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        print(f"  {title}: {wall:.2f} s, using {cpu:.2f} s of CPU")


def main(shared: Path) -> None:
    families = defaultdict(list)
    for name, family in read_test_set(shared, "dga"):
        families[family].append(name)
    bursts = {
        family: random.Random(0).sample(names, BURST_SIZE) for family, names in sorted(families.items())
    }
    with_codes, without_codes = Background(shared, True), Background(shared, False)

    print(f"{BURST_SIZE} names of one family in the large log")
    for client in NEW_CLIENT, BUSY_CLIENT:
        report_detection(bursts, with_codes, client, "NXDOMAIN")
        report_detection(bursts, without_codes, client, "-")

    print("Findings where there should be none")
    traffic = [row[0] for row in read_test_set(shared, "benign-traffic")]
    cases = {"the large log": with_codes.lines, "the large log, rcode -": without_codes.lines}
    cases |= quiet_cases(traffic, [name for names in bursts.values() for name in names])
    for title, lines in cases.items():
        print(f"  {title}: {len(findings(lines))}")

    print(f"Wall time for {RECORDS:,} Zeek records")
    report_speed("the large log, repeated", cycle(with_codes.lines))
    sites = cycle(row[0] for row in read_test_set(shared, "benign-sites"))
    report_speed(
        "little-known names from 1,000 clients",
        (
            record(1.5e9 + index / 50, f"10.1.{index % 4}.{index % 1000 // 4}", name, "NOERROR")
            for index, name in enumerate(sites)
        ),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
