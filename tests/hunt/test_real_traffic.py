"""Public logs of real networks. They are not in this repository, and these tests skip without them."""

from pathlib import Path

import pytest

from dga.hunt import hunt

TRAFFIC = Path(__file__).parents[3] / "shared" / "traffic"

pytestmark = [
    pytest.mark.skipif(not TRAFFIC.exists(), reason="needs the public logs"),
    pytest.mark.filterwarnings("ignore::dga.errors.DgaWarning"),
]


@pytest.mark.parametrize("log", ["ctu_benign.log.gz", "rita_office.log.gz"])
def test_a_clean_network_gives_no_finding(log):
    assert hunt(TRAFFIC / log) == []


def test_simda_is_named_though_its_names_have_one_length_and_suffix():
    assert [each.family for each in hunt(TRAFFIC / "ctu_simda.log.gz")] == ["simda", "simda"]
