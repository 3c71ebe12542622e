"""Describe a model: what it was made from, and how well it did."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dga import DEFAULT_FPR
from dga._util.hashset import keys_of
from dga.errors import ModelError
from dga.model import UNKNOWN_FAMILY, Model
from dga.model.file import FORMAT_VERSION
from dga.model.scorer import SCORE_UNITS
from dga.model.thresholds import RATES, too_few_for
from dga.writers.escapes import one_line

if TYPE_CHECKING:
    from dga.training.update.updater import Change


def facts(model: Model) -> dict[str, Any]:
    return {
        **model.manifest,
        "format": FORMAT_VERSION,
        "families": sorted(set(model.families) - {UNKNOWN_FAMILY}),
        "trees": len(model.arrays["roots"]) - 1,
        "established_names": len(keys_of(model.arrays["established"])),
        "calibration_names": len(model.benign_scores),
        "thresholds": {
            f"{fpr:g}": model.threshold(fpr) / SCORE_UNITS for fpr in RATES if not model.caveat(fpr)
        },
        "caveat": model.caveat(DEFAULT_FPR),
    }


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))


def input_lines(inputs: Sequence[Mapping[str, Any]], dropped: Mapping[str, int]) -> Iterator[str]:
    for receipt in inputs:
        yield "  {role:12}{file}: {names:,} read as {format}".format_map(receipt)
        if receipt["sha256"]:
            yield f"{'':14}sha256 {receipt['sha256']}"
        if receipt["dropped"]:
            yield f"{'':14}left out: {counted(receipt['dropped'])}"
    if dropped:
        yield f"  Merged or dropped: {counted(dropped)}"


def ranking_lines(tuning: Mapping[str, Any]) -> Iterator[str]:
    yield "Validation detection at FPR {fpr:g}, by {benign_names:,} benign names:".format_map(tuning)
    for place, trial in enumerate(tuning["ranking"], 1):
        settings = ", ".join(f"{name} {value}" for name, value in sorted(trial["settings"].items()))
        kept = "kept" if place <= tuning["merged"] else ""
        yield f"{place:4}{trial['detection']:9.2%}  {kept:6}{settings or 'the defaults'}"
    if caveat := too_few_for(tuning["fpr"], tuning["benign_names"]):
        yield f"  The ranking is rough: {caveat}"
    if tuning["shares_calibration"]:
        yield "  The same benign names set the thresholds, as there are too few to divide."


def model_lines(about: Mapping[str, Any]) -> Iterator[str]:
    yield "Made by {made_by}, in format {format}".format_map(about)
    yield "Trees: {trees}. Established names: {established_names:,}".format_map(about)
    yield "Settings: " + ", ".join(f"{name} {value}" for name, value in sorted(about["settings"].items()))
    if "tuning" in about:
        yield from ranking_lines(about["tuning"])
    yield "Inputs:"
    yield from input_lines(about["inputs"], about["dropped"])
    yield f"Names: {counted(about['names'])}"
    yield from textwrap.wrap(
        f"Families: {', '.join(about['families']) or 'none named'}", 100, subsequent_indent="  "
    )
    for number, update in enumerate(about.get("updates", []), 1):
        yield f"Update {number}: {update['summary']}"
        yield from input_lines(update["inputs"], update["dropped"])
    thresholds = ", ".join(f"{score:.6f} at {fpr}" for fpr, score in about["thresholds"].items())
    yield f"Thresholds, from {about['calibration_names']:,} benign names: {thresholds or 'not measured'}"
    if about["caveat"]:
        yield f"  No promise: {about['caveat']}"
    yield f"{'Detection at FPR':18}{'training':>10}{'validation':>12}"
    for row in about["detection"]:
        yield "  {fpr:<16g}{training:10.1%}{validation:12.1%}".format_map(row)
    yield "Diagnosis: {diagnosis}: {advice}".format_map(about)


def describe(model: Model) -> str:
    try:
        return "\n".join(map(one_line, model_lines(facts(model))))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"the model's record of its training is malformed ({error!r})") from error


def describe_update(model: Model, changes: Sequence["Change"]) -> str:
    record = model.manifest["updates"][-1]
    lines = ["Inputs:", *input_lines(record["inputs"], record["dropped"])]
    lines.append(f"{f'Flagged at FPR {DEFAULT_FPR:g}':28}{'names':>8}{'before':>10}{'after':>10}")
    for change in changes:
        names = "" if change.names is None else f"{change.names:,}"
        lines.append(
            f"  {change.subject:26}{names:>8}{change.before:10.3%}{change.after:10.3%}  {change.note}"
        )
    return "\n".join(one_line(line.rstrip()) for line in lines)
