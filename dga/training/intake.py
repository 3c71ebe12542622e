"""Read feeds and benign lists into examples, and account for every name that is left out."""

import glob
import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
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
PIECE_SIZE = 500_000  # names


class BenignReader(Reader):
    """Its advice names the options that reach a benign file."""

    def __iter__(self) -> Iterator[Batch]:
        try:
            yield from super().__iter__()
        except InputError as error:
            raise InputError(re.sub(r" --(?=field|input-format)", " --benign-", str(error))) from error


@dataclass(frozen=True)
class Selection:
    """Where the inputs keep their names, which rows of the DGA feeds count, and under what family."""

    family: str | None = None  # for rows that name none
    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    trust: bool = False  # the user's word that a general feed holds DGA names alone
    input_format: str | None = None
    field: str | None = None
    benign_input_format: str | None = None
    benign_field: str | None = None

    def reader(self, file: StrPath, role: Role, details: bool = False) -> Reader:
        if role is Role.DGA:
            return Reader(str(file), self.input_format, self.field, details)
        if role is Role.ESTABLISHED:
            return Reader(str(file))
        return BenignReader(str(file), self.benign_input_format, self.benign_field, details)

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


def part_files(source: StrPath) -> list[Path]:
    """Return the files of a folder or a pattern such as `logs/*.gz`, or else the one file that is named."""
    path = Path(source)
    if path.is_dir():
        found = list(path.rglob("*"))
    elif not path.exists() and set("*?[") & set(str(path)):
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    else:
        return [path]
    inside = path if path.is_dir() else None
    files = sorted(file for file in found if file.is_file() and not is_bookkeeping(file, inside))
    if not files:
        raise InputError(f"{source}: no files there")
    return files


def is_bookkeeping(file: Path, folder: Path | None) -> bool:
    """Spark and Hadoop leave `_SUCCESS`, `_temporary/` and `.part.crc` beside the data."""
    return any(name.startswith(("_", ".")) for name in file.relative_to(folder or file.parent).parts)


def joint_receipt(source: StrPath, parts: Sequence[Receipt]) -> Receipt:
    """Return one receipt for all the files of a source. Its hash is that of their hashes, in order."""
    if len(parts) == 1:
        return parts[0]
    return Receipt(
        f"{Path(source).name} ({len(parts):,} files)",
        parts[0].role,
        hashlib.sha256("".join(f"{part.sha256}\n" for part in parts).encode()).hexdigest(),
        ", ".join(sorted({part.format for part in parts if part.names})),
        sum(part.names for part in parts),
        dict(sum((Counter(part.dropped) for part in parts), Counter[str]())),
    )


def read_pieces(
    file: Path, source: StrPath, role: Role, parser: NameParser, selection: Selection
) -> Iterator[Intake]:
    """Read one of a source's files in bounded pieces. The last piece has the receipt."""
    reader = selection.reader(file, role)
    receipt = receipt_for(file, role)
    numbers: dict[str, int] = {}
    dropped: Counter[str] = Counter()
    nothing = Examples.parse(parser, Texts.of([]), 0)
    parts, held = [nothing], 0
    for batch in reader:
        if role is Role.DGA:
            check_kind(reader, batch, selection)
            groups = family_numbers(batch, selection, numbers)
        else:
            groups = np.full(len(batch.names), numbers.setdefault(Path(source).name, 0), np.int32)
        wanted = groups >= 0
        parts.append(Examples.parse(parser, batch.names.take(wanted), groups[wanted]))
        receipt.names += len(wanted)
        dropped["family not selected"] += int((~wanted).sum())
        dropped["not a registrable name"] += int(wanted.sum()) - len(parts[-1])
        held += len(parts[-1])
        if held >= PIECE_SIZE:
            yield Intake(Examples.join(parts), [Group(name, role) for name in numbers], [])
            parts, held = [nothing], 0
    receipt.format = reader.format.name if reader.format else ""
    receipt.dropped = dict(dropped + reader.passed_over + Counter({"damaged record": reader.damaged}))
    yield Intake(Examples.join(parts), [Group(name, role) for name in numbers], [receipt])


def read_source(path: StrPath, role: Role, parser: NameParser, selection: Selection) -> Intake:
    """Read a file, or a folder or pattern of part files."""
    whole = combined(
        [piece for file in part_files(path) for piece in read_pieces(file, path, role, parser, selection)]
    )
    return replace(whole, receipts=[joint_receipt(path, whole.receipts)])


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
    given = batch.names.blank() if batch.families is None else batch.families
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


def combined(intakes: Sequence[Intake]) -> Intake:
    groups = sorted({group for intake in intakes for group in intake.groups})
    examples = Examples.join([regrouped(intake, groups) for intake in intakes])
    return Intake(examples, groups, [receipt for intake in intakes for receipt in intake.receipts])


def read_sources(sources: Sequence[tuple[StrPath, Role]], parser: NameParser, selection: Selection) -> Intake:
    return combined([read_source(path, role, parser, selection) for path, role in sources])


def by_label(examples: Examples, shards: int) -> Iterator[tuple[int, Examples]]:
    """Yield each shard's number and rows. All rows of a label go to the same shard, as `clean` needs."""
    homes = (examples.labels >> np.uint64(8)) % np.uint64(shards)
    order = np.argsort(homes, kind="stable")
    bounds = np.searchsorted(homes[order], np.arange(1, shards, dtype=np.uint64))
    for shard, rows in enumerate(np.split(order, bounds)):
        yield shard, Examples.join([examples.take(rows)])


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
