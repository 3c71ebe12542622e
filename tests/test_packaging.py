"""What the import linter cannot see, and what must travel with an installation."""

import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

import dga

PACKAGE = Path(__file__).parents[1] / "dga"
ABOVE_THE_KERNELS = {path.stem for path in PACKAGE.glob("*.py")} - {"errors"} | {
    path.parent.name for path in PACKAGE.glob("*/__init__.py")
}


@pytest.mark.parametrize("kernel", sorted(path.stem for path in PACKAGE.glob("*.pyx")))
def test_a_kernel_imports_nothing_from_the_layers_above_it(kernel):
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.glob(f"{kernel}.p[xy][dx]"))
    above = ABOVE_THE_KERNELS | (
        {"features", "scorer", "trees"} if kernel in ("names", "segmenter") else set()
    )
    assert above.isdisjoint(re.findall(r"(?:from|import) dga\.(\w+)", source))


def test_the_word_lists_are_installed_with_their_licence_and_credit():
    credit = files("dga.dictionaries").joinpath("README.md").read_text(encoding="utf-8")
    assert all(part in credit for part in ("CC BY-SA 4.0", "Robyn Speer", "SUBTLEX"))


def in_an_uncompiled_clone(clone, *flags, **env):
    (clone / "dga").mkdir()
    shutil.copy(dga.__file__, clone / "dga")
    command = [sys.executable, *flags, "-c", "import dga; print(dga.score('wikipedia.org').verdict)"]
    return subprocess.run(command, cwd=clone, env=os.environ | env, capture_output=True, text=True)


def test_an_uncompiled_clone_uses_the_installed_copy(tmp_path):
    done = in_an_uncompiled_clone(tmp_path, PYTHONPATH=str(Path(dga.__path__[0]).parent))
    assert done.stdout == "benign\n", done.stderr


def test_an_uncompiled_clone_with_no_installed_copy_says_what_to_run(tmp_path):
    assert "run pip install ." in in_an_uncompiled_clone(tmp_path, "-S", PYTHONPATH="").stderr


@pytest.mark.parametrize(
    ("module", "needed", "extra"), [("server", "fastapi", "serve"), ("spark", "pyspark", "spark")]
)
def test_a_missing_extra_names_the_command_that_installs_it(module, needed, extra):
    script = f"import sys; sys.modules[{needed!r}] = None; import dga.{module}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f'pip install ".[{extra}]"' in done.stderr
