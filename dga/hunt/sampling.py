"""Keep a fixed number of the subdomains that a client asks for under one domain on one day.

Those with the lowest hashes are kept, which is a bottom-k sketch: a uniform sample that does not depend on
the order of the log, and whose largest hash gives the number of distinct names to about 9%.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dga.hunt.observations import Observations, group_starts, is_in, key_of, repeated
from dga.readers.match import blank_where

SAMPLE_SIZE = 128
KEY = ("day", "server", "answer", "subdomain")  # what keeps one client's rows for a domain apart


def compacted(observations: Observations) -> Observations:
    """Return one row for each `KEY`. The look-ups of subdomains outside the sample count for the domain."""
    merged = observations.merged(*KEY)
    named = np.flatnonzero(merged["subdomain"])
    groups = key_of(*(merged[column][named] for column in ("client", "domain", "day")))
    is_large = is_in(groups, repeated(groups, SAMPLE_SIZE + 1))
    if not is_large.any():
        return merged
    named, groups = named[is_large], groups[is_large]
    is_outside = np.zeros(len(merged), np.bool_)
    is_outside[named] = distinct_ranks(groups, merged["subdomain"][named]) >= SAMPLE_SIZE
    rows = merged.rows.copy()
    rows["subdomain"][is_outside] = rows["answer"][is_outside] = 0  # a tunnel's answers are all different too
    texts = {name: blank_where(getattr(merged, name), is_outside) for name in ("subdomains", "answers")}
    return replace(merged, rows=rows, **texts).merged(*KEY)


def distinct_ranks(groups: NDArray[np.uint64], values: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Return how many distinct values of its group are lower than each value."""
    order = np.lexsort((values, groups))
    seen = np.cumsum(np.diff(values[order], prepend=values[order][:1]) != 0)
    starts = group_starts(groups[order])
    ranks = np.empty(len(order), np.intp)
    ranks[order] = seen - np.repeat(seen[starts], np.diff(starts, append=len(order)))
    return ranks


def sample_of(names: Observations) -> tuple[Observations, int]:
    """Return the sample among a client's distinct subdomains of one domain, and how many it stands for."""
    sample = names.take(np.argsort(names["subdomain"])[:SAMPLE_SIZE])
    if len(sample) < SAMPLE_SIZE:
        return sample, len(sample)
    return sample, max(round((SAMPLE_SIZE - 1) * 2.0**64 / float(sample["subdomain"][-1])), len(names))
