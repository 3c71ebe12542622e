"""Weigh sightings: which stretches of a host's look-ups are too suspicious for chance?

A name's weight is the log of how much likelier its score is from an infected host than from a clean one.
Ordinary names weigh less than nothing, so a clean host's sum falls as it grows busier.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga.hunt.observations import RESOLVED, Observations, failed, marked, merged, starts_of, suspicious
from dga.readers.rows import Mask


class Shares(NamedTuple):
    """How many of a host's little-known names look generated. A clean host has some: trackers, CDNs."""

    infected: float
    clean: float


FAILED_SHARES = Shares(0.9, 0.06)
RESOLVED_SHARES = Shares(0.5, 0.12)
OTHER_SHARES = Shares(0.7, 0.12)

# The rates of benign names are uniform. Those of a hard family's names are near this beta distribution.
ALPHA, BETA = 0.4, 8
BETA_SCALE = math.gamma(ALPHA + BETA) / (math.gamma(ALPHA) * math.gamma(BETA))

NEAR = 60  # seconds; malware stops at the name that resolves, so that one may trail its run


class Run(NamedTuple):
    evidence: float
    rows: Observations


def least_evidence(fpr: float) -> float:
    return -2 * math.log(fpr)


def weights(rows: Observations) -> NDArray[np.float64]:
    rates = rows["rate"].astype(np.float64)
    odds = BETA_SCALE * rates ** (ALPHA - 1) * (1 - rates) ** (BETA - 1)
    kinds = failed(rows) + 2 * marked(rows, RESOLVED)
    infected, clean = np.array([OTHER_SHARES, FAILED_SHARES, RESOLVED_SHARES]).T[:, kinds]
    return np.asarray(np.log((1 - infected + infected * odds) / (1 - clean + clean * odds)))


def judged(rows: Observations, window: float, fpr: float) -> Observations:
    """Return the rows by host and time, with `evidence` set on those that show an infection."""
    rows = rows.take(np.lexsort((rows["arrival"], rows["first"], rows["host"])))
    if not len(rows):
        return rows
    starts = starts_of(rows["host"], rows["slot"])
    ends = np.append(starts[1:], len(rows))
    hosts, slots = rows["host"][starts], rows["slot"][starts]
    # Each slot is judged together with the one before it.
    follows = np.append(False, (hosts[1:] == hosts[:-1]) & (slots[1:] == slots[:-1] + 1))
    hopes = best_sums(rows, starts)
    hopeful = hopes + follows * np.roll(hopes, 1) >= least_evidence(fpr)
    starts = np.where(follows, np.roll(starts, 1), starts)
    for start, end in zip(starts[hopeful], ends[hopeful], strict=True):
        judge_slots(rows[start:end], window, fpr)
    return rows


def best_sums(rows: Observations, starts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return the most that a run could weigh in each slot. That clears nearly all of them at once."""
    gains = weights(rows)
    steps = gains.copy()
    steps[starts] -= np.abs(gains).sum()  # a cliff that no run crosses
    totals = np.cumsum(steps)
    mixed = np.maximum.reduceat(totals - np.minimum.accumulate(totals - gains), starts)
    failures = np.add.reduceat(gains.clip(0) * failed(rows), starts)
    return np.asarray(np.maximum(mixed, failures).clip(0))


def judge_slots(rows: Observations, window: float, fpr: float) -> None:
    names = merged(rows, across_slots=True)
    names = names.compress(names["lookups"] > 0)  # a reply alone may name a CNAME's target
    names = names.take(np.lexsort((names["arrival"], names["first"])))
    # Failures are weighed apart too, so that no amount of browsing can hide them.
    runs = [best_run(pool, window) for pool in (names, names.compress(failed(names))) if len(pool)]
    for run in runs:
        if run.evidence >= least_evidence(fpr) and suspicious(run.rows).any():
            in_reach = overlaps(rows, run, window)
            guilty = in_reach & np.isin(rows["domain"], names["domain"][belongs(names, run, fpr)])
            rows["evidence"] = np.maximum(rows["evidence"], guilty * run.evidence)


def best_run(names: Observations, window: float) -> Run:
    """Return the heaviest run that fits in a window, of names in time order that span at most two."""
    times = names["first"]
    totals = np.cumsum(weights(names))
    before = np.append(0, totals[:-1])
    earliest = np.searchsorted(times, times - window)
    # A run that ends after `split` starts there too, or in a tail of what comes before.
    split = np.searchsorted(times, times[0] + window, "right")
    tails = np.append(np.minimum.accumulate(before[:split][::-1])[::-1], np.inf)
    late = np.minimum(np.minimum.accumulate(before[split:]), tails[earliest[split:].clip(max=split)])
    gains = totals - np.append(np.minimum.accumulate(before[:split]), late)
    end = int(gains.argmax()) + 1
    start = earliest[end - 1] + before[earliest[end - 1] : end].argmin()
    # The best of many runs is good by chance. The square is for benign names that come in look-alike clumps.
    choice = math.log(len(names) / (end - start))
    luck = 2 * choice + choice**2
    return Run(gains[end - 1] - luck, names[start:end])


def overlaps(rows: Observations, run: Run, margin: float) -> Mask:
    start, end = run.rows["first"][[0, -1]]
    return np.asarray((rows["last"] >= start - margin) & (rows["first"] <= end + margin))


def belongs(names: Observations, run: Run, fpr: float) -> Mask:
    """Tell the malware's names from the odd ones that the host's user met at about the same time."""
    core = run.rows.compress(suspicious(run.rows))
    as_strong = names["rate"] <= np.quantile(core["rate"], 0.9)
    same_family = names["family"] == np.bincount(core["family"]).argmax()
    during = overlaps(names, run, NEAR) & (~marked(names, RESOLVED) | as_strong | same_family)
    return np.asarray(suspicious(names) & (during | (as_strong & same_family) | (names["rate"] <= fpr)))
