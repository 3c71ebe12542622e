"""Merge repeats and settle contradictions, shard by shard."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga.datasets.examples import VALIDATION, Examples, Group, Role


def shard_by_label(examples: Examples, shards: int) -> Iterator[tuple[int, Examples]]:
    """Yield each shard's number and rows. All rows of a label go to the same shard, as `clean` needs."""
    homes = examples.buckets(shards)
    order = np.argsort(homes, kind="stable")
    bounds = np.searchsorted(homes[order], np.arange(1, shards))
    for shard, rows in enumerate(np.split(order, bounds)):
        yield shard, examples.take(rows).compacted()


def clean(
    examples: Examples, groups: Sequence[Group], established: NDArray[np.uint64], hold_out: bool = True
) -> tuple[Examples, Counter[str]]:
    """Merge repeats, settle contradictions, and count both. All rows of a label must be among `examples`.

    The result is ordered by fingerprint, which shuffles it in a way that the inputs' order cannot change.
    With `hold_out`, a calibration name is not also a benign one to learn from.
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
    uses = examples.where(groups, Role.CALIBRATION) & (not hold_out)
    for side, kinds in (is_dga, examples.groups), (~is_dga, uses):
        rows = np.flatnonzero(side)
        repeat[rows[1:]] = (keys[rows[1:]] == keys[rows[:-1]]) & (kinds[rows[1:]] == kinds[rows[:-1]])
    dropped = Counter(
        {
            "repeat": int(repeat.sum()),
            "established name in a DGA feed": int((real_site & ~repeat).sum()),
            "listed as both DGA and benign": int((disputed & ~repeat).sum()),
        }
    )
    kept = examples.take(~(repeat | real_site | disputed)).compacted()
    kept.folds[np.isin(kept.label_hashes, kept.label_hashes[kept.where(groups, Role.CALIBRATION)])] = (
        VALIDATION
    )
    return kept, +dropped
