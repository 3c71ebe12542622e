"""Two signals from a run of names that did not resolve: they score high, and they resemble each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga.hunt.names import Indices, ScoredNames
from dga.hunt.observations import OTHER, group_starts, key_of
from dga.hunt.signals.pool import TERMS, PoolModel
from dga.hunt.signals.signal import Signal, count_of
from dga.hunt.signals.traits import ATTRIBUTES
from dga.readers.rows import Mask

MIN_NEAR_SECONDS = 60
FAR_LOG_ODDS = -4.0  # that a name which did not resolve, away from the run, is the generator's too
# Where most members score above 99.9% of real sites, one below 99% of them is unrelated about half the time:
# a few typos of one site resemble each other as a generator's names do.
HIGH_SCORE_P_VALUE, LOW_SCORE_P_VALUE = 0.001, 0.01
# Where this share of them do, one that scores like a real site is no member: those resemble each other too.
MIN_HIGH_SCORE_SHARE, ORDINARY_P_VALUE = 0.4, 0.1


class Run(NamedTuple):
    evidence: float
    members: Indices  # its names, with one for each label


def best_runs(names: ScoredNames, pooled: Mask, model: PoolModel, window: float) -> list[Run]:
    """Return the best run among the `pooled` names of each client that has one."""
    rows = np.flatnonzero(pooled)
    # One label under many suffixes is one piece of evidence.
    rows = rows[
        np.sort(np.unique(key_of(names.seen["client"][rows], names.labels[rows]), return_index=True)[1])
    ]
    if not len(rows):
        return []
    starts = group_starts(names.seen["client"][rows])
    evidence, memberships = model.best_runs(names.traits.take(rows), names.times[rows], starts, window)
    groups = map(slice, starts[evidence > 0], np.append(starts[1:], len(rows))[evidence > 0])
    return [
        Run(float(found), rows[group][memberships[group] > 0.5])
        for found, group in zip(evidence[evidence > 0], groups, strict=True)
    ]


def seconds_apart(times: NDArray[np.float64], others: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return how far each time is from the nearest of `others`, which are sorted."""
    after = np.searchsorted(others[:-1], times)
    return np.asarray(np.minimum(abs(others[after] - times), abs(others[np.maximum(after - 1, 0)] - times)))


def typical_gap(times: NDArray[np.float64]) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else 0


def generated_names(
    names: ScoredNames, run: Run, pooled: Mask, model: PoolModel
) -> tuple[Indices, NDArray[np.float64]]:
    """Return the `pooled` names that are likelier than not from the run's generator, and their log-odds."""
    rows, times = np.flatnonzero(pooled), names.times[run.members]
    is_near = seconds_apart(names.times[rows], times) <= max(3 * typical_gap(times), MIN_NEAR_SECONDS)
    near_log_odds = np.log(len(times) / (max(is_near.sum() - len(times), 0) + 0.3))
    log_odds = model.compare(names.traits, run.members, rows)[1] + np.where(
        is_near, near_log_odds, FAR_LOG_ODDS
    )
    labels = names.labels[rows[log_odds > 0] if (log_odds > 0).sum() > len(times) / 2 else run.members]
    is_member = np.isin(names.labels[rows], labels)
    p_values = names.p_values[rows]
    if (p_values[is_member] <= HIGH_SCORE_P_VALUE).mean() >= MIN_HIGH_SCORE_SHARE:
        is_member &= p_values <= ORDINARY_P_VALUE
    members, log_odds, p_values = rows[is_member], log_odds[is_member], p_values[is_member]
    if np.median(p_values) <= HIGH_SCORE_P_VALUE:
        log_odds = np.where(p_values > LOW_SCORE_P_VALUE, np.minimum(log_odds, 0), log_odds)
    return members, log_odds


def run_signals(names: ScoredNames, run: Run, members: Indices, model: PoolModel) -> list[Signal]:
    """Divide the run's evidence between the scores and the resemblance, by what each adds to a name."""
    terms, llrs = model.compare(names.traits, run.members, run.members)
    weighs_scores = ATTRIBUTES[model.prior_attribute] == "score_band"
    by_score = weighs_scores * max(float(terms[:, TERMS.index("prior")].mean()), 0)
    share = by_score / max(float(llrs.mean()), by_score, 1e-9)
    outcome = "were not seen to resolve"
    if names.seen.failed[members].all():
        outcome = "do not exist"
    elif names.seen.has(OTHER)[members].all():
        outcome = "were blocked or got an error"
    counted = f"{count_of(len(members), 'name')} {outcome}"
    flagged, high = int(names.flagged[members].sum()), int((names.p_values[members] <= 0.1).sum())
    scores = f"{high:,} score higher than 90% of real sites, and {flagged:,} would be flagged alone"
    signals = [
        Signal("high_scores", share * run.evidence, f"{counted}: {scores}"),
        Signal("resemblance", (1 - share) * run.evidence, f"{counted}, and resemble each other"),
    ]
    if min(share, 1 - share) < 0.15:  # too little to be worth a line
        return [max(signals, key=lambda signal: signal.evidence)._replace(evidence=run.evidence)]
    return signals
