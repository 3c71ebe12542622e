"""What the import linter cannot see, and what must travel with an installation."""

import re
from importlib.resources import files
from pathlib import Path

import pytest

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
