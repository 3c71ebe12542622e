"""What an installation must contain, and how it behaves beside a clone."""

import os
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

import dga


def test_the_word_lists_are_installed_with_their_licence_and_credit():
    credit = files("dga.dictionaries").joinpath("README.md").read_text(encoding="utf-8")
    assert all(part in credit for part in ("CC BY-SA 4.0", "Robyn Speer", "SUBTLEX"))


@pytest.fixture
def clone(tmp_path):
    """An uncompiled clone, and beside it a folder `site` as `pip install .` leaves it."""
    package, clone, installed = Path(dga.__path__[0]), tmp_path / "clone", tmp_path / "site" / "dga"
    shutil.copytree(package, installed)
    unbuilt = shutil.ignore_patterns("*.so", "*.pyd", "dictionaries", "feeds")
    shutil.copytree(package, clone / "dga", ignore=unbuilt)
    for name in "dictionaries", "feeds":
        for parent in clone, installed:
            shutil.copytree(files(f"dga.{name}"), parent / name, dirs_exist_ok=True)
    return clone


def score_in(clone, *flags, site="../site"):
    command = [sys.executable, *flags, "-c", "import dga; print(dga.score('wikipedia.org').verdict)"]
    env = os.environ | {"PYTHONPATH": site}
    return subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True)


def test_an_uncompiled_clone_uses_the_installed_copy(clone):
    done = score_in(clone)
    assert done.stdout == "benign\n", done.stderr


@pytest.mark.parametrize(
    "file", ["dga/detector.py", "dga/model/scorer.pyx", "dga/new.py", "feeds/catalogue.toml"]
)
def test_an_edit_to_an_uncompiled_clone_is_not_ignored(clone, file):
    with (clone / file).open("a") as source:
        source.write("# an edit\n")
    done = score_in(clone)
    assert done.returncode == 1
    assert f"{Path(file).name} differs from the installed copy" in done.stderr


def test_an_uncompiled_clone_with_no_installed_copy_says_what_to_run(clone):
    assert "run pip install ." in score_in(clone, "-S", site="").stderr


@pytest.mark.parametrize(
    ("module", "needed", "extra"), [("server", "fastapi", "serve"), ("spark", "pyspark", "spark")]
)
def test_a_missing_extra_names_the_command_that_installs_it(module, needed, extra):
    script = f"import sys; sys.modules[{needed!r}] = None; import dga.{module}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f'pip install ".[{extra}]"' in done.stderr
