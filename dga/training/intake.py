"""Read feeds and benign lists into examples, and account for every name that is left out."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dga.errors import InputError
from dga.files import StrPath
from dga.fingerprints import fingerprints
from dga.model import UNKNOWN_FAMILY
from dga.names import NameParser
from dga.readers import Batch, Reader
from dga.texts import Texts
from dga.training.examples import VALIDATION, Examples, Group, Role

MIXED_KINDS = ("threat feed", "blocklist")


@dataclass(frozen=True)
class Selection:
    """Which rows of the DGA feeds count, and under what family."""

    family: str | None = None  # for rows that name none
    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    trust: bool = False  # the user's word that a general feed holds DGA names alone
    input_format: str | None = None
    field: str | None = None

    def family_of(self, given: str) -> str | None:
        """Return the family to file a row under, or None to leave it out."""
        family = tidy(given) or tidy(self.family or UNKNOWN_FAMILY)
        wanted = not self.only or family in map(tidy, self.only)
        return family if wanted and family not in map(tidy, self.exclude) else None


@dataclass
class Receipt:
    """What became of one input."""

    file: str
    role: str
    sha256: str | None
    format: str = ""
    names: int = 0
    dropped: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Intake:
    examples: Examples
    groups: list[Group]
    receipts: list[Receipt]


def tidy(family: str) -> str:
    return family.strip().lower()


def receipt_for(path: StrPath, role: str) -> Receipt:
    if not Path(path).is_file():  # a pipe can be read only once
        return Receipt(Path(path).name, role, None)
    with Path(path).open("rb") as file:
        return Receipt(Path(path).name, role, hashlib.file_digest(file, "sha256").hexdigest())


def read_source(path: StrPath, role: Role, parser: NameParser, selection: Selection) -> Intake:
    """Read one file. `selection` applies only to a DGA feed."""
    selection = selection if role is Role.DGA else Selection()
    reader = Reader(path, selection.input_format, selection.field)
    receipt = receipt_for(path, role)
    numbers: dict[str, int] = {}
    dropped: Counter[str] = Counter()
    parts = [Examples.parse(parser, Texts.of([]), 0)]
    for batch in reader:
        if role is Role.DGA:
            check_kind(reader, batch, selection)
            groups = family_numbers(batch, selection, numbers)
        else:
            groups = np.full(len(batch.names), numbers.setdefault(receipt.file, 0), np.int32)
        wanted = groups >= 0
        parts.append(Examples.parse(parser, batch.names.take(wanted), groups[wanted]))
        receipt.names += len(wanted)
        dropped["family not selected"] += int((~wanted).sum())
        dropped["not a registrable name"] += int(wanted.sum()) - len(parts[-1])
    receipt.format = reader.format.name if reader.format else ""
    receipt.dropped = dict(dropped + reader.passed_over + Counter({"damaged record": reader.damaged}))
    return Intake(Examples.join(parts), [Group(name, role) for name in numbers], [receipt])


def check_kind(reader: Reader, batch: Batch, selection: Selection) -> None:
    kind = reader.format.kind if reader.format else ""
    filtered = selection.only and batch.families is not None
    if not selection.trust and (kind in ("log", "top list") or (kind in MIXED_KINDS and not filtered)):
        raise InputError(
            f"{reader.name} is a {kind}, and most names in those are not generated: "
            "pick families with --only-family, or pass --all-dga if every name in it is"
        )


def family_numbers(batch: Batch, selection: Selection, numbers: dict[str, int]) -> NDArray[np.int32]:
    """Number each row's family, adding new ones to `numbers`. A row that is not selected gets -1."""
    given = Texts.of([""] * len(batch.names)) if batch.families is None else batch.families
    _, firsts, kinds = np.unique(fingerprints(given), return_index=True, return_inverse=True)
    families = [selection.family_of(given[row]) for row in firsts]
    return np.array([numbers.setdefault(name, len(numbers)) if name else -1 for name in families], np.int32)[
        kinds
    ]


def regrouped(intake: Intake, groups: Sequence[Group]) -> Examples:
    """Return the examples with their groups numbered as in `groups`."""
    number = {group: index for index, group in enumerate(groups)}
    numbers = np.array([number[group] for group in intake.groups], np.int32)
    return replace(intake.examples, groups=numbers[intake.examples.groups])


def read_sources(sources: Sequence[tuple[StrPath, Role]], parser: NameParser, selection: Selection) -> Intake:
    intakes = [read_source(path, role, parser, selection) for path, role in sources]
    groups = sorted({group for intake in intakes for group in intake.groups})
    examples = Examples.join([regrouped(intake, groups) for intake in intakes])
    return Intake(examples, groups, [receipt for intake in intakes for receipt in intake.receipts])


def clean(
    examples: Examples, groups: Sequence[Group], established: NDArray[np.uint64]
) -> tuple[Examples, Counter[str]]:
    """Merge repeats, settle contradictions, and count both. All rows of a label must be among `examples`.

    The result is ordered by fingerprint, which shuffles it in a way that the inputs' order cannot change.
    """
    keys = fingerprints(examples.domains)
    order = np.lexsort((examples.groups, ~examples.where(groups, Role.CALIBRATION), keys))
    examples, keys = examples.take(order), keys[order]
    is_dga = examples.where(groups, Role.DGA)
    real_site = is_dga & np.isin(keys, established)
    listed = is_dga & ~real_site
    disputed = ~real_site & np.isin(keys, np.intersect1d(keys[listed], keys[~is_dga]))
    # A name may stand under two families, but is benign only once.
    repeat = np.zeros(len(keys), bool)
    for side, kinds in (is_dga, examples.groups), (~is_dga, np.zeros_like(keys)):
        rows = np.flatnonzero(side)
        repeat[rows[1:]] = (keys[rows[1:]] == keys[rows[:-1]]) & (kinds[rows[1:]] == kinds[rows[:-1]])
    dropped = Counter(
        {
            "repeat": int(repeat.sum()),
            "established name in a DGA feed": int((real_site & ~repeat).sum()),
            "listed as both DGA and benign": int((disputed & ~repeat).sum()),
        }
    )
    kept = Examples.join([examples.take(~(repeat | real_site | disputed))])
    kept.folds[np.isin(kept.labels, kept.labels[kept.where(groups, Role.CALIBRATION)])] = VALIDATION
    return kept, +dropped
