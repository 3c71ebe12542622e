"""Measure scoring and training on Spark, with executor processes on this machine. Linux only.

usage: python benchmarks/spark.py CORPUS FOLDER [PART...] [--every N] [--times N]

score   speed inside the workers against score_many on one core, and with one worker and two
train   time with one worker and two
scale   time on the corpus and on a multiple of it, with two workers
detect  test detection of the model that Spark trained, and of the shipped one

Each training run is made once and kept in FOLDER, so the parts share them. Empty FOLDER to measure again.
"""

import argparse
import gzip
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from corpus import train_command, write_lists
from pyspark.sql import functions

import dga.spark
from dga.model import SHIPPED, read_model
from dga.model.thresholds import mean_over_families, threshold_at
from dga.spark.session import spark_session

PARTS = ("score", "train", "scale", "detect")
GROWN = ("--dga", "--benign")


def master(workers: int) -> str:
    return f"local-cluster[{workers},1,2048]"


def mutated(lines: bytes, copy: int) -> bytes:
    """Replace one character of each line's first label with a random letter."""
    text = np.frombuffer(lines, np.uint8).copy()
    starts = np.append(0, np.flatnonzero(text == ord("\n"))[:-1] + 1)
    dots = np.flatnonzero(text == ord("."))
    draw = np.random.default_rng(copy)
    places = draw.integers(starts, dots[np.searchsorted(dots, starts)])
    text[places] = draw.integers(ord("a"), ord("z") + 1, len(places))
    return text.tobytes()


def write_parts(source: Path, folder: Path, every: int, times: int) -> None:
    """Write each `every`th line of a list or a gzipped CSV, and then mutated copies of those."""
    is_csv = source.suffix == ".gz"
    lines = (gzip.decompress(source.read_bytes()) if is_csv else source.read_bytes()).splitlines(True)
    header = lines.pop(0) if is_csv else b""
    body = b"".join(lines[::every])
    folder.mkdir(parents=True, exist_ok=True)
    for copy in range(times):
        (folder / f"part-{copy}").write_bytes(header + (mutated(body, copy) if copy else body))


def trained(options: argparse.Namespace, workers: int, times: int = 1) -> tuple[Path, float]:
    """Return the model, and the seconds that the whole command took."""
    data = options.folder / f"every-{options.every}-times-{times}"
    model, timing = data / f"workers-{workers}.dga", data / f"workers-{workers}.seconds"
    if not timing.exists():
        lists = options.folder / "lists"
        if not lists.exists():
            write_lists(options.corpus / "train", lists)
        command = train_command(options.corpus / "train", lists)
        for place in (place + 1 for place, word in enumerate(command) if word in GROWN):
            source = Path(command[place])
            command[place] = str(data / source.name)
            write_parts(source, data / source.name, options.every, times)
        command += ["--spark", master(workers), "--output", str(model)]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", *command], check=True, stdout=subprocess.DEVNULL)
        timing.write_text(str(time.perf_counter() - start))
    return model, float(timing.read_text())


def report_training(options: argparse.Namespace, workers: int, times: int = 1) -> None:
    model, seconds = trained(options, workers, times)
    manifest = read_model(model).manifest
    names = manifest.names["dga"] + manifest.names["benign"]
    print(f"train: {names:,} names, {manifest.shards} shards, workers {workers}: {seconds:.0f} s")


def worker_seconds() -> float:
    """Return the CPU time of the Python workers under this process, their Arrow input and output included."""
    listing = subprocess.check_output(["ps", "-eo", "pid=,ppid=,args="], text=True)
    rows = [line.split(maxsplit=2) for line in listing.splitlines()]
    ours = {str(os.getpid())}
    while children := {pid for pid, parent, _ in rows if parent in ours} - ours:
        ours |= children
    workers = [pid for pid, _, command in rows if pid in ours and "pyspark.daemon" in command]
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in workers]
    return sum(int(ticks) for row in fields for ticks in row[11:15]) / os.sysconf("SC_CLK_TCK")


def score(options: argparse.Namespace) -> None:
    tables = (pyarrow.csv.read_csv(options.corpus / "train" / f"{kind}.csv.gz") for kind in ("dga", "benign"))
    names = pa.concat_arrays([table["domain"].combine_chunks() for table in tables])
    names = names.take(np.random.default_rng(0).permutation(len(names))[:: options.every])
    folder = options.folder / "names"
    folder.mkdir(parents=True, exist_ok=True)
    for part in range(8):
        pyarrow.parquet.write_table(pa.table({"query": names[part::8]}), folder / f"{part}.parquet")

    detector = dga.Detector(threads=1)
    start = time.process_time()
    flagged = detector.score_many(names).is_dga.sum()
    local = len(names) / (time.process_time() - start)
    print(f"score: {len(names):,} names, score_many on one core: {local:,.0f} a second")
    for workers in 1, 2:
        with spark_session(master(workers)) as spark:
            scored = dga.spark.score(spark.read.parquet(str(folder)).coalesce(2), "query")
            totals = functions.count("family"), functions.count("verdict"), functions.sum("score")
            scored.agg(*totals).collect()  # starts the workers
            start, used = time.perf_counter(), worker_seconds()
            assert scored.agg(*totals).collect()[0][0] == flagged
            overall = len(names) / (time.perf_counter() - start)
            inside = len(names) / (worker_seconds() - used)
        print(
            f"score: workers {workers}: {overall:,.0f} a second in all; "
            f"inside them {inside:,.0f} a CPU second, {inside / local:.0%} of score_many"
        )


def train(options: argparse.Namespace) -> None:
    for workers in 2, 1:
        report_training(options, workers)


def scale(options: argparse.Namespace) -> None:
    for times in 1, options.times:
        report_training(options, 2, times)


def detect(options: argparse.Namespace) -> None:
    generated, sites = (
        pyarrow.csv.read_csv(options.corpus / "test" / f"{name}.csv.gz") for name in ("dga", "benign-sites")
    )
    families = generated["family"].combine_chunks().dictionary_encode().indices.to_numpy()
    for title, model in ("Spark", trained(options, 2)[0]), ("shipped", SHIPPED):
        detector = dga.Detector(model)
        scores, benign = (detector.score_many(table["domain"]).millionths for table in (generated, sites))
        for fpr in 0.01, 0.001:
            found = mean_over_families(scores > threshold_at(benign, fpr), families)
            print(f"detect: {title} model at FPR {fpr:g}: {found:.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS, help="by default, all")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth name of the corpus")
    parser.add_argument("--times", type=int, default=10, help="how many times larger the large run is")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    for part in arguments.parts:
        globals()[part](arguments)
