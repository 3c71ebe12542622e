"""The import contracts of pyproject.toml hold, for the Cython modules too."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CYTHON_IMPORT = re.compile(r"^\s*(?:from ([\w.]+) c?import (?:\(\s*)?(\w+)|c?import ([\w.]+))", re.MULTILINE)


@pytest.fixture
def project(tmp_path):
    shutil.copytree(ROOT / "dga", tmp_path / "dga", ignore=shutil.ignore_patterns("*.so", "*.pyd", "*.dga"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return tmp_path


def lint_imports(project):
    """import-linter reads only Python, so give each Cython module a Python file with the same imports."""
    for source in project.glob("dga/**/*.p[xy][dx]"):
        with source.with_suffix(".py").open("a") as stub:
            for package, name, module in CYTHON_IMPORT.findall(source.read_text(encoding="utf-8")):
                print(f"import {module}" if module else f"from {package} import {name}", file=stub)
    script = "import sys; from importlinter.cli import lint_imports; sys.exit(lint_imports(no_cache=True))"
    command = [sys.executable, "-X", "utf8", "-c", script]
    return subprocess.run(command, cwd=project, capture_output=True, encoding="utf-8")


def test_imports_run_one_way(project):
    done = lint_imports(project)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        ("domains/parser.pyx", "from dga.results import Result", "dga.domains.parser -> dga.results"),
        ("model/tokens.pxd", "from dga.model.trees cimport Node", "dga.model.tokens -> dga.model.trees"),
        ("_util/files.py", "from dga.words.trie import build_trie", "dga._util.files -> dga.words.trie"),
    ],
)
def test_an_upward_import_from_or_of_a_cython_module_is_caught(project, file, line, complaint):
    with (project / "dga" / file).open("a") as source:
        print(line, file=source)
    assert complaint in lint_imports(project).stdout


def test_the_top_of_the_package_stays_small():
    assert len([path for path in (ROOT / "dga").iterdir() if path.is_file()]) <= 16


def test_only_the_command_line_names_its_options():
    option = re.compile(r"(?<![\w-])--[a-z{]")
    library = [path for path in ROOT.glob("dga/**/*.py") if "cli" not in path.relative_to(ROOT).parts]
    strings = (
        (path.name, node.value)
        for path in library
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    assert [each for each in strings if option.search(each[1])] == [
        ("session.py", "Unrecognized option: --add")
    ]
