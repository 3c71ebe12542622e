"""Time every interface beside its baselines, as ratios from one run.

usage: python benchmarks/speed.py CORPUS FOLDER [--dgaintel PYTHON] [--released DGA]

T is the time that a plain Python loop takes to call tldextract on the same million names.
"""

import argparse
import gzip
import json
import random
import re
import shutil
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import tldextract
from log_copies import SUFFIXES, write_copies
from peers import dgaintel_seconds, ndpi_seconds, scikit_learn_seconds

import dga
from dga.datasets import VALIDATION, Examples, LoadOptions, Role, read_source
from dga.readers import Reader

MILLION = 1_000_000
DGA = shutil.which("dga") or "dga"
ZEEK_FIELDS = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto query qtype_name rcode rcode_name answers"


def unseen(files: Iterable[Path], count: int) -> list[str]:
    """Return distinct names whose labels the model never learned. To make enough, labels swap suffixes."""
    detector, draw = dga.Detector(), random.Random(0)
    found: list[str] = []
    for path in files:
        examples: Examples = read_source(
            path, Role.BENIGN, detector.model.scorer.featurizer.parser, LoadOptions()
        ).examples
        found += examples.take(
            examples.folds == VALIDATION if path.parent.name == "train" else slice(None)
        ).domains
    found = [result.name for result in detector.score_many(found) if result.reason is None]
    names = dict.fromkeys(found)
    while len(names) < count:
        names[f"{draw.choice(found).partition('.')[0]}.{draw.choice(found).partition('.')[2]}"] = None
    return draw.sample(list(names), count)


def zeek_log(rows: Iterable[tuple[object, ...]]) -> list[str]:
    header = "\t".join(["#fields", *ZEEK_FIELDS.split()])
    return ["#separator \\x09", header, *("\t".join(map(str, row)) for row in rows)]


def zeek_json(rows: Iterable[tuple[object, ...]]) -> Iterator[str]:
    return (json.dumps(dict(zip(ZEEK_FIELDS.split(), row, strict=True))) for row in rows)


def zeek_row(number: int, client: str, name: str, fails: bool) -> tuple[object, ...]:
    address = "198.18.{}.{}".format(*zlib.crc32(name.encode()).to_bytes(4))
    outcome = (3, "NXDOMAIN", "-") if fails else (0, "NOERROR", address)
    return 1.8e9 + number / 25, "CAbc123", client, 50000, "10.0.0.253", 53, "udp", name, "A", *outcome


def day(corpus: Path, little_known: list[str], generated: list[str]) -> Iterator[tuple[object, ...]]:
    """Yield 2,000 clients' look-ups, nine in ten of popular names. Five clients are infected."""
    popular = [name for batch in Reader(corpus / "test/benign-traffic.csv.gz") for name in batch.names]
    draw = random.Random(0)
    for number in range(MILLION):
        client = f"10.0.{draw.randrange(8)}.{draw.randrange(250)}"
        if number % 2000 == 0:
            yield zeek_row(number, f"10.0.0.{draw.randrange(5)}", draw.choice(generated), True)
        elif draw.random() < 0.1:
            yield zeek_row(number, client, draw.choice(little_known), draw.random() < 0.03)
        else:
            yield zeek_row(number, client, popular[int(20_000 ** draw.random()) - 1], False)


