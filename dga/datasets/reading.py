"""Read input files into examples, in pieces of bounded size."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from dga._util.files import StrPath
from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets.cleaning import clean
from dga.datasets.examples import Examples, Group, Role
from dga.datasets.findings import FINDINGS, dga_batches, holds_findings
from dga.datasets.kinds import has_lookups, kind_of
from dga.datasets.logs import LookupCollector, Lookups, warn_of_infected
from dga.datasets.options import LoadOptions
from dga.datasets.parts import part_files
from dga.datasets.provenance import UNSCORABLE, joint_provenance, provenance_of
from dga.domains.parser import NameParser
from dga.model.schema import InputProvenance
from dga.readers import Batch
from dga.readers.dates import TimeWarning

PIECE_SIZE = 500_000  # names


@dataclass(frozen=True)
class RawDataset:
    """Examples as they were read, before `clean`."""

    examples: Examples
    groups: list[Group]
    inputs: list[InputProvenance]
    repeats: int = 0  # already dropped while reading
    feed_families: frozenset[str] = frozenset()  # every family in the DGA feeds, selected or not
    kinds: frozenset[str] = frozenset()  # of the inputs: see `Format.kind`, and `FINDINGS`
    lookups: Lookups | None = None  # of one source's logs; `combined` drops them

    @property
    def has_findings(self) -> bool:
        return FINDINGS in self.kinds

    def cleaned(
        self, established: NDArray[np.uint64], hold_out: bool = True
    ) -> tuple[Examples, Counter[str]]:
        """Return the result of `clean`, also counting the repeats that were dropped while reading."""
        examples, dropped = clean(self.examples, self.groups, established, hold_out)
        return examples, dropped + Counter(repeat=self.repeats)


def read_pieces(
    file: Path,
    source: StrPath,
    role: Role,
    parser: NameParser,
    load_options: LoadOptions,
    collector: LookupCollector | None = None,
) -> Iterator[RawDataset]:
    """Yield one file of a source as datasets of about `PIECE_SIZE` names or fewer.

    Only the last has the file's provenance and its count of repeats. A log's names go to `collector`.
    """
    reader = load_options.reader(file, role)
    provenance = provenance_of(file, role)
    group_ids: dict[str, int] = {}  # by group name; -1 for a family that is not selected
    dropped: Counter[str] = Counter()
    kinds: set[str] = set()
    is_log = False
    empty = no_examples(parser)
    parts, buffered, repeats = [empty], 0, 0

    def groups() -> list[Group]:
        return [Group(name, role) for name, group_id in group_ids.items() if group_id >= 0]

    for batch in dga_batches(reader, load_options.family) if role is Role.DGA else reader:
        assert reader.format
        load_options.check_kind(reader, role, has_families=batch.families is not None)
        if not kinds and len(batch.names):
            kinds.add(kind_of(reader.format, batch))
        if collector and (is_log := is_log or has_lookups(reader.format, batch)):
            kinds = {"log"}
            queries, unscorable = collector.add(batch)
            provenance.names += queries
            dropped[UNSCORABLE] += unscorable
            continue
        if role is Role.DGA:
            row_groups = family_group_ids(batch, load_options, group_ids)
        else:
            row_groups = np.full(len(batch.names), group_ids.setdefault(Path(source).name, 0), np.int32)
        selected = row_groups >= 0
        keep_unscorable = load_options.for_evaluation and role is Role.DGA
        parts.append(
            Examples.parse(parser, batch.names.take(selected), row_groups[selected], keep_unscorable)
        )
        provenance.names += len(selected)
        dropped["family not selected"] += int((~selected).sum())
        dropped[UNSCORABLE] += int(selected.sum()) - len(parts[-1])
        buffered += len(parts[-1])
        if buffered >= PIECE_SIZE:  # a log repeats its names, so dropping repeats may make room
            parts = [Examples.join(parts).distinct()]
            repeats, buffered = repeats + buffered - len(parts[0]), len(parts[0])
            if 2 * buffered >= PIECE_SIZE:
                yield RawDataset(parts[0], groups(), [])
                parts, buffered = [empty], 0
    if holds_findings(reader):
        kinds = {FINDINGS}
    provenance.format = reader.format.name if reader.format else ""
    provenance.dropped = dict(dropped + reader.passed_over + Counter({"damaged record": reader.damaged}))
    last = Examples.join(parts).distinct()
    offered = frozenset(group_ids if role is Role.DGA else ())
    yield RawDataset(last, groups(), [provenance], repeats + buffered - len(last), offered, frozenset(kinds))


def family_group_ids(batch: Batch, load_options: LoadOptions, group_ids: dict[str, int]) -> NDArray[np.int32]:
    """Return the group id of each row's family, adding new families to `group_ids`."""
    given = batch.names.blank() if batch.families is None else batch.families
    _, first_rows, inverse = np.unique(fingerprints(given), return_index=True, return_inverse=True)
    families = list(map(load_options.family_of, given.take(first_rows)))
    last = max(group_ids.values(), default=-1)
    for family in families:
        if family not in group_ids:
            group_ids[family] = (last := last + 1) if load_options.is_selected(family) else -1
    return np.array([group_ids[family] for family in families], np.int32)[inverse]


