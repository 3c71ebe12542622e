"""The pass or fail status of `dga evaluate`, and the difference between two models."""

import json
import os
import random
import re
import string

import numpy as np
import pytest

from dga import Detector
from dga.evaluation.checks import check_detection, check_drop
from dga.evaluation.intervals import mean_change, mean_rate
from dga.evaluation.metrics import Difference, FamilyDifference
from dga.model import load_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Names, and a model that is the shipped one except that it misses 30 names of the family beta."""
    from dga._util.hashset import build_hashset, fingerprints
    from dga._util.strings import StringArray

    folder, draw = tmp_path_factory.mktemp("checks"), random.Random(0)
    names = ["".join(draw.choices(string.ascii_lowercase, k=20)) + ".com" for _ in range(900)]
    results = Detector().score_many(names)
    names = list(results.take(results.is_dga).names)[:600]
    rows = [f"{name},{'alpha' if row < 500 else 'beta'}" for row, name in enumerate(names)]
    (folder / "dga.csv").write_text("\n".join(["domain,family", *rows]))
    (folder / "few.csv").write_text("\n".join(["domain,family", *rows[:3]]))
    (folder / "benign.txt").write_text("\n".join([names[0], *(f"garden{n}.com" for n in range(999))]))
    established = build_hashset(fingerprints(StringArray.of(names[-30:])))
    load_model().replace({"established": established}).save(folder / "worse.dga")
    return folder


@pytest.fixture
def evaluate(cli, folder):
    def run(arguments, dga="dga.csv", **options):
        return cli(
            "evaluate", "--dga", dga, "--benign", "benign.txt", *arguments.split(), cwd=folder, **options
        )

    return run


WORSE, BETTER = "--model shipped --model worse.dga", "--model worse.dga --model shipped"


@pytest.mark.parametrize(
    ("arguments", "statuses"),
    [
        (WORSE, {}),
        ("--min-detection 100% --max-fpr 5%", {"min_detection": "passed", "max_fpr": "passed"}),
        (f"{WORSE} --min-detection 0.9 --max-drop 10", {"min_detection": "failed", "max_drop": "failed"}),
        (f"{BETTER} --min-detection 0.9 --max-drop 0", {"min_detection": "passed", "max_drop": "passed"}),
        (f"{WORSE} --max-drop 45%", {"max_drop": "passed"}),
        ("--max-fpr 0.0005", {"max_fpr": "failed"}),
        ("--max-fpr 0.009", {"max_fpr": "too few"}),
    ],
)
def test_the_status_and_messages_follow_the_checks(evaluate, arguments, statuses):
    done = evaluate(f"{arguments} --format json")
    answer = json.loads(done.stdout)
    failed = [name.replace("_", "-") for name, status in statuses.items() if status != "passed"]
    assert {check["name"]: check["status"] for check in answer["checks"]} == statuses
    assert (done.returncode, answer["passed"]) == (int(bool(failed)), not failed if statuses else None)
    assert [line.partition(" failed: ")[0] for line in done.stderr.splitlines()] == [
        f"dga: --{name}" for name in failed
    ]


def test_three_names_pass_no_check(evaluate):
    done = evaluate(f"{WORSE} --min-detection 0.9 --max-drop 2", dga="few.csv")
    assert (done.returncode, done.stderr.count("too few")) == (1, 2)


def test_every_output_has_the_difference_and_the_checks(evaluate, folder):
    difference = json.loads(evaluate(f"{WORSE} --format json").stdout)["difference"]
    assert [
        (family, each["lost"], each["gained"], each["change"]["rate"])
        for family, each in difference["families"].items()
    ] == [("beta", 30, 0, -0.3), ("alpha", 0, 0, 0)]
    assert difference["mean"]["rate"] == -0.15

    done = evaluate(f"{WORSE} --max-drop 20 --report page.html")
    assert done.stderr == "dga: --max-drop failed: detection fell by more than 20 points: beta by 30.00\n"
    for text in done.stdout, re.sub("<[^>]*>", " ", (folder / "page.html").read_text("utf-8")):
        assert re.search(r"change, points\s+beta +100 +100.0% +70.0% +30 +0 +-30.0 \(", text)
        assert re.search(r"(?s)Checks of worse.dga: failed.*max drop +failed", text)


@pytest.mark.skipif(os.name != "posix", reason="needs a pipe")
def test_a_closed_pipe_does_not_hide_a_failure(evaluate):
    reading, writing = os.pipe()
    os.close(reading)
    done = evaluate(f"{WORSE} --max-drop 1", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


@pytest.mark.parametrize(
    "arguments",
    ["--max-drop 2", "--min-detection 90", "--min-detection nan", "--max-fpr 0", f"--max-drop -1 {WORSE}"],
)
def test_an_unusable_limit_is_an_error(evaluate, arguments):
    done = evaluate(arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith(f"dga: {arguments.split()[0]} ")


def difference_of(**families):
    """Each family is given as its names gained, lost and in all."""
    each = {name: FamilyDifference(row[1], row[0], mean_change(*row)) for name, row in families.items()}
    return Difference(mean_change(*zip(*families.values(), strict=True)), each)


def test_a_loss_within_sampling_error_passes_and_a_small_family_is_named():
    check = check_drop(difference_of(small=(0, 1, 10), **dict.fromkeys("abcdefgh", (20, 35, 1000))), 1)
    assert (check.status, check.value) == ("passed", 10)
    assert check.warning == "too few names to rule out a larger loss in small"


def test_small_losses_in_many_families_fail_in_the_mean():
    check = check_drop(difference_of(**dict.fromkeys(string.ascii_lowercase, (0, 4, 100))), 1)
    assert check.detail == "detection fell by more than 1 points: the mean by 4.00"


def test_a_rate_exactly_at_its_limit_passes():
    assert check_detection(mean_rate([7000] * 3, [10_000] * 3), 0.7).passed


def test_the_interval_of_a_change_covers_the_truth():
    counts = np.random.default_rng(0).multinomial(300, [0.03, 0.08, 0.89], 1000)
    changes = [mean_change(gained, lost, 300) for gained, lost, _ in counts]
    assert np.mean([each.low <= -0.05 <= each.high for each in changes]) == pytest.approx(0.95, abs=0.025)
