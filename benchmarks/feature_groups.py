"""Measure what each group of features adds to the six core ones: a plain forest, on held-out names.

usage: python benchmarks/feature_groups.py CORPUS FOLDER
"""

import sys
from pathlib import Path

from learners import prepare

from dga.datasets import Role
from dga.model.features import FEATURES, Featurizer
from dga.model.thresholds import mean_over_families, threshold_at
from dga.study.features import CORE
from dga.training.trees.learners import estimator_for

GROUPS = {
    "the six core features": CORE,
    "+ word rarity, suffix use": ("rarity_rate", "suffix_use"),
    "+ language model": ("letters_mean", "letters_total"),
    "+ n-gram score": ("gram_score",),
    "+ family profiles": [name for name in FEATURES if name.startswith(("family", "generic"))],
    "+ shape": FEATURES[FEATURES.index("highest_character") :],
}
ROWS = 300_000


def main(corpus: Path, folder: Path) -> None:
    prepared = prepare(corpus / "train", folder, None)
    (rows,) = prepared.rows.collect(lambda _, matrix: matrix.sample(ROWS))
    featurizer = Featurizer(prepared.tables)
    dga = prepared.only(Role.DGA, prepared.held_out)
    min_names = prepared.config.diagnosis.min_family_names
    held_out = featurizer.features(prepared.calibration), featurizer.features(dga.domains)
    columns: list[int] = []
    print(f"{'':26}{'FPR 1%':>10}{'FPR 0.1%':>10}")
    for title, added in GROUPS.items():
        columns += map(FEATURES.index, added)
        forest = estimator_for(
            "forest", prepared.config.with_trees(features_per_split=max(3, len(columns) // 3)), jobs=2
        )
        forest.fit(rows.features[:, columns], rows.is_dga, rows.weights)
        benign, scores = (forest.predict_proba(features[:, columns])[:, 1] for features in held_out)
        found = (scores > threshold_at(benign, fpr) for fpr in (0.01, 0.001))
        print(
            f"{title:26}",
            *(f"{mean_over_families(hits, dga.groups, min_names):9.1%}" for hits in found),
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
