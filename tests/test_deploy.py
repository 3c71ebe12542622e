"""The systemd units in deploy/."""

import shutil
import subprocess
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[1] / "deploy"
UNITS = sorted([*DEPLOY.glob("*.service"), *DEPLOY.glob("*.timer")])

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


def problems_in(unit):
    """Return what systemd says of a unit. A misspelt setting gets only a warning, with status 0."""
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    lines = (done.stdout + done.stderr).splitlines()
    return [*lines, done.returncode] if done.returncode else [line for line in lines if unit.name in line]


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_systemd_accepts_the_unit(unit):
    assert problems_in(unit) == []


def test_a_misspelt_setting_is_caught(tmp_path):
    unit = tmp_path / "dga-serve.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("DynamicUser=", "DynamicUsr="))
    assert "DynamicUsr" in problems_in(unit)[0]
