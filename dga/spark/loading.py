"""Read, de-duplicate and shard the training names on the executors. The driver sees no name."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyspark import RDD, SparkContext, StorageLevel

from dga._util.files import StrPath
from dga._util.hashset import fingerprints, keys_of
from dga.datasets import Examples, LoadOptions, RawDataset, Role, clean, combined, shard_by_label
from dga.datasets.logs import warn_of_infected
from dga.datasets.parts import part_files
from dga.datasets.provenance import joint_provenance
from dga.datasets.reading import read_files, regrouped, with_benign_lookups
from dga.domains.parser import NameParser
from dga.errors import Argument, DgaError, InputError
from dga.spark.shards import SparkShards
from dga.training.config import TrainingConfig
from dga.training.counts import GroupCounts
from dga.training.features.lexicon import Lexicon
from dga.training.pipeline import Dataset

MIN_SHARDS = 4
NAMES_PER_SHARD = 1_000_000
SKETCH_SIZE = 256  # estimates the number of distinct names to about 6%


class Task(NamedTuple):
    """One file to read."""

    file: Path
    source: StrPath
    role: Role


class Part(NamedTuple):
    """A piece of a source, as it was read."""

    source: str
    raw: RawDataset


class Summary(NamedTuple):
    """What the driver learns of one task."""

    raw: RawDataset  # without its examples
    lowest_keys: NDArray[np.uint64]  # a k-minimum-values sketch of its names


def load(
    context: SparkContext,
    sources: Sequence[tuple[StrPath, Role]],
    lexicon: Lexicon,
    load_options: LoadOptions,
    given: Sequence[RawDataset] = (),
    shards: int | None = None,
    config: TrainingConfig = TrainingConfig(),
) -> Dataset:
    """Like `pipeline.load`. Every executor must see the files, under the same paths."""
    tasks = [[Task(absolute_file(file), path, role) for file in part_files(path)] for path, role in sources]
    work: list[Task | RawDataset] = [*(task for source in tasks for task in source), *given]
    parts = (
        context.parallelize(work, len(work))
        .flatMap(partial(read, parser=lexicon.parser, load_options=load_options))
        .persist(StorageLevel.DISK_ONLY)
    )
    infected = infected_clients(parts)
    pieces = parts.map(partial(without_infected, infected=infected))
    summaries = pieces.mapPartitions(lambda part: [summarise(part)]).collect()

    whole = combined([summary.raw for summary in summaries])
    load_options.check_families(whole.feed_families)
    groups = whole.groups
    count = shards or max(MIN_SHARDS, -(-distinct_names(summaries) // NAMES_PER_SHARD))
    established = keys_of(lexicon.established)
    cleaned = SparkShards(
        pieces.flatMap(lambda piece: shard_by_label(regrouped(piece, groups), count))
        .partitionBy(count, int)
        .mapPartitions(lambda rows: [clean(Examples.join([part for _, part in rows]), groups, established)])
    )
    dropped = cleaned.sum(lambda shard: shard[1]) + Counter(repeat=whole.repeats)
    examples = cleaned.map(lambda _, shard: shard[0])
    check_size(GroupCounts.of(examples, groups), count, config.min_names, dropped)
    parts.unpersist()
    cleaned.parts.unpersist()

    each = iter(whole.inputs)
    inputs = [joint_provenance(source[0].source, [next(each) for _ in source]) for source in tasks]
    return Dataset(examples, groups, [*inputs, *each], dropped, jobs=1)


def absolute_file(file: Path) -> Path:
    # stat raises if the file is missing.
    if str(file) == "-" or (file.stat() and not file.is_file()):
        raise InputError(f"{file} is a pipe or a device, and Spark's executors can read only files")
    return file.absolute()


def read(
    task: Task | RawDataset, parser: NameParser, load_options: LoadOptions
) -> Iterator[Part | Exception]:
    """A bad file is reported as a value: Spark would try it again, and then bury the message."""
    if isinstance(task, RawDataset):
        yield Part("", task)
        return
    try:
        for piece in read_files([task.file], task.source, task.role, parser, load_options):
            yield Part(str(task.source), piece)
    except (DgaError, OSError) as error:
        yield error


def infected_clients(parts: RDD[Part | Exception]) -> dict[str, frozenset[str]]:
    """Return, and warn of, the clients with findings in any file of each source. Raise for a bad file."""

    def report(part: Part | Exception) -> list[Exception | tuple[str, frozenset[str]]]:
        if isinstance(part, Exception):
            return [part]
        return [(part.source, part.raw.lookups.infected)] if part.raw.lookups else []

    infected: dict[str, frozenset[str]] = defaultdict(frozenset)
    for reported in parts.flatMap(report).collect():
        if isinstance(reported, Exception):
            raise reported
        source, clients = reported
        infected[source] |= clients
    for source, clients in infected.items():
        warn_of_infected(source, clients)
    return infected


def without_infected(part: Part | Exception, infected: dict[str, frozenset[str]]) -> RawDataset:
    """Return a piece with only the benign names of its logs, whichever file showed a client's infection."""
    assert isinstance(part, Part)
    lookups = part.raw.lookups and replace(part.raw.lookups, infected=infected[part.source])
    return with_benign_lookups(replace(part.raw, lookups=lookups))


def summarise(pieces: Iterable[RawDataset]) -> Summary:
    emptied, keys = [], np.zeros(0, np.uint64)
    for piece in pieces:
        emptied.append(replace(piece, examples=piece.examples.take(np.arange(0)).compacted()))
        keys = lowest([keys, fingerprints(piece.examples.domains)])
    return Summary(combined(emptied), keys)


def lowest(keys: Sequence[NDArray[np.uint64]]) -> NDArray[np.uint64]:
    return np.unique(np.concatenate(keys))[:SKETCH_SIZE]


def distinct_names(summaries: Sequence[Summary]) -> int:
    """Estimate how many distinct names there are, from how close to zero the lowest fingerprints lie."""
    keys = lowest([summary.lowest_keys for summary in summaries])
    return len(keys) if len(keys) < SKETCH_SIZE else (SKETCH_SIZE - 1) * 2**64 // int(keys[-1])


def check_size(counts: GroupCounts, shards: int, min_names: int, dropped: Counter[str]) -> None:
    counts.check(min_names, dropped)
    if (benign := counts.total(Role.BENIGN)) < min_names * shards:
        raise InputError(
            f"{benign:,} benign names are too few for {shards:,} shards, which take {min_names} each: "
            "ask for fewer with ",
            Argument("shards"),
            ", or train without Spark",
        )
