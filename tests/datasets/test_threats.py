"""`dga train --threats`: a general threat feed's names are neither benign nor established."""

import pytest

from dga import Detector, InputError
from dga.datasets import LoadOptions, Role
from dga.datasets.threats import read_threats
from dga.model import read_model
from dga.training import pipeline
from dga.training.features.lexicon import build_lexicon


def test_a_feed_only_takes_names_away(tmp_path):
    texts = {
        Role.DGA: "generated.com",
        Role.BENIGN: "bad.com\ngood.com\ncloudfront.net",
        Role.CALIBRATION: "worse.com\nfine.com",
        Role.ESTABLISHED: "bad.com\ngood.com",
        Role.THREAT: "http://a.bad.com/x\nworse.com\ngenerated.com\nother.com\nd1.cloudfront.net",
    }
    for role, text in texts.items():
        (tmp_path / role).write_text(text)
    feed = read_threats(tmp_path / Role.THREAT)
    lexicon = build_lexicon([], [tmp_path / Role.ESTABLISHED], threats=[feed])
    sources = [(tmp_path / role, role) for role in (Role.DGA, Role.BENIGN, Role.CALIBRATION)]
    dataset = pipeline.load(sources, lexicon, LoadOptions(), [feed])
    (examples,) = dataset.shards.parts
    roles = (dataset.groups[group].role for group in examples.groups)
    assert dict(zip(examples.domains, roles, strict=True)) == {
        "generated.com": Role.DGA,
        "good.com": Role.BENIGN,
        "cloudfront.net": Role.BENIGN,
        "fine.com": Role.CALIBRATION,
    }
    assert dataset.dropped == {"benign name in a threat feed": 2}
    assert lexicon.listed_threats == ["bad.com"]


def test_a_feed_with_no_names_is_refused(tmp_path):
    (feed := tmp_path / "addresses.txt").write_text("192.0.2.1\n")
    with pytest.raises(InputError, match="no usable names in the threat feed"):
        read_threats(feed)


def test_a_piped_feed_removes_names_that_the_shipped_model_has_established(cli, tiny_corpus, tmp_path):
    names = tiny_corpus.benign.read_text().split()[:3000]
    (benign := tmp_path / "benign.txt").write_text("\n".join(names))
    feed = f"https://github.com/someone/payload.exe\nd1.cloudfront.net\n{names[0]}\n"
    model = tmp_path / "site.dga"
    done = cli(
        "train", "--dga", tiny_corpus.dga, "--benign", benign, "--threats", "-", "-o", model, input=feed
    )
    assert done.returncode == 0, done.stderr
    results = Detector(model, 0.1).score_many(["github.com", "cloudfront.net", "wikipedia.org"])
    assert [each.reason for each in results] == [None, "established", "established"]
    manifest = read_model(model).manifest
    assert [(each.names, each.dropped) for each in manifest.inputs if each.role == "threat"] == [
        (3, {"provider's zone": 1})
    ]
    assert manifest.dropped["benign name in a threat feed"] == 1
    assert manifest.dropped["established name in a threat feed"] == 1
