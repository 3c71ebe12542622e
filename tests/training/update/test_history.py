"""No command loses what the model that it replaces had learned."""

import os
import random
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, PATIENCE
from test_update import drawn, ordinary

import dga
from dga._util.files import write_lock
from dga.cli import run
from dga.model import read_model

TRAINING_PAGE = Path(__file__).parents[3] / "docs" / "training.md"
FALSE_POSITIVES = "xjkqwzrtplmvbn.com", "qvhwzkxudjtpfo.net"
STEMS = {"alpha": "weatherdesk", "beta": "gardenportal", "gamma": "travelmarket"}

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes or a POSIX shell")


def names_of(family, seed=0):
    draw = random.Random(seed)
    return [f"{STEMS[family]}{draw.randint(100, 999)}{draw.choice('abc')}.net" for _ in range(150)]


def write_list(file, names):
    Path(file).write_text("\n".join(names) + "\n")
    return file


def write_feed(file, *families, seed=0):
    rows = [f"{name},{family}" for family in families for name in names_of(family, seed)]
    return write_list(file, ["domain,family", *rows])


def detects(model, family):
    return dga.Detector(model).score_many(names_of(family, seed=99)).is_dga.mean() > 0.9


def copies():
    return sorted(path.name for path in Path().glob("*site.dga?*"))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def update(capsys):
    """Return a function that updates site.dga, and returns the messages."""

    def update(*arguments):
        status, messages = run(["update", *arguments, "-o", "site.dga"]), capsys.readouterr().err
        assert status == 0, messages
        return messages

    return update


@pytest.mark.parametrize("options", [[], ["--family", "bot", "--model", "shipped"]])
def test_another_family_under_the_same_name_keeps_the_first(update, options):
    assert update("--dga", write_list("names.txt", names_of("alpha")), *options) == ""
    messages = update("--dga", write_list("names.txt", names_of("beta")), *options)
    assert "kept as site.dga.1.old, since the new model lacks the DGA names in names.txt" in messages
    assert detects("site.dga.1.old", "alpha") and detects("site.dga", "beta")


def test_another_family_of_the_same_file_keeps_the_first(update):
    update("--dga", write_feed("feed.csv", "alpha", "beta"), "--only-family", "alpha")
    assert "lacks the family alpha" in update("--dga", "feed.csv", "--only-family", "beta")
    assert copies() == ["site.dga.1.old"]


def test_later_versions_of_a_feed_share_one_copy(update):
    for night in range(3):
        cleared = write_list("cleared.txt", FALSE_POSITIVES[: night + 1])
        feed = write_feed("feed.csv", "alpha", seed=night)
        messages = update("--model", "shipped", "--dga", feed, "--benign", cleared)
    assert "feed.csv (an earlier version)" in messages
    assert copies() == ["site.dga.previous.old"]
    assert "the family alpha" in update("--dga", write_feed("feed.csv", "beta"), "--benign", cleared)
    assert detects("site.dga.1.old", "alpha")


def test_piped_inputs_never_match_but_a_base_loses_nothing(cli):
    for name in FALSE_POSITIVES:
        done = cli("update", "--benign", "-", "-o", "site.dga", input=name)
    assert "lacks the benign names in a pipe" in done.stderr
    done = cli("update", "--model", "site.dga", "--benign", "-", "-o", "site.dga", input=FALSE_POSITIVES[0])
    assert (done.returncode, done.stderr, copies()) == (0, "", ["site.dga.1.old"])


def test_the_same_update_again_needs_no_copy(update):
    for _ in range(2):
        assert update("--benign", write_list("cleared.txt", FALSE_POSITIVES)) == ""
    assert copies() == []


@posix_only
def test_a_file_that_cannot_be_read_is_kept_as_private_as_it_was(update):
    Path("site.dga").touch(0o600)
    Path("site.dga").write_bytes(b"a later format")
    assert "cannot read" in update("--benign", write_list("cleared.txt", FALSE_POSITIVES))
    copy = Path("site.dga.1.old")
    assert (copy.read_bytes(), copy.stat().st_mode & 0o777) == (b"a later format", 0o600)


def test_training_keeps_an_updated_model(cli, update, tiny_corpus):
    update("--benign", write_list("cleared.txt", FALSE_POSITIVES))
    before = Path("site.dga").read_bytes()
    benign = write_list("benign.txt", tiny_corpus.fresh_benign)
    done = cli("train", "--dga", tiny_corpus.dga, "--benign", benign, "-o", "site.dga")
    assert done.returncode == 0 and "the benign names in cleared.txt" in done.stderr
    assert Path("site.dga.1.old").read_bytes() == before


def test_updates_at_once_run_in_turn(update, start_cli):
    update("--benign", write_list("cleared.txt", FALSE_POSITIVES))
    with write_lock(Path("site.dga"), pytest.fail):
        assert [path.name for path in Path().glob("site.dga*")] == ["site.dga"]
        processes = [
            start_cli("update", "--model", "site.dga", "--dga", write_feed(family, family), "-o", "site.dga")
            for family in ("alpha", "beta")
        ]
        assert all(b"waiting for another command" in each.stderr.readline() for each in processes)
    assert [each.wait(PATIENCE) for each in processes] == [0, 0]
    assert detects("site.dga", "alpha") and detects("site.dga", "beta")
    assert copies() == []


@posix_only
def test_any_user_can_take_the_lock():
    with write_lock(Path("site.dga"), pytest.fail):
        assert Path(".site.dga.lock").stat().st_mode & 0o777 == 0o666


@posix_only
def test_the_nightly_recipe_keeps_a_sites_own_learning(tmp_path):
    section = TRAINING_PAGE.read_text("utf-8").partition("### Every night")[2]
    by_hand, nightly = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[:2]
    mocks = f"""
        dga() {{ if [ "$1" = feeds ]; then echo feed.csv; else {shlex.join(COMMAND)} "$@"; fi; }}
        systemctl() {{ :; }}
    """

    def shell(script):
        script = re.sub("/(etc|var/lib)/dga", shlex.quote(str(tmp_path)), script)
        return subprocess.run(["sh", "-ec", mocks + script], capture_output=True, text=True, timeout=PATIENCE)

    Path("credentials").touch()
    write_list("names.txt", names_of("alpha"))
    write_list("cleared.txt", FALSE_POSITIVES)
    write_list("check-benign.txt", drawn(ordinary, 12_000))
    write_feed("check-dga.csv", "alpha", "beta", seed=5)
    assert shell(by_hand).returncode == 0
    for night, families in enumerate([["beta"], ["beta", "gamma"]]):
        write_feed("feed.csv", *families, seed=night)
        done = shell(nightly)
        assert done.returncode == 0, done.stdout + done.stderr
    assert all(detects("site.dga", family) for family in STEMS)
    assert dga.Detector("site.dga").score(FALSE_POSITIVES[0]).reason == "established"
    assert not list(Path().glob("*.old"))

    write_feed("feed.csv", "gamma")  # the check notices that beta is gone
    assert shell(nightly).returncode == 1
    assert "beta" in read_model("site.dga").families
