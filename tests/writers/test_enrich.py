"""Records pass through whole, with the results added."""

import csv
import io
import json

import numpy as np
import pytest
from test_readers import SAMPLES, Drip, column, reading

from dga.errors import InputError
from dga.model import shipped_model
from dga.model.scorer import FIRST_FLAGGED
from dga.readers import Reader
from dga.results import Decision, Results
from dga.writers.enrich import Enricher

TITLES = "dga_domain,dga_score,dga_verdict,dga_family,dga_reason"
BENIGN = (250_000, Decision("benign", None, None))
RESULTS = {
    "two.example.net": (987_654, Decision("dga", "alpha", None)),
    "formula.example": (750_000, Decision("dga", "=1+1", None)),
    "wpad": (-1, Decision("skipped", None, "one label, no suffix")),
}
UNFLAGGED = [BENIGN[1], *[RESULTS["wpad"][1]] * (FIRST_FLAGGED - 1)]
DECISIONS = (*UNFLAGGED, RESULTS["two.example.net"][1], RESULTS["formula.example"][1])


def score_many(names):
    """Fixed results, so that these tests do not move with the model."""
    rows = [RESULTS.get(name.rstrip("."), BENIGN) for name in names]
    scores = np.array([score for score, _ in rows], np.int32)
    decision_ids = np.array([DECISIONS.index(decision) for _, decision in rows], np.int16)
    return Results(names, scores, decision_ids, DECISIONS, shipped_model().scorer.featurizer.parser)


def enriched(batches, **options):
    enricher = Enricher(**options)
    output = b"".join(
        enricher.header(batch.records) + enricher.render(batch.records, score_many(batch.names))
        for batch in batches
    )
    return output.decode(errors="surrogateescape")


def enrich(*inputs, field=None, **options):
    return enriched(
        (batch for data in inputs for batch in reading(data, records=True, field=field)), **options
    )


def test_a_table_keeps_its_cells_as_written():
    text = b'id;domain;note\r\n007;two.example.net;"a\nb ""c"""\r\n008;;caf\xe9\r\n009;wpad;\r\n'
    assert enrich(text) == (
        f"id;domain;note;{TITLES.replace(',', ';')}\n"
        '007;two.example.net;"a\nb ""c""";example.net;0.987654;dga;alpha;\n'
        "008;;caf\udce9;;;;;\n"
        "009;wpad;;;;skipped;;one label, no suffix\n"
    )


def test_results_stay_under_their_titles_in_ragged_rows():
    rows = list(csv.DictReader(io.StringIO(enrich("domain,note\nwpad\nformula.example,a,surplus\n"))))
    assert (rows[0]["note"], rows[0]["dga_reason"]) == ("", "one label, no suffix")
    assert (rows[1]["dga_family"], rows[1][None]) == ("'=1+1", ["surplus"])


def test_the_header_comes_once():
    text = "domain,n\ntwo.example.net,1\nexample.com,2\n"
    row = "two.example.net,1,example.net,0.987654,dga,alpha,\n"
    assert enrich(text, text, only_dga=True) == f"domain,n,{TITLES}\n{row}{row}"
    assert enrich("domain,n\n") == f"domain,n,{TITLES}\n"


def test_a_table_without_a_header_gets_none():
    first = (SAMPLES / "umbrella.csv").read_text().splitlines()[0]
    assert enrich(first) == f"{first},example.com,0.250000,benign,,\n"


def test_zeek_stays_a_zeek_log():
    output = enrich((SAMPLES / "zeek.log").read_text(), elastic=True)
    lines = output.splitlines()
    assert {line.count("\t") for line in lines if line.startswith(("#fields", "#types"))} == {13}
    assert lines[-3].endswith("\tNXDOMAIN\t-\texample.net\t0.987654\tdga\talpha\t-\t1\t0.987654")
    assert lines[-1].endswith("192.0.2.53" + "\t-" * 10)
    assert column(reading(output, field="dga_verdict")) == ["benign", "dga", "benign"]


def test_json_numbers_stay_as_written():
    text = '[{\n  "n": 1.50e0, "big": 123456789012345678901234,\n  "domain": "two.example.net"\n}, {}]'
    assert enrich(text) == (
        '{"n": 1.50e0, "big": 123456789012345678901234,"domain": "two.example.net",'
        '"dga":{"domain":"example.net","score":0.987654,"verdict":"dga","family":"alpha","reason":null}}\n{}\n'
    )


@pytest.mark.parametrize("file", ["suricata2.json", "coredns.json", "ecs.json"])
def test_every_json_record_comes_through_in_order(file):
    lines = (SAMPLES / file).read_text().splitlines()
    records = [json.loads(line) for line in enrich("\n".join(lines)).splitlines()]
    verdicts = [record.pop("dga", {}).get("verdict") for record in records]
    assert records == list(map(json.loads, lines))
    assert [verdict == "dga" for verdict in verdicts] == ["two.example.net" in line for line in lines]


def test_a_damaged_record_does_not_shift_the_results():
    text = '{"domain":"a.example"}\n{"domain":\n{"domain":"two.example.net","x":1}\n'
    assert json.loads(enrich(text, only_dga=True))["x"] == 1


def test_a_record_gets_the_result_of_its_most_suspicious_name():
    output = enrich('{"names":["a.example","two.example.net","wpad"]}', field="names")
    assert json.loads(output)["dga"]["domain"] == "example.net"


def test_elastic_fields():
    text = "".join(f'{{"domain":"{name}"}}\n' for name in ("two.example.net", "a.example", "wpad"))
    output = enrich(text, elastic=True)
    assert '"ml_is_dga":{"malicious_prediction":1,"malicious_probability":0.987654}' in output
    assert '"ml_is_dga":{"malicious_prediction":0,"malicious_probability":0.250000}' in output
    assert output.count("ml_is_dga") == 2


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["domain,DGA_score\na.example,1\n"], "already has a field 'DGA_score'"),
        (['{"domain":"a.example","dga":1}'], "already has a field 'dga'"),
        (['{"domain":"a.example","ml_is_dga":{}}'], "already has a field 'ml_is_dga'"),
        (["domain,n\na.example,1\n", "n,domain\n1,a.example\n"], "columns differ"),
        (["domain,n\na.example,1\n", '{"domain":"a.example"}'], "columns differ"),
    ],
)
def test_inputs_that_cannot_be_enriched_are_refused(inputs, message):
    with pytest.raises(InputError, match=message):
        enrich(*inputs, elastic=True)


def test_only_a_top_level_key_clashes():
    assert '"verdict":"benign"' in enrich('{"domain":"a.example","tag":"dga","inner":{"dga":1}}')


def test_chunking_does_not_change_the_output():
    data = (SAMPLES / "table.csv").read_bytes()
    assert enriched(Reader(Drip(data.splitlines(keepends=True)), records=True)) == enrich(data)


def test_a_domain_cannot_start_a_formula():
    assert enrich("n,domain\n1,-a.com\n").endswith("1,-a.com,'-a.com,0.250000,benign,,\n")
