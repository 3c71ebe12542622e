"""Drop repeated and conflicting examples, one shard at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga.datasets.examples import VALIDATION, Examples, Group, Role


def shard_by_label(examples: Examples, shards: int) -> Iterator[tuple[int, Examples]]:
    """Yield each shard's number and rows. All rows of a DNS label go to the same shard, as `clean` needs."""
    shard_ids = examples.buckets(shards)
    order = np.argsort(shard_ids, kind="stable")
    bounds = np.searchsorted(shard_ids[order], np.arange(1, shards))
    for shard, rows in enumerate(np.split(order, bounds)):
        yield shard, examples.take(rows).compacted()


def clean(
    examples: Examples, groups: Sequence[Group], established: NDArray[np.uint64], hold_out: bool = True
) -> tuple[Examples, Counter[str]]:
    """Return the examples without repeats and conflicts, and the number dropped for each reason.

    A domain that is listed as both DGA and benign is dropped from both classes. An `established` one is
    dropped from the DGA class only, and one in a threat feed from the benign class only. A threat feed's own
    rows are never kept. With `hold_out`, a calibration name is dropped from the benign training names. Every
    name with a calibration name's DNS label moves to the validation fold, so `examples` must hold all rows of
    each of its DNS labels.

    The result is sorted by fingerprint, which shuffles it independently of the inputs' order.
    """
    keys = fingerprints(examples.domains)
    is_threat_row = examples.where(groups, Role.THREAT)
    threats = keys[is_threat_row]
    order = np.lexsort((examples.groups, ~examples.where(groups, Role.CALIBRATION), keys))
    order = order[~is_threat_row[order]]
    examples, keys = examples.take(order), keys[order]
    is_dga = examples.where(groups, Role.DGA)
    is_established = is_dga & np.isin(keys, established)
    is_valid_dga = is_dga & ~is_established
    is_conflict = ~is_established & np.isin(keys, np.intersect1d(keys[is_valid_dga], keys[~is_dga]))
    is_threat = ~is_dga & ~is_conflict & np.isin(keys, threats)
    # A domain is kept once for each DGA family, and once as benign. Without `hold_out`, it may be kept
    # for calibration as well.
    is_repeat = np.zeros(len(keys), bool)
    benign_kinds = examples.where(groups, Role.CALIBRATION) & (not hold_out)
    for in_class, kinds in (is_dga, examples.groups), (~is_dga, benign_kinds):
        rows = np.flatnonzero(in_class)
        is_repeat[rows[1:]] = (keys[rows[1:]] == keys[rows[:-1]]) & (kinds[rows[1:]] == kinds[rows[:-1]])
    dropped = Counter(
        {
            "repeat": int(is_repeat.sum()),
            "established name in a DGA feed": int((is_established & ~is_repeat).sum()),
            "listed as both DGA and benign": int((is_conflict & ~is_repeat).sum()),
            "benign name in a threat feed": int((is_threat & ~is_repeat).sum()),
        }
    )
    kept = examples.take(~(is_repeat | is_established | is_conflict | is_threat)).compacted()
    kept.folds[np.isin(kept.label_hashes, kept.label_hashes[kept.where(groups, Role.CALIBRATION)])] = (
        VALIDATION
    )
    return kept, +dropped
