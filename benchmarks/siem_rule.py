"""The usual SIEM rule, as a baseline for dga hunt: ten distinct names fail on one client within an hour.

usage: python benchmarks/siem_rule.py LOG
"""

import json
import sys
from collections import defaultdict

from dga.readers import Outcome, Reader

MIN_NAMES, HOUR = 10, 3600


def main(log: str) -> None:
    failures = defaultdict(dict)  # for each client, when each name first failed
    for batch in Reader(log, details=True):
        for name, client, time, outcome in zip(
            batch.names, batch.clients, batch.times, batch.outcomes, strict=True
        ):
            if outcome == Outcome.NXDOMAIN:
                failures[client].setdefault(name, time)
    for client, first_failed in failures.items():
        times = sorted(first_failed.values())
        if any(last - first <= HOUR for first, last in zip(times, times[MIN_NAMES - 1 :], strict=False)):
            print(json.dumps({"client": client, "resolved": []}))


if __name__ == "__main__":
    main(sys.argv[1])
