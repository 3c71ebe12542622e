"""Grow trees under many settings from one set of features, rank them, and keep the best."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from sklearn.model_selection import ParameterGrid, ParameterSampler
from threadpoolctl import ThreadpoolController

from dga._util.parallel import map_all
from dga._util.strings import StringArray
from dga.datasets import Role
from dga.errors import InputError
from dga.model import Model, bare_scorer
from dga.model.thresholds import threshold_at, too_few_for
from dga.training.config import Settings
from dga.training.diagnosis import detection
from dga.training.pipeline import Prepared, Progress, assemble, grow, never_seen, scoring_arrays, silent
from dga.training.trees.export import Member

BOOSTING = {"learning_rate": [0.04, 0.08, 0.15], "leaf_size": [10, 40, 100]}
CHOICES: dict[str, dict[str, Any]] = {
    "forest": {
        "trees": [24, 32, 48],
        "leaves": [600, 1400, 4000],
        "depth": [12, 15, 20],
        "leaf_size": [10, 35, 80],
        "features_per_split": [4, 7, 11],
    },
    "boosted": {**BOOSTING, "trees": [200, 400], "leaves": [31, 63, 127], "depth": [6, 10, 14]},
    "memorizing": {
        "trees": [200, 400, 600],
        "leaves": [500, 1500, 3000],
        "leaf_size": [10, 20, 40],
        "learning_rate": [0.1, 0.2, 0.3],
    },
    "stack": {**BOOSTING, "features_per_split": [4, 7, 11], "depth": [10, 14, 18]},
}


def candidates(base: Settings, count: int) -> list[Settings]:
    """Return `base`, and others drawn at random from its learner's choices."""
    choices = CHOICES[base.learner]
    if count > (most := len(ParameterGrid(choices)) + 1):
        raise InputError(f"the {base.learner} learner has {most} settings to try, not {count}")
    drawn = ParameterSampler(choices, count - 1, random_state=base.seed)
    return [base, *(replace(base, **choice) for choice in drawn)]


def benign_names_for(prepared: Prepared, fpr: float) -> tuple[StringArray, StringArray]:
    """Return the names to rank by and those to set thresholds on. They are the same only if there are few."""
    census, held_out = prepared.census, prepared.held_out
    benign = never_seen(
        held_out.take(held_out.where(census.groups, Role.BENIGN)), prepared.arrays["established"]
    )
    if census.total(Role.CALIBRATION):
        parts = benign.domains, prepared.calibration
        scarce = len(benign)
    else:
        first, second = benign.halves()
        parts = first.domains, second.domains
        scarce = min(map(len, parts))
    if too_few_for(fpr, scarce) and len(prepared.calibration) > scarce:
        return prepared.calibration, prepared.calibration
    return parts


def tune(
    prepared: Prepared,
    trials: Sequence[Settings],
    fpr: float,
    merge: int = 1,
    at_once: int = 1,
    progress: Progress = silent,
) -> Model:
    """Return one model of the best `merge` trials, with the ranking in its manifest.

    Trials run `at_once` on threads. On a cluster each thread only waits for its own job.
    """
    ranking_names, calibration = benign_names_for(prepared, fpr)
    contest = replace(prepared, jobs=max(1, prepared.jobs // len(trials)))
    pools = ThreadpoolController()
    finished: list[Settings] = []

    def attempt(settings: Settings) -> tuple[float, Settings, list[Member]]:
        with pools.limit(limits=contest.jobs, user_api="openmp"):
            members = grow(contest, settings)
        scorer = bare_scorer(scoring_arrays(contest, members))
        threshold = threshold_at(scorer.score_many(ranking_names)[0], fpr)
        (found,) = detection(scorer, contest.held_out, contest.census, [threshold])
        finished.append(settings)
        progress(f"Tried {len(finished)} of {len(trials)} settings", 0.5 + 0.45 * len(finished) / len(trials))
        return found, settings, members

    progress(f"Trying {len(trials)} settings", 0.5)
    ranked = sorted(map_all(attempt, trials, at_once), key=lambda result: -result[0])
    progress("Setting thresholds", 0.95)
    best = [member for _, _, members in ranked[:merge] for member in members]
    model = assemble(replace(prepared, calibration=calibration), best, ranked[0][1])
    tuning = {
        "fpr": fpr,
        "merged": min(merge, len(ranked)),
        "benign_names": len(ranking_names),
        "shares_calibration": ranking_names is calibration,
        "ranking": [
            {"detection": round(found, 4), "settings": tried(settings)} for found, settings, _ in ranked
        ],
    }
    return Model(model.arrays, {**model.manifest, "tuning": tuning})


def tried(settings: Settings) -> dict[str, Any]:
    values = asdict(settings)
    return {name: values[name] for name in CHOICES[settings.learner] if values[name] is not None}
