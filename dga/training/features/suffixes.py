"""Choose the suffixes that get a row of their own in the suffix tables. All others share row 0."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets import FOLDS, Examples, Role
from dga.domains.parser import REASONS, NameParser
from dga.model.tokens import ROWS
from dga.training.counts import GroupCounts
from dga.training.shards import Shards

MAX_SUFFIXES = ROWS["suffixes"].stop - ROWS["suffixes"].start


def count_suffixes(parser: NameParser, domains: StringArray) -> Counter[str]:
    domains, labels, _ = parser.split(domains)
    starts = np.minimum(labels.spans[:, 1] + 1, domains.spans[:, 1])
    suffixes = StringArray(domains.data, np.column_stack([starts, domains.spans[:, 1]]))
    _, firsts, counts = np.unique(fingerprints(suffixes), return_index=True, return_counts=True)
    return Counter(dict(zip(suffixes.take(firsts), counts.tolist(), strict=True)))


def is_public(parser: NameParser, suffixes: StringArray) -> NDArray[np.bool_]:
    """Tell which suffixes the parser's rules know. Another, such as `acmecorp`, is some network's own."""
    return np.asarray(parser.split(suffixes)[2] != REASONS.index("single label"))


def choose_suffixes(
    shards: Shards[Examples], parser: NameParser, counts: GroupCounts, min_names: int
) -> NDArray[np.uint64]:
    """Return the model's `suffix_keys`: those of DGA names, and the public ones with enough benign names."""

    def total(role: Role) -> Counter[str]:
        def count(shard: Examples) -> Counter[str]:
            return count_suffixes(
                parser, shard.domains.take(shard.where(counts.groups, role) & (shard.folds < FOLDS))
            )

        return shards.sum(count)

    uses, benign = total(Role.DGA), total(Role.BENIGN)
    for (suffix, count), public in zip(
        benign.items(), is_public(parser, StringArray.of(benign)), strict=True
    ):
        if public and count >= min_names:
            uses[suffix] += count
    # In a fixed order that says nothing of their counts. The empty suffix stands for row 0.
    commonest = sorted(uses, key=lambda suffix: (-uses[suffix], suffix))[
        : MAX_SUFFIXES - 256
    ]  # updates add some
    return fingerprints(StringArray.of(["", *sorted(commonest)]))
