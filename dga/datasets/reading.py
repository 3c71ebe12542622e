"""From inputs to examples, in pieces of bounded size."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dga._util.files import StrPath
from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets.cleaning import clean
from dga.datasets.examples import Examples, Group, Role
from dga.datasets.options import LoadOptions
from dga.datasets.parts import part_files
from dga.datasets.provenance import UNSCORABLE, InputProvenance, joint_provenance, provenance_of
from dga.domains.parser import NameParser
from dga.readers import Batch
from dga.readers.dates import TimeWarning

PIECE_SIZE = 500_000  # names


@dataclass(frozen=True)
class RawDataset:
    examples: Examples
    groups: list[Group]
    inputs: list[InputProvenance]
    repeats: int = 0  # merged already
    offered: frozenset[str] = frozenset()  # the feeds' families, selected or not

    def cleaned(
        self, established: NDArray[np.uint64], hold_out: bool = True
    ) -> tuple[Examples, Counter[str]]:
        """Like `clean`, with the repeats that were merged while reading."""
        examples, dropped = clean(self.examples, self.groups, established, hold_out)
        return examples, dropped + Counter(repeat=self.repeats)


def read_pieces(
    file: Path, source: StrPath, role: Role, parser: NameParser, load_options: LoadOptions
) -> Iterator[RawDataset]:
    """Read one of a source's files. The last piece has the receipt."""
    reader = load_options.reader(file, role)
    receipt = provenance_of(file, role)
    numbers: dict[str, int] = {}  # of the groups; -1 for a family that is not selected
    dropped: Counter[str] = Counter()
    nothing = Examples.parse(parser, StringArray.of([]), 0)
    parts, held, repeats = [nothing], 0, 0

    def groups() -> list[Group]:
        return [Group(name, role) for name, number in numbers.items() if number >= 0]

    for batch in load_options.vetted(reader, role):
        if role is Role.DGA:
            homes = family_numbers(batch, load_options, numbers)
        else:
            homes = np.full(len(batch.names), numbers.setdefault(Path(source).name, 0), np.int32)
        wanted = homes >= 0
        keeps_all = load_options.keep_unscorable and role is Role.DGA
        parts.append(Examples.parse(parser, batch.names.take(wanted), homes[wanted], keeps_all))
        receipt.names += len(wanted)
        dropped["family not selected"] += int((~wanted).sum())
        dropped[UNSCORABLE] += int(wanted.sum()) - len(parts[-1])
        held += len(parts[-1])
        if held >= PIECE_SIZE:  # a log has few names, many times over
            parts = [Examples.join(parts).distinct()]
            repeats, held = repeats + held - len(parts[0]), len(parts[0])
            if 2 * held >= PIECE_SIZE:
                yield RawDataset(parts[0], groups(), [])
                parts, held = [nothing], 0
    receipt.format = reader.format.name if reader.format else ""
    receipt.dropped = dict(dropped + reader.passed_over + Counter({"damaged record": reader.damaged}))
    last = Examples.join(parts).distinct()
    offered = frozenset(numbers if role is Role.DGA else ())
    yield RawDataset(last, groups(), [receipt], repeats + held - len(last), offered)


def family_numbers(batch: Batch, load_options: LoadOptions, numbers: dict[str, int]) -> NDArray[np.int32]:
    """Number each row's family, adding new ones to `numbers`."""
    given = batch.names.blank() if batch.families is None else batch.families
    _, firsts, kinds = np.unique(fingerprints(given), return_index=True, return_inverse=True)
    families = list(map(load_options.family_of, given.take(firsts)))
    last = max(numbers.values(), default=-1)
    for family in families:
        if family not in numbers:
            numbers[family] = (last := last + 1) if load_options.wants(family) else -1
    return np.array([numbers[family] for family in families], np.int32)[kinds]


def read_source(path: StrPath, role: Role, parser: NameParser, load_options: LoadOptions) -> RawDataset:
    """Read a file, or a folder or pattern of part files."""
    with warnings.catch_warnings(action="ignore", category=TimeWarning):  # no time is shown
        files = part_files(path)
        whole = combined(
            [piece for file in files for piece in read_pieces(file, path, role, parser, load_options)]
        )
    return replace(whole, inputs=[joint_provenance(path, whole.inputs)])


def read_sources(
    sources: Sequence[tuple[StrPath, Role]], parser: NameParser, load_options: LoadOptions
) -> RawDataset:
    raw = combined([read_source(path, role, parser, load_options) for path, role in sources])
    load_options.check_spelling(raw.offered)
    return raw


def regrouped(raw: RawDataset, groups: Sequence[Group]) -> Examples:
    """Return the examples with their groups numbered as in `groups`."""
    number = {group: index for index, group in enumerate(groups)}
    numbers = np.array([number[group] for group in raw.groups], np.int32)
    return replace(raw.examples, groups=numbers[raw.examples.groups])


def combined(raws: Sequence[RawDataset]) -> RawDataset:
    groups = sorted({group for raw in raws for group in raw.groups})
    return RawDataset(
        Examples.join([regrouped(raw, groups) for raw in raws]),
        groups,
        [receipt for raw in raws for receipt in raw.inputs],
        sum(raw.repeats for raw in raws),
        frozenset(family for raw in raws for family in raw.offered),
    )
