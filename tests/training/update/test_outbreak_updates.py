"""`dga update --dga findings.jsonl`, from a hunt to the next day's scores."""

import json
import random
import shutil

import pytest
from hunt_logs import HEADER, ORDINARY, generated, rows, visits

import dga
from dga.model import read_model


def made_up(count, seed):
    """Names of a family that the shipped model takes for products' names."""
    draw = random.Random(seed)
    starts, ends = (
        ("cloud", "smart", "home", "secure", "daily"),
        ("sync", "desk", "panel", "update", "portal"),
    )
    numbers = draw.sample(range(10 + seed, 1000, 2), count)
    return [f"{draw.choice(starts)}{draw.choice(ends)}{number}.net" for number in numbers]


TODAY, TOMORROW = made_up(60, 0), made_up(200, 1)


def record(names, outbreak, **changes):
    usual = {"client": outbreak, "resolved_count": 0, "outbreak": outbreak}
    return json.dumps(usual | {"domains": [{"domain": name} for name in names]} | changes) + "\n"


def flagged(names, model=None):
    return dga.Detector(model).score_many(names).is_dga.mean()


@pytest.fixture(scope="module")
def learned(cli, tmp_path_factory):
    """The findings of a day with one infected client, and the model that has learned them."""
    folder = tmp_path_factory.mktemp("outbreak")
    findings, model = folder / "findings.jsonl", folder / "site.dga"
    log = HEADER + "".join(rows(TODAY, step=5) + visits(ORDINARY[:200], step=30))
    findings.write_text(cli("hunt", "--format", "jsonl", input=log).stdout)
    done = cli("update", "--dga", findings, "-o", model)
    assert (done.returncode, done.stderr) == (0, "")
    return findings, model


def test_tomorrows_first_name_is_flagged_as_the_outbreak(cli, learned):
    findings, model = learned
    finding = json.loads(findings.read_text())
    assert max(flagged(TODAY), flagged(TOMORROW)) < 0.2
    assert set(TOMORROW).isdisjoint(TODAY)
    before, after = (
        json.loads(cli("score", "--model", each, "--format", "jsonl", input=TOMORROW[0]).stdout)
        for each in ("shipped", model)
    )
    assert (before["verdict"], after["verdict"], after["family"]) == ("benign", "dga", finding["outbreak"])
    assert flagged(TOMORROW, model) > 0.95


def test_the_false_positive_bound_holds(learned, tiny_corpus):
    assert 0 < read_model(learned[1]).manifest.added_false_positives <= 0.11
    benign = ORDINARY + tiny_corpus.benign.read_text().split()
    assert flagged(benign, learned[1]) - flagged(benign) <= 0.11 * dga.DEFAULT_FPR


def test_the_same_findings_again_add_no_rule(cli, learned, tmp_path):
    model = shutil.copy(learned[1], tmp_path / "site.dga")
    done = cli("update", "--model", model, "--dga", learned[0], "-o", model)
    assert done.returncode == 0 and "known already" in done.stdout
    assert model.read_bytes() == learned[1].read_bytes()


def test_outbreaks_that_cannot_be_learned_are_reported_and_fail_no_other(cli, tmp_path):
    (findings := tmp_path / "findings.jsonl").write_text(
        record(generated(3), "00000001")
        + record(ORDINARY[:300], "00000002")
        + record(generated(20, 1), "00000003", id="a", status="false")
        + record(["quietmeadowpress.net"], "00000004", subdomains=[{"domain": "quietmeadowpress.net"}])
        + record(TODAY, "00000005", family="suppobox") * 3
    )
    done = cli("update", "--dga", findings, "-o", model := tmp_path / "site.dga")
    assert done.returncode == 0, done.stderr
    table = {line.split()[0]: line for line in done.stdout.splitlines()}
    assert "that takes 15 names" in table["00000001"] and "not learned" in table["00000002"]
    assert table["suppobox"].split()[1] == "60"
    assert "tunnels or generated subdomains 1, names of false findings 20" in done.stdout
    assert read_model(model).families == [*dga.Detector().model.families, "suppobox"]
    assert flagged(TOMORROW, model) > 0.95


def test_the_family_option_names_an_outbreak(cli, learned, tmp_path):
    assert cli("update", "--dga", learned[0], "--family", "NewBot", "-o", tmp_path / "m").returncode == 0
    assert dga.Detector(tmp_path / "m").score(TOMORROW[0]).family == "newbot"


@pytest.mark.parametrize(
    "text",
    ["", "\ufeff\r\n", record(generated(3), "00000001"), record(generated(20), "00000001", status="false")],
    ids=["empty", "blank", "too few", "false"],
)
def test_a_day_with_nothing_to_learn_succeeds_and_loses_nothing(cli, learned, tmp_path, text):
    (findings := tmp_path / "findings.jsonl").write_text(text, "utf-8")
    model = shutil.copy(learned[1], tmp_path / "site.dga")
    done = cli("update", "--dga", findings, "-o", model)
    assert done.returncode == 0 and "is left as it was" in done.stderr
    assert model.read_bytes() == learned[1].read_bytes()
    assert not list(tmp_path.glob("*.old"))


def test_a_clean_day_still_writes_the_file_that_a_job_expects(cli, learned, tmp_path):
    output = tmp_path / "candidate.dga"
    done = cli("update", "--model", learned[1], "--dga", "-", "--input-format", "findings", "-o", output)
    assert done.returncode == 0 and "is a copy of the base" in done.stderr
    assert output.read_bytes() == learned[1].read_bytes()


@pytest.mark.parametrize(
    ("option", "name", "text", "message"),
    [
        ("--dga", "feed.txt", "", "--input-format findings"),
        ("--dga", "findings.jsonl", record(TODAY, "00000001")[:200], "damaged records: 1"),
        ("--benign", "findings.jsonl", record(TODAY, "00000001"), "cannot serve as benign"),
    ],
    ids=["empty feed", "cut short", "as benign"],
)
def test_other_inputs_with_nothing_to_learn_are_errors(cli, tmp_path, option, name, text, message):
    (tmp_path / name).write_text(text)
    done = cli("update", option, tmp_path / name, "-o", tmp_path / "site.dga")
    assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "site.dga").exists()
