"""Compare detection with the published detectors that install from a registry.

usage: python benchmarks/peer_detection.py CORPUS [--dgad PYTHON] [--dgaintel PYTHON]

Each PYTHON is that of an environment with the peer: see docs/model-card.md. nDPI needs Debian's libndpi-dev.
"""

import argparse
import random
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from new_families import by_family
from numpy.typing import NDArray
from peers import HAS_NDPI, ndpi_verdicts

import dga
from dga.readers import Reader

PER_FAMILY, BENIGN = 100, 30_000
# Each prints a score for each name on standard input. dgad's is that of a name's highest label.
SCRIPTS = {
    "dgad": """
import sys, numpy, tldextract
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # it would go online
from dgad.prediction import Detective
from dgad.schema import Domain
model = Detective().model_binary.data
size = model.input_shape[1]
domains = [Domain(name, padded_length=size) for name in sys.stdin.read().split()]
rows = [word.padded_token_vector[:size] for domain in domains for word in domain.words]
scores = iter(model.predict(numpy.array(rows), batch_size=512, verbose=0)[:, 0])
print(*(max([next(scores) for _ in domain.words]) for domain in domains))
""",
    "dgaintel": """
import sys, dgaintel
names = [name[:82] for name in sys.stdin.read().split()]
for first in range(0, len(names), 2000):
    print(*dgaintel.get_prob(names[first : first + 2000], raw=True))
""",
}

Scores = NDArray[np.float64]


def script_scores(python: str, script: str, names: list[str]) -> Scores:
    printed = subprocess.check_output([python, "-c", script], input="\n".join(names), text=True)
    return np.array(printed.split(), float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    for peer in SCRIPTS:
        parser.add_argument(f"--{peer}", metavar="PYTHON")
    options, draw = parser.parse_args(), random.Random(0)
    sites = [name for batch in Reader(options.corpus / "test/benign-sites.csv.gz") for name in batch.names]
    sets = {}
    for name in "dga", "dga-new", "dga-registered":
        families = by_family(options.corpus / f"test/{name}.csv.gz").values()
        sets[name] = [draw.sample(names, min(len(names), PER_FAMILY)) for names in families]
    benign = draw.sample(sites, BENIGN)
    names = [*benign, *(name for families in sets.values() for names in families for name in names)]
    detectors: dict[str, Callable[[list[str]], Scores]] = {
        "dga": lambda names: np.nan_to_num(dga.Detector().score_many(names).scores)
    }
    for peer, script in SCRIPTS.items():
        if python := getattr(options, peer):
            detectors[peer] = partial(script_scores, python, script)
    if HAS_NDPI:
        detectors["nDPI"] = ndpi_verdicts
    print(f"{'':10}{'FPR':>8}", *(f"{name:>15}" for name in sets))
    for detector, score in detectors.items():
        scores = dict(zip(names, score(names), strict=True))
        ranked = np.sort([scores[name] for name in benign])[::-1]
        for threshold in [0] if detector == "nDPI" else ranked[[BENIGN // 100, BENIGN // 1000]]:
            found = (
                np.mean([np.mean([scores[name] > threshold for name in names]) for names in families])
                for families in sets.values()
            )
            print(f"{detector:10}{(ranked > threshold).mean():8.2%}", *(f"{share:15.1%}" for share in found))


if __name__ == "__main__":
    main()
