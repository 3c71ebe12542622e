"""A model file of each released format opens whole, and gives the scores that it gave then."""

import json
import lzma
from pathlib import Path

import pytest

import dga
from dga.model import read_model
from dga.model.schema import FORMAT_VERSION

SAMPLES = Path(__file__).parents[1] / "samples"
RELEASED_FORMATS = [1, 2]


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("version", RELEASED_FORMATS)
def test_released_format(cli, tmp_path, version, saved_again):
    model = tmp_path / "released.dga"
    model.write_bytes(lzma.decompress((SAMPLES / f"format-{version}.dga.xz").read_bytes()))
    if saved_again:
        read_model(model).save(model)
    expected = (SAMPLES / f"format-{version}.tsv").read_text(encoding="utf-8")
    names = [row.partition("\t")[0] for row in expected.splitlines()]

    assert cli("score", "--model", model, "--fpr", 0.05, input="\n".join(names)).stdout == expected
    about = json.loads(cli("info", "--model", model, "--format", "json").stdout)
    assert about["format"] == (FORMAT_VERSION if saved_again else version)
    assert about["families"] == ["babble", "hexer", "jumble", "stealthy"]
    assert about["updates"][0]["changes"][0]["subject"] == "stealthy"
    assert dga.Detector(model, fpr=0.05).explain(names[0]).families[0].family == "hexer"
