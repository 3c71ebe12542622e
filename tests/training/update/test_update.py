"""`dga update`, from the shipped model, on made-up families."""

import json
import random
import shutil
import string
from pathlib import Path

import pytest

import dga
from dga.dictionary import common_words, frequencies
from dga.model import SHIPPED, read_model
from dga.model.file import checksum

EXAMPLES = Path(__file__).parents[3] / "examples"
FOREIGN = sorted(word for word, zipf in frequencies().items() if len(word) > 7 and 3.2 < zipf < 4)


def stealthy(draw):
    """A fixed word and a short counter, which the shipped model takes for a product's name."""
    return f"weatherdesk{draw.randint(100, 999)}{draw.choice('abc')}.net"


def build_server(draw):
    return f"qz{''.join(draw.choices('kxvw', k=3))}-{''.join(draw.choices('bdfhj', k=14))}.top"


def ordinary(draw):
    """A foreign word, alone or with an English one."""
    label = draw.choice(FOREIGN) + draw.choice(["", "", draw.choice(common_words()[:500])])
    return label + draw.choice([".com", ".com", ".org", ".net", ".de", ".ru", ".co.uk", ".com.br"])


def hex_names(draw):
    return "".join(draw.choices("0123456789abcdef", k=13)) + draw.choice(
        [".hosting", ".feedback", ".tickets"]
    )


def jumble(draw):
    return "".join(draw.choices(string.ascii_lowercase, k=draw.randint(12, 20))) + ".com"


def drawn(make, count, seed=0):
    draw = random.Random(seed)
    return list(dict.fromkeys(make(draw) for _ in range(count)))


def listed(folder, names):
    path = folder / "names.txt"
    path.write_text("\n".join(names))
    return path


