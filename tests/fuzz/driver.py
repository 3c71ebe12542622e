"""Run a target under atheris. The first input to raise at each place is saved, and the run goes on."""

import os
import sys
import time
import traceback
import warnings
from itertools import count
from pathlib import Path

import atheris


def fuzz(target, seeds):
    """The command line is a working folder, the minutes of CPU time to spend, and any libFuzzer options."""
    folder, minutes, options = Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    warnings.simplefilter("ignore")
    places, runs, start = set(), count(1), time.process_time()

    def run(data):
        try:
            target(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            if place not in places:
                places.add(place)
                (folder / place).write_bytes(data)
                traceback.print_exc()
        done = next(runs)
        if time.process_time() - start >= 60 * minutes:
            print(f"{done:,} inputs in {minutes:g} minutes of CPU, {len(places)} findings", flush=True)
            os._exit(bool(places))

    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={folder}/", "-timeout=60", *options], run)
    atheris.Fuzz()
