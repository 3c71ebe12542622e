"""A model file of each released format opens whole, and gives the scores that it gave then."""

import json
import lzma
from pathlib import Path

import pytest

import dga
from dga.model.file import FORMAT_VERSION

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_released_format(cli, tmp_path, version):
    model = tmp_path / "released.dga"
    model.write_bytes(lzma.decompress((SAMPLES / f"format-{version}.dga.xz").read_bytes()))
    expected = (SAMPLES / f"format-{version}.tsv").read_text(encoding="utf-8")
    names = [row.partition("\t")[0] for row in expected.splitlines()]

    assert cli("score", "--model", model, "--fpr", 0.05, input="\n".join(names)).stdout == expected
    about = json.loads(cli("info", "--model", model, "--format", "json").stdout)
    assert about["families"] == ["babble", "hexer", "jumble", "stealthy"]
    assert dga.Detector(model, fpr=0.05).explain(names[0]).families[0].family == "hexer"
