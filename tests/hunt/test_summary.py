"""What a hunt says that it read, and could not judge."""

import gzip
import io
from datetime import UTC, datetime

import pytest
from hunt_logs import CLIENT, HEADER, START, generated, log, rows

import dga
from dga.errors import InputError
from dga.hunt import Hunter, store
from dga.hunt.coverage import InputSummary
from dga.readers import Reader

pytestmark = pytest.mark.filterwarnings("ignore::dga.errors.DgaWarning")


def summary_of(*logs):
    hunter = Hunter()
    for each in logs:
        hunter.read(each)
    hunter.findings()
    return hunter.summary()


def test_a_whole_log_has_no_gaps():
    hunter = Hunter(dga.Detector(fpr=0.01))
    hunter.read(log(rows(generated(30))))
    summary = hunter.summary()
    assert summary.inputs == (InputSummary("input", "zeek", 30, 30, 30, 30, 0, 0, None),)
    assert (summary.lookups, summary.gaps, summary.fpr) == (30, (), 0.01)
    assert summary.first_seen == datetime.fromtimestamp(START, UTC)
    assert summary.last_seen == datetime.fromtimestamp(START + 29, UTC)


def test_the_shares_are_of_all_inputs():
    names = io.BytesIO("\n".join(generated(10)).encode())
    summary = summary_of(log(rows(generated(20)) + rows(generated(10), rcode="-")), names)
    assert (summary.client_share, summary.time_share, summary.rcode_share) == (0.75, 0.75, 0.5)
    assert [gap.split(",")[0] for gap in summary.gaps] == [
        "input: no clients",
        "input: no times",
        "input: no response codes",
    ]
    assert summary.first_seen == datetime.fromtimestamp(START, UTC)


def test_nothing_read():
    summary = summary_of(log([]))
    assert (summary.lookups, summary.client_share, summary.first_seen, summary.last_seen) == (
        0,
        0,
        None,
        None,
    )
    assert summary.gaps == ("input: no look-ups, so nothing was judged",)


def test_damaged_and_unjudged_records_are_gaps():
    summary = summary_of(log([*rows(generated(30)), "cut\tshort\n", *rows(["-"])]))
    assert (summary.inputs[0].damaged, summary.inputs[0].unjudged) == (1, 1)
    assert summary.gaps == (
        "input: damaged records were left out: 1",
        "input: records that may be look-ups were not judged: 1",
    )


def test_each_failed_input_is_named_with_its_cause(tmp_path):
    cut, hunter = tmp_path / "cut.gz", Hunter()
    cut.write_bytes(gzip.compress((HEADER + "".join(rows(generated(500)))).encode())[:-100])
    for each in tmp_path / "gone.log", cut, Reader(log(rows(generated(30))), field="id.orig_h", details=True):
        with pytest.raises((InputError, OSError)):
            hunter.read(each)
    gone, truncated, misread = hunter.summary().gaps[:3]
    assert gone == f"{tmp_path / 'gone.log'}: failed: No such file or directory"
    assert truncated.startswith(f"{cut}: failed: the gzip data")
    assert misread == "input: failed: 30 of 30 look-ups are of addresses or invalid names"


def test_dropped_evidence_is_a_gap(monkeypatch):
    monkeypatch.setattr(store, "MAX_CLIENT_ROWS", 50)
    assert summary_of(log(rows(generated(100)))).gaps == (
        f"{CLIENT} has too many little-known names, and only some were judged",
    )


def test_the_callers_problems_are_gaps():
    assert Hunter().summary([InputError("logs: no files there")]).gaps == ("logs: no files there",)
