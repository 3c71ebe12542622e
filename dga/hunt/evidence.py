"""Find the runs of a client's consecutive look-ups that are too suspicious to be chance.

A name's p-value is the share of benign names that score as high, and a bucket is a window-long time slot.
Each name has a log-likelihood ratio (LLR): the log of how much likelier its p-value is from an infected
client than from a clean one. Ordinary names have a negative LLR, so a busy clean client gains no evidence.
A run's evidence is the sum of its LLRs, less a multiple-testing penalty.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga.hunt.observations import (
    RESOLVED,
    Observations,
    group_starts,
    has_status,
    is_nxdomain,
    is_suspicious,
    merge_duplicates,
)
from dga.readers.rows import Mask


class MixtureWeights(NamedTuple):
    """The share of a client's scored names that look generated. A clean client has some: trackers, CDNs."""

    infected: float
    clean: float


NXDOMAIN_MIXTURE = MixtureWeights(0.9, 0.06)
RESOLVED_MIXTURE = MixtureWeights(0.5, 0.12)
OTHER_MIXTURE = MixtureWeights(0.7, 0.12)

# Benign p-values are uniform. Those of a family that is hard to detect are near this beta distribution.
ALPHA, BETA = 0.4, 8
BETA_NORMALISER = math.gamma(ALPHA + BETA) / (math.gamma(ALPHA) * math.gamma(BETA))

RUN_MARGIN = 60  # seconds; malware stops at the name that resolves, which may come just after the run


class Run(NamedTuple):
    """Consecutive names of one client that fit in a window."""

    evidence: float
    rows: Observations


def min_evidence(fpr: float) -> float:
    """Return the evidence that a finding needs."""
    return -2 * math.log(fpr)


def log_likelihood_ratios(rows: Observations) -> NDArray[np.float64]:
    """Return each row's LLR, from its p-value and its outcome."""
    p_values = rows["p_value"].astype(np.float64)
    density = BETA_NORMALISER * p_values ** (ALPHA - 1) * (1 - p_values) ** (BETA - 1)
    mixture_ids = is_nxdomain(rows) + 2 * has_status(rows, RESOLVED)
    infected, clean = np.array([OTHER_MIXTURE, NXDOMAIN_MIXTURE, RESOLVED_MIXTURE]).T[:, mixture_ids]
    return np.asarray(np.log((1 - infected + infected * density) / (1 - clean + clean * density)))


def with_evidence(rows: Observations, window: float, fpr: float) -> Observations:
    """Return the rows sorted by client and time, with `evidence` set on those that show an infection."""
    rows = rows.take(np.lexsort((rows["sequence"], rows["first_seen"], rows["client"])))
    if not len(rows):
        return rows
    starts = group_starts(rows["client"], rows["bucket"])
    ends = np.append(starts[1:], len(rows))
    clients, buckets = rows["client"][starts], rows["bucket"][starts]
    # A window can span two buckets, so each is searched together with the one before it.
    has_previous = np.append(False, (clients[1:] == clients[:-1]) & (buckets[1:] == buckets[:-1] + 1))
    # A cheap upper bound rules out nearly all buckets.
    bounds = evidence_upper_bounds(rows, starts)
    is_candidate = bounds + has_previous * np.roll(bounds, 1) >= min_evidence(fpr)
    starts = np.where(has_previous, np.roll(starts, 1), starts)
    for start, end in zip(starts[is_candidate], ends[is_candidate], strict=True):
        set_evidence(rows[start:end], window, fpr)
    return rows


def evidence_upper_bounds(rows: Observations, starts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return an upper bound on the evidence of any run in each bucket, given the buckets' first indices."""
    llrs = log_likelihood_ratios(rows)
    # The maximum subarray sum of every bucket in one pass. The cumulative sum drops so far at the start
    # of a bucket that its running minimum restarts there.
    steps = llrs.copy()
    steps[starts] -= np.abs(llrs).sum()
    totals = np.cumsum(steps)
    all_names_bound = np.maximum.reduceat(totals - np.minimum.accumulate(totals - llrs), starts)
    nxdomain_bound = np.add.reduceat(llrs.clip(0) * is_nxdomain(rows), starts)
    return np.asarray(np.maximum(all_names_bound, nxdomain_bound).clip(0))


def set_evidence(rows: Observations, window: float, fpr: float) -> None:
    """Set `evidence` in place, on one client's rows from one bucket or two adjacent ones."""
    names = merge_duplicates(rows, across_buckets=True)
    names = names.compress(names["lookups"] > 0)  # a reply with no query may name a CNAME's target
    names = names.take(np.lexsort((names["sequence"], names["first_seen"])))
    # NXDOMAIN names are also searched alone, so that no amount of browsing can hide them.
    runs = [best_run(subset, window) for subset in (names, names.compress(is_nxdomain(names))) if len(subset)]
    for run in runs:
        if run.evidence >= min_evidence(fpr) and is_suspicious(run.rows).any():
            domains = names["domain"][is_attributed(names, run, fpr)]
            in_finding = overlaps(rows, run, window) & np.isin(rows["domain"], domains)
            rows["evidence"] = np.maximum(rows["evidence"], in_finding * run.evidence)


def best_run(names: Observations, window: float) -> Run:
    """Return the run with the largest sum of LLRs. `names` are in time order and span at most two windows."""
    times = names["first_seen"]
    totals = np.cumsum(log_likelihood_ratios(names))
    totals_before = np.append(0, totals[:-1])
    earliest_start = np.searchsorted(times, times - window)
    # The best start for each end is the one, at most a window earlier, with the least `totals_before`.
    # Split after the first window: for an end before the split, that is a running minimum. For a later
    # end, it is the lesser of a running minimum from the split and a suffix minimum of the first window.
    split = np.searchsorted(times, times[0] + window, "right")
    tail_minima = np.append(np.minimum.accumulate(totals_before[:split][::-1])[::-1], np.inf)
    early_minima = np.minimum.accumulate(totals_before[:split])
    late_minima = np.minimum(
        np.minimum.accumulate(totals_before[split:]), tail_minima[earliest_start[split:].clip(max=split)]
    )
    best_sums = totals - np.append(early_minima, late_minima)
    end = int(best_sums.argmax()) + 1
    start = earliest_start[end - 1] + totals_before[earliest_start[end - 1] : end].argmin()
    return Run(best_sums[end - 1] - multiple_testing_penalty(len(names) / (end - start)), names[start:end])


def multiple_testing_penalty(runs: float) -> float:
    """Return how much evidence to discount for picking the best of so many disjoint runs."""
    log_runs = math.log(runs)
    return 2 * log_runs + log_runs**2  # the square allows for clusters of similar benign names


def overlaps(rows: Observations, run: Run, margin: float) -> Mask:
    """Return which rows were seen during the run, or within `margin` seconds of it."""
    start, end = run.rows["first_seen"][[0, -1]]
    return np.asarray((rows["last_seen"] >= start - margin) & (rows["first_seen"] <= end + margin))


def is_attributed(names: Observations, run: Run, fpr: float) -> Mask:
    """Return which names to attribute to the run's malware, and not to browsing at about the same time."""
    core = run.rows.compress(is_suspicious(run.rows))
    as_suspicious = names["p_value"] <= np.quantile(core["p_value"], 0.9)
    same_family = names["family"] == np.bincount(core["family"]).argmax()
    in_run = overlaps(names, run, RUN_MARGIN) & (~has_status(names, RESOLVED) | as_suspicious | same_family)
    flagged = names["p_value"] <= fpr
    return np.asarray(is_suspicious(names) & (in_run | (as_suspicious & same_family) | flagged))
