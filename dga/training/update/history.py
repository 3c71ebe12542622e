"""Save a model over another without losing what that one had learned."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dga._util.files import atomic_write
from dga._util.hashset import keys_of
from dga.datasets import InputProvenance, Role
from dga.errors import ModelError
from dga.model import UNKNOWN_FAMILY, Model, read_model, shipped_model
from dga.model.schema import Update


class Loss(NamedTuple):
    """Something that one model has learned, and another lacks."""

    subject: str
    is_superseded: bool = False  # the other has learned a later version of the same file


class Backup(NamedTuple):
    path: Path
    losses: list[Loss]


def improved_families(model: Model, update: Update) -> set[str]:
    """Return the families that one of a model's updates flagged more of."""
    return {change.subject for change in update.changes if change.after > change.before} & {*model.families}


def lost_families(old: Model, new: Model) -> set[str]:
    """Return the families that `old` has learned, and that `new` has neither learned nor found known."""
    updates = new.manifest.updates
    given = {change.subject for update in updates for change in update.changes if not change.is_refused}
    improved = {family for update in old.manifest.updates for family in improved_families(old, update)}
    # A base model's profile of the same name does not replace what an update added to it.
    return ({*old.families} - {*new.families} - given) | (improved - (given if updates else {*new.families}))


def losses(old: Model, new: Model) -> Iterator[Loss]:
    """Yield what `old` has learned and `new` lacks. Inputs match by hash, so a piped one never does."""
    inputs = [*new.manifest.inputs, *(each for update in new.manifest.updates for each in update.inputs)]
    hashes = {(each.role, each.sha256) for each in inputs if each.sha256}
    files = {(each.role, each.file) for each in inputs if each.sha256}

    def missing(given: list[InputProvenance]) -> list[InputProvenance]:
        return [each for each in given if (each.role, each.sha256) not in hashes]

    def has_later_version(each: InputProvenance) -> bool:
        return bool(each.sha256) and (each.role, each.file) in files

    # Checked apart from the inputs, since one file gives other families under other options.
    if families := lost_families(old, new):
        yield Loss(f"the {'family' if len(families) == 1 else 'families'} {', '.join(sorted(families))}")
    for each in missing(old.manifest.inputs):
        yield Loss(f"training on {name_of(each)}", has_later_version(each))
    lacks_cleared_names = not np.isin(
        keys_of(old.arrays["established"]), keys_of(new.arrays["established"])
    ).all()
    for update in old.manifest.updates:
        for each in missing(update.inputs):
            if each.role == Role.DGA:
                # A plain list names no family: the same file may hold another one each time.
                is_named = each.format != "list" and UNKNOWN_FAMILY not in improved_families(old, update)
                yield Loss(f"the DGA names in {name_of(each)}", is_named and has_later_version(each))
            elif each.role == Role.CALIBRATION:
                yield Loss(f"the thresholds from {name_of(each)}", has_later_version(each))
            elif lacks_cleared_names:
                yield Loss(f"the benign names in {name_of(each)}")


def name_of(provenance: InputProvenance) -> str:
    return provenance.file if provenance.sha256 else "a pipe"


def is_same(model: Model, other: Model) -> bool:
    theirs = dict(other.arrays)
    return model.manifest == other.manifest and all(
        np.array_equal(array, theirs[name])  # type: ignore[arg-type]
        for name, array in model.arrays.items()
    )


def losses_at(output: Path, new: Model, base: Model | None = None) -> list[Loss]:
    """Return what the file at `output` has learned and `new`, an update of `base`, lacks."""
    if not output.is_file() or not output.stat().st_size:
        return []
    try:
        old = read_model(output)
    except ModelError:  # a later version may have written it
        return [Loss("contents that this version cannot read as a model")]
    is_base = base is not None and is_same(old, base)
    is_shipped = not old.manifest.updates and is_same(old, shipped_model())
    return [] if is_base or is_shipped else list(dict.fromkeys(losses(old, new)))


def back_up(output: Path, new: Model, base: Model | None = None) -> Backup | None:
    """Copy the file at `output` if replacing it with `new`, an update of `base`, would lose anything.

    The copy is numbered, unless all that it has is superseded: a nightly job then reuses one name.
    """
    if not (lost := losses_at(output, new, base)):
        return None
    if all(loss.is_superseded for loss in lost):
        path = output.with_name(f"{output.name}.previous.old")
    else:
        numbered = (output.with_name(f"{output.name}.{number}.old") for number in count(1))
        path = next(name for name in numbered if not name.exists())
    with atomic_write(path, access_like=output) as file:
        file.write(output.read_bytes())
    return Backup(path, lost)