def write_inputs(corpus: Path, folder: Path) -> None:
    benign = [
        corpus / "train/benign.csv.gz",
        *(corpus / f"test/benign-{kind}.csv.gz" for kind in ("sites", "tail")),
    ]
    generated = unseen([corpus / "train/dga.csv.gz", corpus / "test/dga.csv.gz"], MILLION)
    little_known = unseen(benign, MILLION * 9 // 10)
    names = little_known + generated[: MILLION // 10]
    random.Random(0).shuffle(names)
    rows = [(1.8e9 + row / 100, f"10.0.{row % 7}.{row % 251}", name) for row, name in enumerate(names)]
    zeek = [
        (ts, "CAbc123", client, 50000, "10.0.0.253", 53, "udp", name, "A", 0, "NOERROR", "192.0.2.1")
        for ts, client, name in rows
    ]
    resolved = [zeek_row(number, *row[1:], False) for number, row in enumerate(rows)]
    texts: dict[str, Iterable[str]] = {
        "dga.txt": generated,
        "one.txt": names[:1],
        "urls.txt": (f"https://www.{name}/index.html?page=1" for name in names),
        "zeek.log": zeek_log(zeek),  # with one answer for all, which a hunt takes for rewritten NXDOMAIN
        "resolved.log": zeek_log(resolved),
        "resolved.json": zeek_json(resolved),
        "day.log": zeek_log(day(corpus, little_known, generated)),
        "zeek.json": zeek_json(zeek),
        "unbound.log": (f"[{ts:.0f}] unbound[1:0] info: {client} {name}. A IN" for ts, client, name in rows),
        "mixed.txt": names,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in texts.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
    write_copies(folder / "day.log", ZEEK_FIELDS.split())
    (folder / "mixed.txt.gz").write_bytes(gzip.compress((folder / "mixed.txt").read_bytes(), 6))


def best_of(work: Callable[[], object], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def shell(command: str, folder: Path) -> None:
    subprocess.run(command, shell=True, check=True, cwd=folder, stdout=subprocess.DEVNULL)


def peak_megabytes(folder: Path, millions: int) -> float:
    """Ask from a small process, since a child's peak starts at its parent's size."""
    probe = "import os, sys; print(os.wait4(os.spawnlp(os.P_NOWAIT, 'sh', 'sh', '-c', sys.argv[1]), 0)[2][2])"
    command = f"cat {'mixed.txt ' * millions} | {DGA} score > /dev/null"
    return int(subprocess.check_output([sys.executable, "-c", probe, command], cwd=folder)) / 1024


def serve_seconds(command: str | None) -> float | None:
    """Return the time for a million single look-ups, over 32 connections."""
    if not (command and shutil.which("wrk")):
        return None
    with subprocess.Popen([command, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        url = re.findall(r"http://[\d.:]+", server.stderr.readline())[0]
        time.sleep(1)
        printed = subprocess.check_output(
            ["wrk", "-t1", "-c32", "-d5", f"{url}/score?name=xjkqwzrtplmvbn.com"]
        )
        server.terminate()
    return MILLION / float(re.findall(rb"Requests/sec: *(\S+)", printed)[0])


def loop(call: Callable[[str], object], names: list[str]) -> None:
    for name in names:
        call(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path, help="for the inputs, which are kept")
    parser.add_argument("--dgaintel", metavar="PYTHON", help="an interpreter that has dgaintel")
    parser.add_argument("--released", metavar="DGA", help="the dga command of an earlier release")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if not (folder / "mixed.txt.gz").exists():
        write_inputs(arguments.corpus, folder)
    names = (folder / "mixed.txt").read_text().split()
    detector, alone = dga.Detector(), dga.Detector(threads=1)
    unit = best_of(partial(loop, tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None), names))

    def show(what: str, seconds: float | None) -> None:
        figures = (
            f"{seconds:9.3f} s{seconds / unit:9.3f} T{MILLION / seconds:13,.0f} /s"
            if seconds
            else "  not installed"
        )
        print(f"{what:46}{figures}", flush=True)

    show("tldextract in a loop", unit)
    for command in (
        "score mixed.txt",
        "score dga.txt",
        "score --format jsonl mixed.txt",
        "score --format csv mixed.txt",
        "score mixed.txt.gz",
        "score urls.txt",
        "score zeek.log",
        "score zeek.json",
        "score unbound.log",
        "score --enrich zeek.log",
        "hunt zeek.log",
        "hunt zeek.json",
        "hunt resolved.log",
        "hunt resolved.json",
        "hunt unbound.log",
        *(f"{verb} day{suffix}" for suffix in (".log", *SUFFIXES) for verb in ("score", "hunt")),
    ):
        show(f"dga {command}", best_of(partial(shell, f"{DGA} {command}", folder)))
    capture = Path(__file__).parents[1] / "examples/capture.pcap"
    shell(f"{DGA} hunt --format jsonl {capture} > findings.jsonl", folder)
    shell(f"rm -f rule.dga && {DGA} update --dga findings.jsonl -o rule.dga", folder)
    show(
        "dga score, with a learned rule",
        best_of(partial(shell, f"{DGA} score --model rule.dga mixed.txt", folder)),
    )
    show("cat mixed.txt | dga score", best_of(partial(shell, f"cat mixed.txt | {DGA} score", folder)))
    show(
        "dga score, ten million, for each million",
        best_of(partial(shell, f"{DGA} score {'mixed.txt ' * 10}", folder)) / 10,
    )
    for kind, column in ("list", names), ("pandas", pd.Series(names)), ("Arrow", pa.array(names)):
        show(f"score_many({kind})", best_of(partial(detector.score_many, column)))
    show("score_many(list), one thread", best_of(partial(alone.score_many, names)))
    show("score(name) in a loop", best_of(partial(loop, detector.score, names), 2))
    show("dga serve, single look-ups", serve_seconds(DGA))
    show("the earlier release's dga serve", serve_seconds(arguments.released))
    show("the same forest in scikit-learn, trees alone", scikit_learn_seconds(detector, names))
    show("nDPI's ndpi_check_dga_name, one core", ndpi_seconds(folder / "mixed.txt"))
    show("dgaintel", dgaintel_seconds(arguments.dgaintel, folder / "mixed.txt"))

    numpy = best_of(partial(shell, f"{sys.executable} -c 'import numpy'", folder), 20)
    one = best_of(partial(shell, f"{DGA} score one.txt", folder), 20)
    print(f"One name: {one * 1000:.0f} ms, {one / numpy:.2f} times `import numpy` ({numpy * 1000:.0f} ms)")
    print(
        *(f"Peak memory at {size} million lines: {peak_megabytes(folder, size):.0f} MB" for size in (1, 10)),
        sep="\n",
    )


if __name__ == "__main__":
    main()
