"""Add a verdict to each JSON event on standard input, as it arrives.

Usage: python examples/enrich.py query < tests/samples/zeek.json
"""

import json
import sys
from dataclasses import asdict

import dga

field = sys.argv[1]
detector = dga.Detector(fpr=0.001, allow=["example.com"])

for line in filter(str.strip, sys.stdin):
    event = json.loads(line)
    if field in event:
        event["dga"] = asdict(detector.score(event[field]))
    print(json.dumps(event), flush=True)
