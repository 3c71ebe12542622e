"""Which inputs each role accepts, and how they become examples."""

from pathlib import Path

import pytest

from dga import InputError
from dga.datasets import LoadOptions, Role, read_source, read_sources, reading

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize("role", [Role.BENIGN, Role.CALIBRATION, Role.ESTABLISHED])
@pytest.mark.parametrize("file", ["bambenek.txt", "threatfox.csv"])
def test_a_malware_feed_is_never_benign(parser, role, file):
    with pytest.raises(InputError, match=f"feed, and cannot serve as {role}"):
        read_source(SAMPLES / file, role, parser, LoadOptions())


def test_a_benign_file_has_options_of_its_own(parser, tmp_path):
    (table := tmp_path / "asked.csv").write_text("who,what\nx,a.com\ny,b.com\n")
    with pytest.raises(InputError, match="perhaps `benign_field` 2"):
        read_source(table, Role.BENIGN, parser, LoadOptions(field="2"))
    found = read_source(table, Role.BENIGN, parser, LoadOptions(benign_field="what"))
    assert list(found.examples.domains) == ["a.com", "b.com"]


def test_a_misspelt_family_gets_a_suggestion(parser):
    with pytest.warns(UserWarning, match="'alpah': did you mean alpha"):
        found = read_sources(
            [(SAMPLES / "netlab.txt", Role.DGA)], parser, LoadOptions(exclude_family=("Alpah", "beta"))
        )
    assert [group.name for group in found.groups] == ["alpha"]


def test_a_family_in_another_encoding_stays_text(parser, tmp_path):
    (feed := tmp_path / "feed.csv").write_bytes(b"domain,family\na.com,Caf\xe9\n")
    assert read_source(feed, Role.DGA, parser, LoadOptions()).groups[0].name == r"caf\xe9"


def test_repeats_are_merged_as_they_are_read(parser, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PIECE_SIZE", 1000)
    (log := tmp_path / "names.txt").write_text("www.a.com\nb.com\nmail.a.com\n" * 100_000)
    (piece,) = reading.read_pieces(log, log, Role.BENIGN, parser, LoadOptions())
    assert (list(piece.examples.domains), piece.repeats) == (["a.com", "b.com"], 299_998)
