"""Measure `dga hunt` at scale: a large network's day, with a few slow infections in it.

usage: python benchmarks/hunt.py CORPUS [--keep FOLDER] [OPTION...]

Other options go to `dga hunt`. The log takes about 700 MB of disk. With --keep, later runs reuse it.
"""

import argparse
import csv
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from pathlib import Path

CLIENTS, LOOKUPS = 40_000, 8_000_000
FAILED_SHARE = 0.03
INFECTIONS, NAMES, HOURS = 20, 20, 20  # each infected client fails on so many names in so many hours
MIDNIGHT, HOUR = 1_767_571_200, 3600
FIELDS = "ts id.orig_h id.resp_h id.resp_p query qtype_name rcode_name answers"

ADDRESSES = [f"10.1.{number // 250}.{number % 250 + 2}" for number in range(CLIENTS)]
INFECTED = ADDRESSES[:: CLIENTS // INFECTIONS]

Lookup = tuple[float, str, str, bool]  # the second of the day, client, name, and whether it failed


def read_test_set(corpus: Path, name: str) -> list[list[str]]:
    with gzip.open(corpus / "test" / f"{name}.csv.gz", "rt") as file:
        return list(csv.reader(file))[1:]


def infections(corpus: Path, draw: random.Random) -> Iterator[Lookup]:
    """Yield the failures of the infected clients, each with a family of its own."""
    families = defaultdict(list)
    for name, family in read_test_set(corpus, "dga"):
        families[family].append(name)
    large = [names for names in families.values() if len(names) >= NAMES]
    for client, names in zip(INFECTED, draw.sample(large, INFECTIONS), strict=True):
        start = draw.uniform(0, 24 - HOURS)
        for number, name in enumerate(draw.sample(names, NAMES)):
            yield (start + HOURS * (number + draw.random()) / NAMES) * HOUR, client, name, True


def browsing(corpus: Path, draw: random.Random) -> Iterator[list[Lookup]]:
    """Yield each hour's benign look-ups. Some clients are far busier than others. The infected browse too."""
    sites = [row[0] for row in read_test_set(corpus, "benign-sites")]
    dead = [row[0] for row in read_test_set(corpus, "benign-tail")]
    activity = list(accumulate(draw.lognormvariate(0, 1) for _ in ADDRESSES))
    for hour in range(24):
        lookups = []
        for client in draw.choices(ADDRESSES, cum_weights=activity, k=(LOOKUPS + hour) // 24):
            has_failed = draw.random() < FAILED_SHARE
            name = draw.choice(dead if has_failed else sites)
            lookups.append(((hour + draw.random()) * HOUR, client, name, has_failed))
        yield lookups


def record(second: float, client: str, name: str, has_failed: bool) -> str:
    address = "198.18.{}.{}".format(*zlib.crc32(name.encode()).to_bytes(4))
    result = "NXDOMAIN\t-" if has_failed else f"NOERROR\t{address}"
    return f"{MIDNIGHT + second:.6f}\t{client}\t10.0.0.53\t53\t{name}\tA\t{result}\n"


def write_log(corpus: Path, path: Path) -> None:
    draw = random.Random(0)
    planted = list(infections(corpus, draw))
    unfinished = path.with_suffix(".part")
    with unfinished.open("w") as file:
        file.write("\t".join(["#fields", *FIELDS.split()]) + "\n")
        for hour, lookups in enumerate(browsing(corpus, draw)):
            lookups += [lookup for lookup in planted if lookup[0] // HOUR == hour]
            file.writelines(record(*lookup) for lookup in sorted(lookups))
    unfinished.replace(path)


def measure(path: Path, options: list[str]) -> None:
    command = [sys.executable, "-m", "dga", "hunt", "--format", "jsonl", *options, str(path)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        found = {json.loads(line)["client"] for line in process.stdout}
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"dga hunt ended with status {os.waitstatus_to_exitcode(status)}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{LOOKUPS:,} little-known look-ups by {CLIENTS:,} clients")
    print(f"Infections found: {len(found.intersection(INFECTED))} of {INFECTIONS}")
    print(f"Clean clients blamed: {len(found.difference(INFECTED))} of {CLIENTS - INFECTIONS:,}")
    print(f"Time: {seconds:.1f} s, using {usage.ru_utime + usage.ru_stime:.1f} s of CPU")
    print(f"Peak memory: {peak / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the log")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(arguments.keep or scratch, "day.log")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
                pool.submit(write_log, arguments.corpus, path).result()
        measure(path, options)


if __name__ == "__main__":
    main()
