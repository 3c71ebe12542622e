"""Run the `python` and `console` blocks of the README and the docs, as a reader would.

A page's blocks run in order in one folder, so a later one may use an earlier one's files. Each must succeed.
Output is compared where a page shows some: `...` stands for any text, and spacing does not count.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from conftest import PATIENCE

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the examples are written for a POSIX shell")


def examples(text):
    """Yield each example's command line, and the output that the page shows for it."""
    for language, block in BLOCK.findall(text):
        if language == "python":
            yield [sys.executable, "-c", block], ""
            continue
        assert block.startswith("$ "), f"a console block opens with a command:\n{block}"
        for command, shown in COMMAND.findall(block):
            yield ["bash", "-o", "pipefail", "-c", command], shown


def run_examples(text, folder):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    for command, shown in examples(text):
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | {"PATH": path},
            input="",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=PATIENCE,
        )
        assert done.returncode == 0, f"{command[-1]}failed:\n{done.stdout}"
        leeway = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        same = not shown.strip() or doctest.OutputChecker().check_output(shown, done.stdout, leeway)
        assert same, f"{command[-1]}printed:\n{done.stdout}where the page shows:\n{shown}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_does_what_it_shows(page, tmp_path):
    for folder in "examples", "tests/samples":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    run_examples(page.read_text("utf-8"), tmp_path)


@pytest.mark.parametrize(
    "block",
    [
        "console\n$ echo a\na\n$ echo \\\n  b\nc",
        "console\n$ false | cat",
        "console\necho no prompt",
        "python\nassert False",
    ],
)
def test_a_wrong_example_is_caught(block, tmp_path):
    with pytest.raises(AssertionError):
        run_examples(f"```{block}\n```\n", tmp_path)
