"""A Splunk external lookup: CSV in, the same rows out with the dga_ columns filled in.

Copy this file to an app's bin/ folder, and add to its transforms.conf:

    [dga]
    external_cmd = splunk_lookup.py domain /opt/dga/bin/python
    fields_list = domain, dga_score, dga_verdict, dga_family, dga_reason

Then search with `... | lookup dga domain AS query`. The first argument is the key's column. The second is a
Python that has dga installed, since Splunk starts the script with its own.
"""

import csv
import os
import sys

COLUMNS = ["dga_score", "dga_verdict", "dga_family", "dga_reason"]


def look_up(key):
    import dga

    for stream in sys.stdin, sys.stdout:  # Splunk matches rows by the key, so every byte of it must survive
        stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    csv.field_size_limit(2**31 - 1)
    reader = csv.DictReader(sys.stdin)
    writer = csv.DictWriter(sys.stdout, dict.fromkeys([*(reader.fieldnames or [key]), *COLUMNS]))
    writer.writeheader()
    for row in reader:
        result = dga.score(row[key])
        score = None if result.score is None else f"{result.score:.6f}"
        row.update(
            dga_score=score, dga_verdict=result.verdict, dga_family=result.family, dga_reason=result.reason
        )
        writer.writerow(row)


key, *python = sys.argv[1:]
if python:
    os.environ.pop("LD_LIBRARY_PATH", None)  # it points at Splunk's own libraries
    os.execv(python[0], [python[0], "-I", __file__, key])
look_up(key)
