"""Train the four learners on the same features, and print detection, size and speed side by side.

usage: python benchmarks/learners.py CORPUS FOLDER [SAMPLE]
The models are left in FOLDER. SAMPLE is how many names to learn from; by default, all.
"""

import sys
import time
import timeit
from pathlib import Path

from corpus import MIMICRY, write_lists

from dga import Detector
from dga.datasets import LoadOptions, Role
from dga.datasets.evaluation_set import read_evaluation_set
from dga.evaluation.metrics import ModelEvaluation
from dga.reports.evaluation import operating_points, with_interval
from dga.reports.tables import Table, percent
from dga.study.experiment import sampled
from dga.training import pipeline
from dga.training.config import MEMBERS
from dga.training.features.lexicon import build_lexicon


def prepare(train: Path, lists: Path, sample: int | None) -> pipeline.Prepared:
    if not (lists / "established.txt").exists():
        write_lists(train, lists)
    lexicon = build_lexicon(established_files=[lists / "established.txt"])
    sources = [
        (train / "dga.csv.gz", Role.DGA),
        *((lists / f"{name}.txt", Role.BENIGN) for name in ("sites", "listed", "china", "international")),
        (lists / "calibration.txt", Role.CALIBRATION),
    ]
    dataset = pipeline.load(sources, lexicon, LoadOptions(exclude_family=MIMICRY))
    return pipeline.prepare(sampled(dataset, sample) if sample else dataset, lexicon)


def train(prepared: pipeline.Prepared, folder: Path) -> dict[str, float]:
    """Save each learner's model, and return the seconds that its trees took. The stack reuses the others'."""
    grown, seconds = {}, {}
    for learner, kinds in MEMBERS.items():
        if learner in kinds:
            start = time.perf_counter()
            (grown[learner],) = pipeline.grow(prepared.with_trees(learner))
            seconds[learner] = time.perf_counter() - start
        seconds[learner] = sum(seconds[kind] for kind in kinds)
        model = pipeline.assemble(prepared.with_trees(learner), [grown[kind] for kind in kinds])
        model.save(folder / f"{learner}.dga")
        print(f"{learner}: {seconds[learner]:.0f} s", file=sys.stderr)
    return seconds


def measure(path: Path, test: Path, seconds: float) -> dict[str, str]:
    detector = Detector(path)
    parser = detector.model.scorer.featurizer.parser
    sets = {
        file.name.removesuffix(".csv.gz"): read_evaluation_set(
            [test / "dga.csv.gz"], [file], parser, LoadOptions()
        )
        for file in sorted(test.glob("benign-*.csv.gz"))
    }
    sites = sets["benign-sites"]
    points = operating_points(ModelEvaluation.of(path.stem, detector, sites))

    def microseconds(names) -> str:
        best = min(
            timeit.repeat(lambda: detector.score_block(names), timer=time.process_time, number=1, repeat=3)
        )
        return f"{1e6 * best / len(names):.2f}"

    return {
        **{f"detection at {at}": with_interval(point.mean) for at, point in points.items() if point},
        **{
            f"{title} flagged": percent(detector.score_block(names.benign).is_dga.mean(), 3)
            for title, names in sets.items()
        },
        "trees": str(len(detector.model.arrays["roots"]) - 1),
        "file, MB": f"{path.stat().st_size / 1e6:.1f}",
        "growing the trees, s": f"{seconds:.0f}",
        "a benign name, µs of one core": microseconds(sites.benign),
        "a DGA name, µs of one core": microseconds(sites.dga),
    }


def main(corpus: Path, folder: Path, sample: int | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    seconds = train(prepare(corpus / "train", folder, sample), folder)
    columns = [measure(folder / f"{learner}.dga", corpus / "test", seconds[learner]) for learner in MEMBERS]
    rows = [[title, *(column[title] for column in columns)] for title in columns[0]]
    print(Table("The learners on the test sets. Detection is a mean over families", ["", *MEMBERS], rows))


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else None)