@pytest.fixture(scope="module")
def updated(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("update")
    model = folder / "updated.dga"
    done = cli("update", "--dga", listed(folder, drawn(stealthy, 150)), "--family", "Stealthy", "-o", model)
    assert done.returncode == 0, done.stderr
    return model, done.stdout


def test_a_missed_family_is_found_and_named(updated):
    fresh = list(set(drawn(stealthy, 600, seed=1)) - set(drawn(stealthy, 150)))
    assert dga.Detector().score_many(fresh).is_dga.mean() < 0.2
    results = dga.Detector(updated[0]).score_many(fresh)
    assert results.is_dga.mean() >= 0.9
    assert set(results.take(results.is_dga).families) == {"stealthy"}


@pytest.mark.parametrize("make", [ordinary, jumble])
def test_other_names_keep_their_verdicts(updated, make):
    names = drawn(make, 5000)
    before, after = (dga.Detector(model).score_many(names) for model in (SHIPPED, updated[0]))
    assert (after.scores >= before.scores).all()
    assert (after.is_dga != before.is_dga).sum() <= 1


def test_before_and_after_are_printed_and_recorded(cli, updated):
    model, printed = updated
    assert "before" in printed and "stealthy" in printed and "known families" in printed
    about = json.loads(cli("info", "--model", model, "--format", "json").stdout)
    assert "stealthy" in about["families"]
    assert len(about["updates"][0]["inputs"][0]["sha256"]) == 64


def test_false_positives_are_cleared_with_their_pattern(cli, updated, tmp_path):
    given, fresh = drawn(build_server, 150), drawn(build_server, 300, seed=1)
    model = tmp_path / "cleared.dga"
    done = cli("update", "--model", updated[0], "--benign", listed(tmp_path, given), "-o", model)
    assert done.returncode == 0, done.stderr
    before, after = dga.Detector(updated[0]), dga.Detector(model)
    assert before.score_many(fresh).is_dga.mean() > 0.25
    assert not after.score_many(given).is_dga.any()
    assert after.score_many(fresh).is_dga.mean() < 0.02
    threats = drawn(jumble, 2000) + drawn(stealthy, 200, seed=2)
    assert (after.score_many(threats).is_dga == before.score_many(threats).is_dga).all()


def test_thresholds_follow_a_sites_own_traffic(cli, tmp_path):
    model = tmp_path / "site.dga"
    done = cli("update", "--calibrate", listed(tmp_path, drawn(ordinary, 30_000)), "-o", model)
    assert done.returncode == 0, done.stderr
    flagged = dga.Detector(model, fpr=0.01).score_many(drawn(ordinary, 30_000, seed=1)).is_dga.mean()
    assert 0.007 < flagged < 0.013


@pytest.mark.parametrize(
    ("option", "names", "cause"),
    [
        ("--dga", drawn(ordinary, 150), "false-positive rate"),
        ("--dga", ["google.com", "wikipedia.org", "github.com", *drawn(jumble, 5)], "established sites"),
        ("--dga", drawn(jumble, 3), "too few names"),
        ("--dga", [], "too few names"),
        ("--benign", drawn(hex_names, 150), "look like monerominer"),
        ("--calibrate", drawn(ordinary, 500), "that takes 10,000"),
        ("--calibrate", drawn(ordinary, 12_000) + drawn(jumble, 2000), "calibration names are flagged"),
    ],
)
def test_harmful_input_is_refused_and_the_old_model_stays(cli, tmp_path, option, names, cause):
    model = tmp_path / "old.dga"
    model.write_bytes(b"the old model")
    done = cli("update", option, listed(tmp_path, names), "-o", model)
    assert done.returncode == 2
    assert cause in done.stderr and done.stderr.count("\n") == 1
    assert model.read_bytes() == b"the old model"


def as_log(rows):
    """Return a CSV log of (client, name, response code) rows, one a second."""
    lines = (f"{1_767_600_000 + second},{','.join(row)}\n" for second, row in enumerate(rows))
    return "".join(["ts,client,query,rcode\n", *lines])


def normal_day(names):
    return [(f"10.0.1.{number % 200}", name, "NOERROR") for number, name in enumerate(names)]


def same_arrays(*paths):
    first, second = (checksum(read_model(path).arrays) for path in paths)
    return first == second


INFECTION = [("10.0.0.23", name, "NXDOMAIN") for name in drawn(jumble, 400)] + [
    ("10.0.0.23", name, "NOERROR") for name in drawn(hex_names, 400)
]


@pytest.mark.parametrize("source", ["dns.csv", "-"])
def test_calibration_leaves_an_infected_client_out(cli, tmp_path, source):
    clean = normal_day(drawn(ordinary, 20_000))
    (tmp_path / "clean.csv").write_text(as_log(clean))
    (tmp_path / "dns.csv").write_text(log := as_log(clean + INFECTION))
    done = cli("update", "--calibrate", source, "-o", "site.dga", input=log, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "left out the clients with findings: 10.0.0.23. See" in done.stderr
    assert "from a client with findings 800" in done.stdout
    assert b"10.0.0.23" not in (tmp_path / "site.dga").read_bytes()
    assert cli("update", "--calibrate", "clean.csv", "-o", "clean.dga", cwd=tmp_path).stderr == ""
    assert same_arrays(tmp_path / "site.dga", tmp_path / "clean.dga")


def test_calibration_leaves_out_a_client_whose_generated_names_all_resolve(cli, tmp_path):
    clean = normal_day(drawn(ordinary, 20_000))
    sinkholed = [("10.0.0.23", name, "NOERROR") for name in drawn(jumble, 100)]
    done = cli("update", "--calibrate", "-", "-o", tmp_path / "site.dga", input=as_log(clean + sinkholed))
    assert "left out the clients with many flagged names: 10.0.0.23. See" in done.stderr
    assert cli("update", "--calibrate", "-", "-o", tmp_path / "clean.dga", input=as_log(clean)).stderr == ""
    assert same_arrays(tmp_path / "site.dga", tmp_path / "clean.dga")


def test_false_positives_of_one_family_do_not_stop_calibration_on_a_log(cli, tmp_path):
    names = drawn(ordinary, 40_000)
    names = [each.name for each in dga.Detector().score_many(names) if not each.is_dga] + drawn(hex_names, 20)
    refused = cli("update", "--calibrate", listed(tmp_path, names), "-o", tmp_path / "site.dga")
    assert "look like monerominer" in refused.stderr  # a list cannot be hunted
    done = cli("update", "--calibrate", "-", "-o", tmp_path / "site.dga", input=as_log(normal_day(names)))
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("command", [["update"], ["train", "--dga", EXAMPLES / "domains.txt"]])
@pytest.mark.parametrize("option", ["--benign", "--calibrate"])
def test_an_infected_log_with_no_clients_is_refused(cli, tmp_path, command, option):
    log = as_log(("", name, code) for _, name, code in INFECTION)
    benign = ["--benign", listed(tmp_path, ["example.com"])]
    done = cli(*command, *benign, option, "-", "-o", tmp_path / "new.dga", input=log)
    assert done.returncode == 2
    assert "standard input shows an infection" in done.stderr


def test_a_log_clears_nothing_and_suggests_its_common_names(cli, tmp_path):
    common, rarer, lone, absent, beacon = drawn(jumble, 5, seed=7)
    rows = [
        *((f"10.0.1.{number}", f"www.{common}", "NOERROR") for number in range(9)),
        *((f"10.0.2.{number}", rarer, "NOERROR") for number in range(3)),
        *((f"10.0.3.{number}", absent, "NXDOMAIN") for number in range(9)),
        *[("10.0.4.1", lone, "NOERROR")] * 20,
        *((client, beacon, "NOERROR") for client in ("10.0.0.23", "10.0.5.1")),
        ("10.0.0.23", common, "NOERROR"),
        *INFECTION,
    ]
    done = cli("update", "--benign", "-", "-o", tmp_path / "site.dga", input=as_log(rows))
    assert done.returncode == 0, done.stderr
    assert "standard input is a log, and cleared nothing" in done.stderr
    assert done.stdout.endswith(f"plain list:\n  {common}  # 9 clients\n  {rarer}  # 3 clients\n")
    assert same_arrays(tmp_path / "site.dga", SHIPPED)
    assert common.encode() not in (tmp_path / "site.dga").read_bytes()


def test_only_the_list_is_learned_beside_a_top_list(cli, tmp_path):
    ours, ranked = drawn(jumble, 2, seed=7)
    (top := tmp_path / "top.csv").write_text(f"1,wikipedia.org\n2,{ranked}\n")
    model = tmp_path / "site.dga"
    done = cli("update", "--benign", top, "--benign", listed(tmp_path, [ours, "wikipedia.org"]), "-o", model)
    assert f"Flagged names cleared: 1\n  {ours}\ntop.csv is a top list, and cleared nothing" in done.stdout
    assert dga.Detector(model).score_many([ours, ranked]).is_dga.tolist() == [False, True]
    assert ours.encode() not in model.read_bytes()


def test_a_log_does_not_take_names_from_a_family(cli, updated, tmp_path):
    names, model = drawn(stealthy, 150), tmp_path / "site.dga"
    inputs = "--dga", listed(tmp_path, names), "--family", "stealthy", "--benign", "-"
    assert cli("update", *inputs, "-o", model, input=as_log(normal_day(names))).returncode == 0
    assert same_arrays(model, updated[0])


def test_a_false_positive_from_the_calibration_traffic_is_cleared(cli, tmp_path):
    name, model = "xjkqwzrtplmvbn.com", tmp_path / "site.dga"
    traffic = listed(tmp_path, [name, *drawn(ordinary, 20_000)])
    done = cli("update", "--benign", "-", "--calibrate", traffic, "-o", model, input=name)
    assert done.returncode == 0, done.stderr
    assert dga.score(name).is_dga
    assert dga.Detector(model).score(name).reason == "established"


def test_an_earlier_update_is_not_lost_by_starting_anew(cli, updated, tmp_path):
    model = Path(shutil.copy(updated[0], tmp_path / "site.dga"))
    done = cli("update", "--benign", "-", "-o", model, input="xjkqwzrtplmvbn.com")
    assert "Base: the shipped model" in done.stdout and "give it as --model" in done.stderr
    assert (tmp_path / "site.dga.1.old").read_bytes() == updated[0].read_bytes()


def test_a_learned_family_is_not_taken_for_benign(cli, updated, tmp_path):
    names = listed(tmp_path, drawn(stealthy, 150, seed=3))
    done = cli("update", "--model", updated[0], "--benign", names, "-o", tmp_path / "new.dga")
    assert done.returncode == 2
    assert "look like stealthy" in done.stderr
