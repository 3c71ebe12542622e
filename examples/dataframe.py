"""Score a column of a CSV file with pandas, and print the flagged rows, worst first.

Usage: python examples/dataframe.py queries.csv query
"""

import sys

import pandas as pd

import dga

path, column = sys.argv[1:]
frame = pd.read_csv(path, dtype={column: "string"})

results = dga.Detector().score_many(frame[column])
frame = frame.assign(dga_score=results.scores, dga_family=results.families)

print(frame[results.is_dga].sort_values("dga_score", ascending=False).to_string(index=False))
