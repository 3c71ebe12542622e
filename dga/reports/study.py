"""A study's result as tables or as JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import accumulate

from dga.model.thresholds import RATES
from dga.reports.model_info import format_counts
from dga.reports.tables import Table, bullets, percent, rate_name
from dga.study import StudyResult
from dga.study.complexity import Boosting, Complexity, ForestResult
from dga.study.ensemble import Ensembles
from dga.study.features import CORE, Feature, Features

LOADINGS_SHOWN = 4


def remarks(feature: Feature) -> str:
    flags = {
        "core": feature.name in CORE,
        "near-constant": feature.is_near_constant,
        "dead weight": feature.is_dead_weight,
    }
    return ", ".join(flag for flag, holds in flags.items() if holds)


def feature_parts(found: Features, at: str) -> Iterator[Table | str]:
    yield Table(
        f"Each feature against the class, and what shuffling it does to the forest (detection at {at})",
        ["feature", "", "mutual info, bits", "Pearson", "distance corr.", "log loss", "detection, points"],
        [
            [
                each.name,
                remarks(each),
                f"{each.mutual_information:.3f}",
                f"{each.pearson:+.2f}",
                f"{each.distance_correlation:.2f}",
                f"{each.loss_added:+.1%}",
                f"{-100 * each.detection_lost:+.2f}",
            ]
            for each in found.features
        ],
        text_columns=2,
    )
    redundant = [
        [each.name, other, f"{rank_correlation:+.3f}"]
        for each in found.features
        for other, rank_correlation in each.redundant_with.items()
        if each.name < other
    ]
    yield (
        Table("Redundant pairs", ["feature", "feature", "rank correlation"], redundant, 2)
        if redundant
        else "No redundant pairs"
    )
    totals = accumulate(each.variance_share for each in found.components)
    yield Table(
        "Principal components",
        ["made mostly of", "variance", "so far"],
        [
            [
                ", ".join(
                    f"{weight:+.2f} {name}" for name, weight in list(each.loadings.items())[:LOADINGS_SHOWN]
                ),
                percent(each.variance_share),
                percent(total),
            ]
            for each, total in zip(found.components, totals, strict=True)
        ],
    )
    sentences = [
        f"Near-constant: {', '.join(found.near_constant) or 'none'}.",
        f"Dead weight, one at a time: {', '.join(found.dead_weight) or 'none'}.",
    ]
    if without := found.without_dead_weight:
        sentences.append(
            f"Grown without all of those, the forest finds {without.detection:.2%} at {at} against "
            f"{found.with_all.detection:.2%}, with a log loss of {without.log_loss:.4f} against "
            f"{found.with_all.log_loss:.4f}."
        )
    yield bullets("Conclusions", sentences)


def fits(title: str, rows: list[ForestResult]) -> Table:
    cells = [
        [
            f"{fit.depth or 'any'}",
            f"{fit.names:,}",
            percent(fit.training_error),
            percent(fit.validation_error),
        ]
        for fit in rows
    ]
    return Table(title, ["depth", "names", "training", "validation"], cells, 0)


def past_zero_error(curve: Boosting) -> str:
    last = curve.stages[-1]
    if curve.zero_error_trees is None:
        return f"never reaches zero training error: {last.trees} trees leave {last.training_errors:,}."
    zero = next(stage for stage in curve.stages if stage.trees == curve.zero_error_trees)
    changes = [
        f"detection at FPR {rate_name(fpr)} from {percent(found)} to {percent(last.detection[fpr])}"
        for fpr, found in zero.detection.items()
        if found is not None
    ]
    changes.append(f"log loss from {zero.validation_loss:.4f} to {last.validation_loss:.4f}")
    effect = f"Going on to {last.trees} takes {', '.join(changes)}."
    return f"reaches zero training error at tree {zero.trees}. {effect}"


def complexity_parts(found: Complexity, at: str) -> Iterator[Table | str]:
    yield fits(f"DGA names that the forest misses at {at}, by depth", found.by_depth)
    yield fits(f"DGA names that the forest misses at {at}, by data size", found.by_size)
    for learner, curve in found.by_trees.items():
        rates = [f"FPR {rate_name(fpr)}" for fpr in curve.stages[0].detection]
        yield Table(
            f"The {learner} learner, by number of trees",
            ["trees", "training errors", "training loss", "validation loss", *rates, ""],
            [
                [
                    str(stage.trees),
                    f"{stage.training_errors:,}",
                    f"{stage.training_loss:.3g}",
                    f"{stage.validation_loss:.4f}",
                    *map(percent, stage.detection.values()),
                    "<- zero training error" * (stage.trees == curve.zero_error_trees),
                ]
                for stage in curve.stages
            ],
            text_columns=0,
        )
    boosters = (
        f"The {learner} learner {past_zero_error(curve)}" for learner, curve in found.by_trees.items()
    )
    yield bullets(
        "Conclusions",
        [f"dga train would call the default forest {found.diagnosis}: {found.advice}", *boosters],
    )


def ensemble_parts(found: Ensembles, at: str) -> Iterator[Table | str]:
    yield Table(
        "Detection by each member and by the stack, mean over families",
        ["learner", "trees", *(f"FPR {rate_name(fpr)}" for fpr in RATES), "log loss"],
        [
            [name, str(each.trees), *map(percent, each.detection.values()), f"{each.log_loss:.4f}"]
            for name, each in found.learners.items()
        ],
    )
    yield Table(
        f"How far the members' errors correlate at {at}. The nearer to 1, the less there is to gain",
        ["members", "misses", "false positives"],
        [
            [
                " and ".join(pair.members),
                f"{pair.miss_correlation:.2f}",
                f"{pair.false_positive_correlation:.2f}",
            ]
            for pair in found.pairs
        ],
    )
    gain = f"{abs(100 * found.gain):.2f} points {'more' if found.gain >= 0 else 'less'}"
    yield bullets(
        "Conclusions", [f"At {at} the stack finds {gain} than its best member, {found.best_member}."]
    )


def as_text(result: StudyResult) -> str:
    at = f"FPR {rate_name(result.fpr)}"
    match result.details:
        case Features() as found:
            parts = feature_parts(found, at)
        case Complexity() as found:
            parts = complexity_parts(found, at)
        case Ensembles() as found:
            parts = ensemble_parts(found, at)
    names = f"Learned from: {format_counts(result.trained)}\nMeasured on: {format_counts(result.held_out)}"
    return "\n\n".join(map(str, filter(None, [names, *parts, bullets("Notes", result.notes)])))


def as_json(result: StudyResult) -> str:
    document = asdict(result)
    document["findings"] = document.pop("details")
    return json.dumps(document, indent=2)
