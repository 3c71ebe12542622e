"""Measure what `dga update` makes of 30 and of 150 names of each registered family.

usage: python benchmarks/teach.py CORPUS

Each family is taught alone to the shipped model, and judged on its other names.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from new_families import by_family

import dga
from dga.readers import Reader

COUNTS = 30, 150


def taught(names: list[str], count: int, benign: list[str], folder: Path) -> str:
    """Return the shares of the other names and of the benign ones that are then flagged."""
    if len(names) <= count:
        return "too few names"
    (feed := folder / "names.txt").write_text("\n".join(names[:count]))
    command = ["dga", "update", "--dga", feed, "--family", "new", "-o", folder / "new.dga"]
    if subprocess.run(command, capture_output=True).returncode:
        return "refused"
    detector = dga.Detector(folder / "new.dga")
    found, flagged = (detector.score_many(each).is_dga.mean() for each in (names[count:], benign))
    return f"{found:.1%} at {flagged:.3%}"


def main(corpus: Path) -> None:
    benign = [name for batch in Reader(corpus / "test/benign-sites.csv.gz") for name in batch.names]
    print(f"{'':18}{'before':>8}", *(f"{f'{count} names':>18}" for count in COUNTS))
    for family, names in by_family(corpus / "test/dga-registered.csv.gz").items():
        random.Random(0).shuffle(names)
        with tempfile.TemporaryDirectory() as folder:
            results = [f"{taught(names, count, benign, Path(folder)):>18}" for count in COUNTS]
        print(f"{family:18}{dga.Detector().score_many(names).is_dga.mean():8.1%}", *results, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
