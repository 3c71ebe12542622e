"""Grow trees under many settings from one set of features, rank them, and keep the best."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.model_selection import ParameterGrid, ParameterSampler
from threadpoolctl import ThreadpoolController

from dga._util.parallel import map_all
from dga._util.strings import StringArray
from dga.datasets import Role
from dga.errors import InputError
from dga.model import Model, build_scorer
from dga.model.schema import Trial, Tuning
from dga.model.thresholds import threshold_at, too_few_for
from dga.training.config import Learner, TrainingConfig
from dga.training.diagnosis import detection
from dga.training.pipeline import Prepared, Progress, assemble, grow, not_established, scoring_arrays, silent
from dga.training.trees.export import Member

Settings = dict[str, Any]  # arguments of `TrainingConfig.with_trees`

BOOSTING = {"learning_rate": [0.04, 0.08, 0.15], "leaf_size": [10, 40, 100]}
SEARCH_SPACES: dict[Learner, dict[str, Any]] = {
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


def candidates(config: TrainingConfig, count: int) -> list[Settings]:
    """Return empty settings, which keep the configuration's own, and others drawn from the search space."""
    space = SEARCH_SPACES[config.learner]
    if count > (size := len(ParameterGrid(space)) + 1):
        raise InputError(f"the {config.learner} learner has {size} settings to try, not {count}")
    return [{}, *ParameterSampler(space, count - 1, random_state=config.seed)]


def benign_names_for(prepared: Prepared, fpr: float) -> tuple[StringArray, StringArray]:
    """Return the names to rank by and those to set thresholds on. They are the same only if there are few."""
    held_out = prepared.only(Role.BENIGN, prepared.held_out)
    benign = not_established(held_out, prepared.lexicon, prepared.config.min_names)
    if prepared.counts.total(Role.CALIBRATION):
        parts = benign.domains, prepared.calibration
        fewest = len(benign)
    else:
        first, second = benign.halves()
        parts = first.domains, second.domains
        fewest = min(map(len, parts))
    if too_few_for(fpr, fewest) and len(prepared.calibration) > fewest:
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
    held_out = prepared.only(Role.DGA, prepared.held_out)
    jobs, pools = max(1, prepared.jobs // len(trials)), ThreadpoolController()
    finished: list[Settings] = []

    def attempt(settings: Settings) -> tuple[float, Settings, list[Member]]:
        with pools.limit(limits=jobs, user_api="openmp"):
            members = grow(replace(prepared.with_trees(**settings), jobs=jobs))
        scorer = build_scorer(scoring_arrays(prepared, members))
        threshold = threshold_at(scorer.score_many(ranking_names)[0], fpr)
        (found,) = detection(scorer, held_out, [threshold], prepared.config.diagnosis)
        finished.append(settings)
        progress(f"Tried {len(finished)} of {len(trials)} settings", 0.5 + 0.45 * len(finished) / len(trials))
        return found, settings, members

    progress(f"Trying {len(trials)} settings", 0.5)
    ranked = sorted(map_all(attempt, trials, at_once), key=lambda result: -result[0])
    progress("Setting thresholds", 0.95)
    best_settings = ranked[0][1]
    best_members = [member for _, _, members in ranked[:merge] for member in members]
    model = assemble(replace(prepared.with_trees(**best_settings), calibration=calibration), best_members)
    tuning = Tuning(
        fpr=fpr,
        merged=min(merge, len(ranked)),
        benign_names=len(ranking_names),
        shares_calibration=ranking_names is calibration,
        ranking=[Trial(round(found, 4), settings) for found, settings, _ in ranked],
    )
    return model.replace(tuning=tuning, settings=model.manifest.settings | best_settings)
