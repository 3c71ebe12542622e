"""The default benign names, and sources made of part files."""

import json
import sys
from importlib.util import find_spec

import pytest

from dga.cli import run
from dga.datasets import LoadOptions, Role, read_source, reading, top_lists
from dga.errors import InputError, MissingExtraError
from dga.model import read_model


@pytest.fixture
def small_lists(tmp_path, monkeypatch, tiny_corpus):
    """A fake package with the real one's layout, which fails if it is imported."""
    package = tmp_path / top_lists.PACKAGE
    for number, name in enumerate(top_lists.LISTS):
        folder = package / "data" / "misp-warninglists" / "lists" / name
        folder.mkdir(parents=True)
        names = [*tiny_corpus.fresh_benign[number::2], "10.0.0.1"]
        (folder / "list.json").write_text(json.dumps({"list": names, "version": 20250101}))
    (package / "__init__.py").write_text("raise AssertionError")
    monkeypatch.syspath_prepend(tmp_path)
    return package


def test_the_real_lists_are_read(parser):
    if not find_spec(top_lists.PACKAGE):
        pytest.skip("the feeds extra is not installed")
    found = top_lists.read_top_lists(parser)
    assert len(found.examples) > 1_500_000
    assert [group.role for group in found.groups] == [Role.BENIGN] * 2
    assert "wikipedia.org" in found.examples.domains


def test_train_needs_no_benign_list(small_lists, tiny_corpus, tmp_path):
    (established := tmp_path / "established.txt").write_text("wikipedia.org\n")
    model = tmp_path / "model.dga"
    assert run(["train", f"--dga={tiny_corpus.dga}", f"--established={established}", f"-o{model}"]) == 0
    manifest = read_model(model).manifest
    assert manifest.names["benign"] == len(tiny_corpus.fresh_benign)
    (tranco,) = (provenance for provenance in manifest.inputs if provenance.file == "tranco 20250101")
    assert tranco.dropped == {"not a registrable name": 1}


def test_without_the_extra_the_error_names_both_remedies(parser, monkeypatch):
    monkeypatch.setitem(sys.modules, top_lists.PACKAGE, None)
    with pytest.raises(MissingExtraError, match=r"`benign`.*\[feeds\]"):
        top_lists.read_top_lists(parser)


def test_a_damaged_list_is_named(small_lists, parser):
    next(small_lists.rglob("tranco/list.json")).write_text("{")
    with pytest.raises(MissingExtraError, match="no usable tranco list"):
        top_lists.read_top_lists(parser)


@pytest.mark.parametrize("source", ["logs", "logs/**/*"])
def test_part_files_are_one_source(parser, tmp_path, source):
    files = {"part-0": "one.com", "day=2/part-1": "two.com", "_SUCCESS": "no.com", ".part-0.crc": "no.com"}
    (tmp_path / "logs" / "day=2").mkdir(parents=True)
    for name, domain in files.items():
        (tmp_path / "logs" / name).write_text(domain + "\n")
    found = read_source(tmp_path / source, Role.BENIGN, parser, LoadOptions())
    assert sorted(found.examples.domains) == ["one.com", "two.com"]
    assert len(found.groups) == 1
    assert [provenance.names for provenance in found.inputs] == [2]


@pytest.mark.parametrize("source", [".", "*.gz"])
def test_a_source_with_no_files_is_refused(parser, tmp_path, source):
    with pytest.raises(InputError, match="no files there"):
        read_source(tmp_path / source, Role.BENIGN, parser, LoadOptions())


def test_pieces_add_up_to_the_file(parser, tiny_corpus, monkeypatch):
    whole = read_source(tiny_corpus.benign, Role.BENIGN, parser, LoadOptions())
    monkeypatch.setattr(reading, "PIECE_SIZE", 1000)
    pieces = list(reading.read_pieces(tiny_corpus.benign, "benign", Role.BENIGN, parser, LoadOptions()))
    assert len(pieces) > 2
    assert list(reading.combined(pieces).examples.domains) == list(whole.examples.domains)
    assert reading.combined(pieces).inputs == whole.inputs