def read_files(
    files: Sequence[Path], source: StrPath, role: Role, parser: NameParser, load_options: LoadOptions
) -> Iterator[RawDataset]:
    """Yield the pieces of some files of a source.

    The last has their joint provenance, and their logs' names as `lookups`: see `with_benign_lookups`.
    """
    make_detector = load_options.contamination_detector
    collector = LookupCollector(parser, make_detector) if make_detector else None
    inputs = []
    with warnings.catch_warnings(action="ignore", category=TimeWarning):  # times are not reported here
        for file in files:
            for piece in read_pieces(file, source, role, parser, load_options, collector):
                inputs += piece.inputs
                yield replace(piece, inputs=[])
    lookups = collector.finish(source, load_options.for_evaluation) if collector else None
    groups = [Group(Path(source).name, role)] if lookups else []
    yield RawDataset(no_examples(parser), groups, [joint_provenance(source, inputs)], lookups=lookups)


def no_examples(parser: NameParser) -> Examples:
    return Examples.parse(parser, StringArray.of([]), 0)


def with_benign_lookups(piece: RawDataset) -> RawDataset:
    """Return a piece from `read_files`, with the benign names among any `lookups` as its examples."""
    if piece.lookups is None:
        return piece
    examples, dropped, repeats = piece.lookups.benign()
    provenance = msgspec.structs.replace(piece.inputs[0], dropped={**piece.inputs[0].dropped, **dropped})
    return replace(piece, examples=examples, inputs=[provenance], repeats=repeats)


def read_source(path: StrPath, role: Role, parser: NameParser, load_options: LoadOptions) -> RawDataset:
    """Read a file, or a folder or pattern of part files."""
    pieces = list(map(with_benign_lookups, read_files(part_files(path), path, role, parser, load_options)))
    if lookups := pieces[-1].lookups:
        warn_of_infected(path, lookups.infected)
    return replace(combined(pieces), lookups=lookups)


def read_sources(
    sources: Sequence[tuple[StrPath, Role]], parser: NameParser, load_options: LoadOptions
) -> RawDataset:
    raw = combined([read_source(path, role, parser, load_options) for path, role in sources])
    load_options.check_families(raw.feed_families)
    return raw


def regrouped(raw: RawDataset, groups: Sequence[Group]) -> Examples:
    """Return the examples with their group ids changed to index `groups`."""
    index_of = {group: index for index, group in enumerate(groups)}
    group_ids = np.array([index_of[group] for group in raw.groups], np.int32)
    return replace(raw.examples, groups=group_ids[raw.examples.groups])


def combined(datasets: Sequence[RawDataset]) -> RawDataset:
    """Concatenate datasets, merging their groups."""
    groups = sorted({group for raw in datasets for group in raw.groups})
    return RawDataset(
        Examples.join([regrouped(raw, groups) for raw in datasets]),
        groups,
        [provenance for raw in datasets for provenance in raw.inputs],
        sum(raw.repeats for raw in datasets),
        frozenset(family for raw in datasets for family in raw.feed_families),
        frozenset(kind for raw in datasets for kind in raw.kinds),
    )
