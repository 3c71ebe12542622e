"""Thirty names are enough to learn a template."""

import random
import string

import pytest

import dga

WORDS = ["amber", "cedar", "delta", "ember", "fable", "grove", "haven", "ivory"]
TOPICS = [
    "car-deals",
    "dental-care",
    "home-loans",
    "online-degree",
    "solar-panels",
    "pest-control",
    "cheap-flights",
]


def letters(draw, count):
    return "".join(draw.choices(string.ascii_lowercase, k=count))


TEMPLATES = {
    "a counter": lambda draw, number: f"mailrelay{number + 100}.com",
    "fixed parts": lambda draw, _: f"go{letters(draw, 3)}-cdn.net",
    "a small vocabulary": lambda draw, _: "".join(draw.choices(WORDS, k=3)) + ".com",
    "words and a number": lambda draw, _: f"{draw.choice(TOPICS)}-{draw.randrange(1000, 9999)}.site",
}


@pytest.mark.parametrize("template", TEMPLATES)
def test_later_names_are_flagged_within_the_bound(template, cli, tmp_path, tiny_corpus):
    draw = random.Random(0)
    names = list(dict.fromkeys(TEMPLATES[template](draw, number) for number in range(300)))
    (feed := tmp_path / "names.txt").write_text("\n".join(names[:30]))
    done = cli("update", "--dga", feed, "--family", "new", "-o", tmp_path / "new.dga")
    assert done.returncode == 0, done.stderr
    before, after = dga.Detector(), dga.Detector(tmp_path / "new.dga")
    assert before.score_many(names).is_dga.mean() < 0.5
    assert after.score_many(names[30:]).is_dga.mean() >= 0.9
    benign = tiny_corpus.benign.read_text().split()
    added = after.score_many(benign).is_dga.mean() - before.score_many(benign).is_dga.mean()
    assert added <= 0.11 * dga.DEFAULT_FPR
