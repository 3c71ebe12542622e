"""Describe a model: what it was made from, and how well it did."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from dga import DEFAULT_FPR
from dga._util.hashset import keys_of
from dga.model import UNKNOWN_FAMILY, Model
from dga.model.schema import InputProvenance, Tuning
from dga.model.scorer import SCORE_UNITS
from dga.model.thresholds import RATES, too_few_for
from dga.reports.tables import Table
from dga.writers.escapes import one_line

if TYPE_CHECKING:
    from dga.training.update.review import Review
    from dga.training.update.updater import UpdateResult


def facts(model: Model) -> dict[str, Any]:
    """Return the manifest as JSON values, with the figures that follow from the arrays."""
    return {
        **msgspec.to_builtins(model.manifest),
        "format": model.file_format,
        "families": sorted(set(model.families) - {UNKNOWN_FAMILY}),
        "trees": len(model.arrays["roots"]) - 1,
        "established_names": len(keys_of(model.arrays["established"])),
        "calibration_names": len(model.benign_scores),
        "thresholds": {
            f"{fpr:g}": model.threshold(fpr) / SCORE_UNITS for fpr in RATES if not model.caveat(fpr)
        },
        "caveat": model.caveat(DEFAULT_FPR),
    }


def format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))


def format_settings(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in sorted(settings.items()))


def input_lines(inputs: Sequence[InputProvenance], dropped: Mapping[str, int]) -> Iterator[str]:
    for each in inputs:
        yield f"  {each.role:12}{each.file}: {each.names:,} read as {each.format}"
        if each.sha256:
            yield f"{'':14}sha256 {each.sha256}"
        if each.dropped:
            yield f"{'':14}left out: {format_counts(each.dropped)}"
    if dropped:
        yield f"  Merged or dropped: {format_counts(dropped)}"


def ranking_lines(tuning: Tuning) -> Iterator[str]:
    title = f"Validation detection at FPR {tuning.fpr:g}, by {tuning.benign_names:,} benign names:"
    rows = [
        [
            format_settings(trial.settings) or "the defaults",
            f"{trial.detection:.2%}",
            "kept" * (rank < tuning.merged),
        ]
        for rank, trial in enumerate(tuning.ranking)
    ]
    yield from str(Table(title, ["settings", "detection", ""], rows)).splitlines()
    if caveat := too_few_for(tuning.fpr, tuning.benign_names):
        yield f"  The ranking is rough: {caveat}"
    if tuning.shares_calibration:
        yield "  The same benign names set the thresholds, as there are too few for two sets."


def model_lines(model: Model) -> Iterator[str]:
    manifest, about = model.manifest, facts(model)
    yield f"Made by {manifest.made_by}, in format {model.file_format}"
    yield f"Trees: {about['trees']}. Established names: {about['established_names']:,}"
    yield f"Settings: {format_settings(manifest.settings)}"
    if manifest.tuning:
        yield from ranking_lines(manifest.tuning)
    yield "Inputs:"
    yield from input_lines(manifest.inputs, manifest.dropped)
    yield f"Names: {format_counts(manifest.names)}"
    yield from textwrap.wrap(
        f"Families: {', '.join(about['families']) or 'none named'}", 100, subsequent_indent="  "
    )
    for number, update in enumerate(manifest.updates, 1):
        yield f"Update {number}: {update.summary}"
        yield from input_lines(update.inputs, update.dropped)
    thresholds = ", ".join(f"{score:.6f} at {fpr}" for fpr, score in about["thresholds"].items())
    yield f"Thresholds, from {about['calibration_names']:,} benign names: {thresholds or 'not measured'}"
    if about["caveat"]:
        yield f"  Not measured: {about['caveat']}"
    rows = [[f"{row.fpr:g}", f"{row.training:.1%}", f"{row.validation:.1%}"] for row in manifest.detection]
    yield from str(Table("Detection:", ["at FPR", "training", "validation"], rows)).splitlines()
    yield f"Diagnosis: {manifest.diagnosis}: {manifest.advice}"


def describe(model: Model) -> str:
    return "\n".join(map(one_line, model_lines(model)))


def review_lines(review: "Review") -> Iterator[str]:
    yield (
        f"{review.file} is a {review.kind}, and cleared nothing: "
        f"{review.flagged:,} of its {review.names:,} usable names are flagged."
    )
    if review.common:
        yield "Those that resolved and that the most clients asked for, to review and put in a plain list:"
        yield from (f"  {name}  # {clients:,} clients" for name, clients in review.common)
    elif review.common is not None and review.flagged:
        yield "It shows none that resolved and that several clients asked for."


def describe_update(result: "UpdateResult") -> str:
    """Return an update's inputs, a table of what it changed, and the names cleared or left for review."""
    update, changes = result.model.manifest.updates[-1], result.changes
    lines = ["Inputs:", *input_lines(update.inputs, update.dropped)]
    rows = [
        [
            each.subject,
            "" if each.names is None else f"{each.names:,}",
            f"{each.before:.3%}",
            f"{each.after:.3%}",
        ]
        for each in changes
    ]
    table = str(
        Table(f"Flagged at FPR {DEFAULT_FPR:g}:", ["", "names", "before", "after"], rows)
    ).splitlines()
    notes = ["", "", *(each.note for each in changes)]
    lines += (f"{row}  {note}".rstrip() for row, note in zip(table, notes, strict=True))
    if result.cleared:
        lines += [
            f"Flagged names cleared: {len(result.cleared):,}",
            *(f"  {name}" for name in result.cleared),
        ]
    lines += (line for review in result.reviews for line in review_lines(review))
    return "\n".join(map(one_line, lines))
