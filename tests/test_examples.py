"""The scripts in examples/ run as their docstrings say."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

import dga

ROOT = Path(__file__).parents[1]
DGA_NAME = "xjkqwzrtplmvbn.com"


def run(script, *arguments, stdin=b""):
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / script, *arguments], input=stdin, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode(errors="surrogateescape")


def test_the_shipped_model_gets_the_example_names_right(cli):
    rows = cli("score", ROOT / "examples/domains.txt").stdout.splitlines()
    assert [row.split("\t")[2] for row in rows] == ["benign"] * 5 + ["dga"] * 4 + ["skipped", "invalid"]


def test_enrich_keeps_each_event_and_adds_its_result():
    events = [{"id": 1, "query": DGA_NAME}, {"id": 2}]
    output = run("enrich.py", "query", stdin="\n\n".join(map(json.dumps, events)).encode())
    events[0]["dga"] = asdict(dga.score(DGA_NAME))
    assert list(map(json.loads, output.splitlines())) == events


def test_dataframe_prints_the_flagged_rows(tmp_path):
    (tmp_path / "queries.csv").write_text(f"client,query\nclean,wikipedia.org\nblank,\ninfected,{DGA_NAME}\n")
    header, row = map(str.split, run("dataframe.py", tmp_path / "queries.csv", "query").splitlines())
    assert header == ["client", "query", "dga_score", "dga_family"]
    assert (row[:2], float(row[2])) == (["infected", DGA_NAME], dga.score(DGA_NAME).score)


@pytest.mark.parametrize("python", [[], [sys.executable]], ids=["directly", "handed over"])
def test_splunk_gets_its_keys_back_unchanged(python):
    keys = [f"WWW.{DGA_NAME.upper()}.", " Wikipedia.org", "bücher.de", "=1+1", 'a,"b"\r\nc', "\udcff.com", ""]
    request = io.StringIO()
    csv.writer(request).writerows([["dga_verdict", "domain"], *(["", key] for key in keys)])
    output = run(
        "splunk_lookup.py", "domain", *python, stdin=request.getvalue().encode(errors="surrogateescape")
    )
    rows = list(csv.DictReader(io.StringIO(output, newline="")))
    assert [row["domain"] for row in rows] == keys
    assert [row["dga_verdict"] for row in rows] == ["dga", "benign", "benign", *["invalid"] * 4]
    assert (float(rows[0]["dga_score"]), rows[-1]["dga_score"]) == (dga.score(DGA_NAME).score, "")
