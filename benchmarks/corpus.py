"""Sort the training corpus's benign names into the lists that `dga train` takes, and print that command.

usage: python benchmarks/corpus.py CORPUS/train FOLDER
"""

import csv
import gzip
import hashlib
import shlex
import sys
from collections import defaultdict
from pathlib import Path

VISITED = {"c23", "c25"}
CALIBRATION_SHARE = 0.2
MIMICRY = ("charbot", "manuelita")


def list_for(domain: str, sources: set[str], is_ranked: bool) -> str:
    if sources & VISITED:
        drawn = hashlib.sha256(domain.partition(".")[0].encode()).digest()[0] < 256 * CALIBRATION_SHARE
        return "calibration" if drawn and not is_ranked else "sites"
    if "cn" in sources:
        return "china"
    return "international" if "ctail" in sources else "listed"


def is_established(sources: set[str], is_ranked: bool) -> bool:
    """Any one list holds malware, so ask for three years, or for a high rank and a second list."""
    years = {source[1:] for source in sources if source[1:].isdigit()}
    return len(years) >= 3 or (is_ranked and len(sources) >= 2)


def write_lists(train: Path, folder: Path) -> None:
    lists = defaultdict(list)
    with gzip.open(train / "benign.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            sources, is_ranked = set(row["lists"].split()), bool(row["rank"])
            lists[list_for(row["domain"], sources, is_ranked)].append(row["domain"])
            if is_established(sources, is_ranked):
                lists["established"].append(row["domain"])
    folder.mkdir(parents=True, exist_ok=True)
    for name, domains in lists.items():
        (folder / f"{name}.txt").write_text("\n".join(domains) + "\n")


def train_command(train: Path, folder: Path) -> list[str]:
    command = ["dga", "train", "--public", "--dga", str(train / "dga.csv.gz")]
    for name in "sites", "listed", "china", "international":
        command += ["--benign", str(folder / f"{name}.txt")]
    command += [
        "--calibrate",
        str(folder / "calibration.txt"),
        "--established",
        str(folder / "established.txt"),
    ]
    for family in MIMICRY:
        command += ["--exclude-family", family]
    return command


if __name__ == "__main__":
    train, folder = map(Path, sys.argv[1:])
    write_lists(train, folder)
    print(shlex.join(train_command(train, folder)))
