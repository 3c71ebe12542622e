"""Measure models on families that they never saw, and what `dga update` then makes of 150 names of each.

usage: python benchmarks/new_families.py CORPUS FOLDER detect|update [ROUND...]

Each of the ROUNDS trains the shipped model's recipe without its families. The models are kept in FOLDER.
"""

import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import mean

import numpy as np
from corpus import train_command, write_lists

import dga
from dga.model.thresholds import threshold_at
from dga.readers import Reader

# Families that share a generator, a word list or a code base stand together, so none gives its twin away.
ROUNDS = [
    "alureon dnschanger tofsee gameover_p2p newgoz murofet murofetweekly suppobox pizd bigviktor simda virut "
    "padcrypt ccleaner dyre bumblebee emotet fobber flubot mydoom prometei qadars ramdo dmsniff antavmu kfos "
    "blackhole feodo",
    "kraken oderoor vidro symmi nymaim nymaim2 matsnu banjori bamital chinad cryptolocker enviserv locky "
    "monerominer necro pitou qsnatch shifu shiotob sphinx zloader tinba gspy omexo madmax reconyc fosniw",
    "gozi rovnix vextrio ramnit dircrypt bedep ares qakbot tufik bazarbackdoor conficker corebot mylobot "
    "necurs ngioweb phorpiex proslikefan pushdo pykspa ranbyus sisron tempedreve tinynuke vawtrak orchard "
    "grandoreiro verblecon xshellghost",
]
GIVEN = 150


def by_family(path: Path) -> dict[str, list[str]]:
    families: dict[str, list[str]] = {}
    for batch in Reader(path):
        for name, family in zip(batch.names, batch.families or (), strict=True):
            families.setdefault(family, []).append(name)
    return families


def trained(corpus: Path, model: Path, left_out: list[str], *more: str | Path) -> Path:
    if not model.exists():
        write_lists(corpus / "train", model.parent)
        excluded = [word for family in left_out for word in ("--exclude-family", family)]
        command = [*train_command(corpus / "train", model.parent), *excluded, *more, "-o", model]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return model


def detect(models: dict[int, Path], tests: dict[str, list[str]], benign: list[str]) -> None:
    found, right, named = {}, 0.0, 0.0
    for number, model in models.items():
        detector = dga.Detector(model)
        for family, names in tests.items():  # each weighs the same
            hints = Counter(detector.score_many(names).families)
            right += hints[family] / len(names)
            named += 1 - (hints[None] + hints["unknown"]) / len(names)
        cuts = [threshold_at(np.nan_to_num(detector.score_many(benign).scores), fpr) for fpr in (0.01, 0.001)]
        for family in sorted(set(ROUNDS[number].split()) & set(tests)):
            results = detector.score_many(tests[family])
            unknown = results.families.count("unknown") / max(results.is_dga.sum(), 1)
            found[family] = [*((results.scores > cut).mean() for cut in cuts), unknown]
    print(f"{'Never seen':16}{'FPR 1%':>10}{'FPR 0.1%':>10}{'unknown':>10}")
    for family, shares in [
        *sorted(found.items(), key=lambda row: row[1]),
        ("mean", np.mean([*found.values()], 0)),
    ]:
        print(f"{family:16}", *(f"{share:9.1%}" for share in shares))
    print(f"A named family is right for {right / named:.1%} of the names of all families, seen or not")


def update(
    corpus: Path, base: Path, left_out: list[str], tests: dict[str, list[str]], benign: list[str]
) -> None:
    """Add, one after another, the ten families that the model misses most. Compare full retraining."""
    model, feed = base.with_name("updated.dga"), base.with_name("feed.txt")
    known = [family for family in tests if family not in left_out]

    def found(path: Path, families: list[str]) -> float:
        detector = dga.Detector(path)
        return mean(detector.score_many(tests[family]).is_dga.mean() for family in families)

    def standing(path: Path) -> str:
        flagged = dga.Detector(path).score_many(benign).is_dga.mean()
        return f"known {found(path, known):.2%}, benign {flagged:.4%}"

    print(f"{base.name}: {standing(base)}")
    feeds, draw = by_family(corpus / "train/dga.csv.gz"), np.random.default_rng(0)
    able = [family for family in left_out if family in tests and len(feeds[family]) >= GIVEN]
    missed = sorted(able, key=lambda family: found(base, [family]))[:10]
    given = {family: draw.choice(feeds[family], GIVEN, replace=False) for family in missed}
    rows = (f"{name},new {family}\n" for family in given for name in given[family])
    feed.write_text("domain,family\n" + "".join(rows))
    retrained = trained(corpus, base.with_stem(f"{base.stem}-retrained"), left_out, "--dga", feed)
    current = base
    for family, names in given.items():
        feed.write_text("\n".join(names))
        before, start = found(current, [family]), time.perf_counter()
        command = ["dga", "update", "--model", current, "--dga", feed, "--family", family, "-o", model]
        done = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode:
            print(f"  {family:14}{before:7.1%}  {done.stderr.strip()}")
            continue
        current = model
        results = dga.Detector(model).score_many(tests[family])
        hint = results.families.count(family) / max(results.is_dga.sum(), 1)
        print(
            f"  {family:14}{before:7.1%} ->{results.is_dga.mean():7.1%} in {seconds:4.1f} s, "
            f"hint {hint:4.0%}; {standing(model)}; retrained {found(retrained, [family]):.1%}",
            flush=True,
        )


def main(corpus: Path, folder: Path, task: str, rounds: list[int]) -> None:
    tests = by_family(corpus / "test/dga.csv.gz")
    benign = [name for batch in Reader(corpus / "test/benign-sites.csv.gz") for name in batch.names]
    models = {
        number: trained(corpus, folder / f"without-{number}.dga", ROUNDS[number].split()) for number in rounds
    }
    if task == "detect":
        detect(models, tests, benign)
    else:
        for number, model in models.items():
            update(corpus, model, ROUNDS[number].split(), tests, benign)


if __name__ == "__main__":
    main(
        Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], list(map(int, sys.argv[4:] or range(len(ROUNDS))))
    )
