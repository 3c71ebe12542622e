"""Update a model with new families, false positives or thresholds, without its training data."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dga import DEFAULT_FPR
from dga._util.hashset import build_hashset, fingerprints, keys_of
from dga._util.strings import StringArray
from dga.datasets import Examples, RawDataset, Role, combined
from dga.detector import quiet_detector
from dga.errors import Argument, InputError
from dga.model import UNKNOWN_FAMILY, Model
from dga.model.features import PROFILE_LIMIT
from dga.model.schema import Change, Update
from dga.model.thresholds import too_few_for
from dga.results import Results
from dga.training.calibration import calibration_arrays, without_single_names
from dga.training.config import UpdateConfig
from dga.training.pipeline import Progress, silent
from dga.training.update import rules
from dga.training.update.guards import check_benign_names, check_dga_names, refusal
from dga.training.update.review import Review, needs_review, review
from dga.training.update.surrogates import Surrogates, surrogates_for


class UpdateResult(NamedTuple):
    """An updated model and what changed. The names in `cleared` and `reviews` are not in its manifest."""

    model: Model
    changes: list[Change]
    cleared: list[str]  # the flagged names that are now established
    reviews: list[Review]
    is_unchanged: bool = False  # findings were the only inputs, and no rule was learned from them


class Updater:
    """Replaces its `model` step by step. Each step returns what it changed.

    `outbreaks` are the families from findings. One that cannot be learned never fails the update.
    """

    def __init__(self, model: Model, config: UpdateConfig, outbreaks: Collection[str] = ()) -> None:
        self.model = model
        self.config = config
        self.outbreaks = outbreaks
        # As they were before the update. Those that it adds score highest, so calibration must not skip them.
        self.established = keys_of(model.arrays["established"])
        self.cleared: list[str] = []

    @cached_property
    def negatives(self) -> Surrogates:
        return surrogates_for(self.model, self.config.surrogates)

    def score(self, names: StringArray, fpr: float = DEFAULT_FPR) -> Results:
        return quiet_detector(self.model, fpr).score_block(names)

    def add_rule(self, new: rules.NewProfile, rule: rules.Rule, family: str, budget: float = 0) -> None:
        if len(self.model.families) == PROFILE_LIMIT:
            raise refusal(f"the model holds {PROFILE_LIMIT} profiles already: train a new one")
        self.model = self.model.replace(
            new.added_with(rule),
            families=[*self.model.families, family],
            added_false_positives=self.model.manifest.added_false_positives + budget,
        )

    def learn_family(self, family: str, examples: Examples) -> Change:
        names, model, config = examples.domains, self.model, self.config
        results = self.score(names)
        before, is_outbreak = float(results.is_dga.mean()), family in self.outbreaks

        def unchanged(note: str, is_refused: bool = True) -> Change:
            return Change(family, len(names), before, before, note, is_refused)

        if len(names) < config.min_names:
            return unchanged(f"not learned: that takes {config.min_names} names")
        if before >= config.known_detection and family in (UNKNOWN_FAMILY, *model.families):
            return unchanged("known already", is_refused=False)
        if is_outbreak and len(model.families) == PROFILE_LIMIT:
            return unchanged("not learned: the model has no room for more rules")
        new = rules.fit_profile(model, examples, config)
        max_budget = (config.total_budget - model.manifest.added_false_positives) / 2
        fitted = rules.family_rule(model, names, new, self.negatives, max_budget, config.rules)
        # Doubled, since the surrogates count every benign name twice.
        p_values = np.minimum(fitted.p_values, 2 * model.false_positive_rates(results.scores))
        ordinary = np.mean((p_values > config.guards.ordinary_rate) & ~fitted.found)
        is_ordinary = ordinary > config.guards.max_ordinary_share
        if is_ordinary and not is_outbreak:
            raise refusal(
                f"{ordinary:.0%} of the names given as {family} look like ordinary names, and flagging them "
                "would break the false-positive rate. Check the feed, or pass ",
                Argument("exclude_family"),
            )
        after = float(fitted.found.mean())
        if is_ordinary or after < config.min_detection:
            return unchanged("not learned: it is too much like real names")
        if is_outbreak and after <= before and family in model.families:  # as when findings are given again
            return unchanged("known already, and a rule would add nothing", is_refused=False)
        self.add_rule(new, fitted.rule, family, fitted.budget)
        note = "more would cost too many false positives: dga hunt judges a client's names together"
        return Change(family, len(names), before, after, note if after < config.good_detection else "")

    def learn_benign(self, examples: Examples) -> Change:
        results, config = self.score(examples.domains), self.config
        check_benign_names(self.model, results, config)
        self.cleared = sorted(examples.domains.take(results.is_dga))
        high_scoring = examples.take(self.score(examples.domains, config.benign_rate).is_dga)
        note = f"{len(high_scoring):,} added to the established names"
        if len(high_scoring) >= config.min_names:
            sample = high_scoring.take(slice(config.max_names))
            new = rules.fit_profile(self.model, sample, config)
            rule, cleared = rules.benign_rule(self.model, sample.domains, new, config.rules)
            if cleared.sum() >= config.min_names / 2:
                self.add_rule(new, rule, UNKNOWN_FAMILY)
                note += f"; their pattern clears {cleared.mean():.0%} of names like them"
        keys = np.append(keys_of(self.model.arrays["established"]), fingerprints(high_scoring.domains))
        self.model = self.model.replace({"established": build_hashset(keys)})
        after = self.score(examples.domains).is_dga.mean()
        return Change("benign names", len(examples), float(results.is_dga.mean()), float(after), note)

    def calibrate(self, examples: Examples, is_hunted: bool) -> Change:
        """Set the thresholds. `is_hunted` says that the names are from logs, less any infected clients."""
        domains = examples.domains.take(~np.isin(fingerprints(examples.domains), self.established))
        if caveat := too_few_for(DEFAULT_FPR, len(domains)):
            raise refusal(f"counting distinct names that are not established, {caveat}")
        domains = domains.take(slice(self.config.max_calibration_names))
        results = self.score(domains)
        before = float(results.is_dga.mean())
        if before > self.config.guards.max_calibration_flagged:
            raise refusal(
                f"{before:.1%} of the calibration names are flagged, and thresholds set on them would miss "
                "most DGA names. Look for infected clients with dga hunt"
            )
        # A site's own false positives often fit one family. A hunt tells them from an infection.
        check_benign_names(self.model, results, self.config, DEFAULT_FPR if is_hunted else 0)
        self.model = self.model.replace(
            calibration_arrays(self.model.scorer, domains, self.config.privacy), added_false_positives=0
        )
        return Change("calibration names", len(domains), before, float(self.score(domains).is_dga.mean()))

    def learn_all(self, examples: Examples, raw: RawDataset, progress: Progress) -> Iterator[Change]:
        """Learn each family, and then the benign names."""
        families = {}
        for number, group in enumerate(raw.groups):
            rows = np.flatnonzero(examples.groups == number)[: self.config.max_names]
            if group.role is Role.DGA and len(rows):
                families[group.name] = examples.take(rows)

        def outbreak_detection(family: str) -> float:
            return (
                float(self.score(families[family].domains).is_dga.mean()) if family in self.outbreaks else -1
            )

        # Each rule leaves fewer false positives for the next, so the outbreaks most often missed go first.
        for number, family in enumerate(sorted(families, key=outbreak_detection)):
            progress(f"Learning {family}", number / len(families))
            yield self.learn_family(family, families[family])
        if len(benign := examples.take(examples.where(raw.groups, Role.BENIGN))):
            yield self.learn_benign(benign)


def side_effects(before: Model, after: Model) -> list[Change]:
    """Return estimates of how the known families' detection and the false-positive rate have changed."""
    models = before, after
    found = [float(np.mean(model.arrays["family_scores"] > model.threshold(DEFAULT_FPR))) for model in models]
    rates = [DEFAULT_FPR * (1 + model.manifest.added_false_positives) for model in models]
    return [
        Change("known families", None, found[0], found[1], "estimated from their scores in training"),
        Change("never-seen benign names", None, rates[0], rates[1], "estimated"),
    ]


def check_enough_names(examples: Examples, raw: RawDataset, config: UpdateConfig) -> None:
    """Raise InputError if the inputs hold nothing that could be learned."""
    if not len(examples) and (others := [each for each in raw.inputs if each.role != Role.DGA]):
        causes = "".join(f"; {cause}: {count:,}" for each in others for cause, count in each.dropped.items())
        files = ", ".join(each.file for each in others)
        raise InputError(
            f"no usable names in {files}{causes or ': each must have a label before its suffix'}"
        )
    largest = np.bincount(examples.groups, minlength=1).max()
    if raw.inputs and largest < config.min_names and examples.where(raw.groups, Role.DGA).all():
        problem = f"too few names: {len(examples)} are usable, and a family takes {config.min_names}"
        advice = ". If this is a hunt that found nothing, pass ", Argument("input_format"), " findings"
        raise InputError(problem, *(() if any(each.names for each in raw.inputs) else advice))


def update(
    model: Model,
    sources: Sequence[RawDataset],
    config: UpdateConfig = UpdateConfig(),
    progress: Progress = silent,
) -> UpdateResult:
    """Update a model from sources that `read_source` returned. Raise InputError if they would do harm.

    Of the benign sources, only the user's own lists are learned. The others are reviewed.
    """
    outbreaks = {group.name for source in sources if source.has_findings for group in source.groups}
    base = without_single_names(model, config.privacy) if model.file_format == 1 else model
    updater = Updater(base, config, outbreaks)
    nothing = RawDataset(sources[0].examples.take(slice(0)), [], [])
    raw = combined([nothing if needs_review(source) else source for source in sources])
    check_dga_names(raw, outbreaks, updater.established, config)
    examples, dropped = raw.cleaned(updater.established, hold_out=False)
    if not all(source.has_findings or needs_review(source) for source in sources):
        check_enough_names(examples, raw, config)
    changes = list(updater.learn_all(examples, raw, progress))
    if calibration := [source for source in sources if source.inputs[0].role == Role.CALIBRATION]:
        names = examples.take(examples.where(raw.groups, Role.CALIBRATION))
        changes.append(updater.calibrate(names, is_hunted=all(source.lookups for source in calibration)))
    required = [change for change in changes if change.subject not in outbreaks]
    if required and all(change.is_refused for change in changes):
        raise refusal(f"{required[0].subject} cannot be learned without breaking the false-positive rate")
    summary = ", ".join(change.subject for change in changes) or "nothing learned"
    inputs = [source.inputs[0] for source in sources]
    record = Update(summary, inputs, dict(dropped), changes, asdict(config))
    updated = updater.model.replace(updates=[*model.manifest.updates, record])
    reviews = [review(source, quiet_detector(updated)) for source in sources if needs_review(source)]
    is_unchanged = updater.model is base and all(source.has_findings for source in sources)
    return UpdateResult(
        updated, changes + side_effects(model, updated), updater.cleared, reviews, is_unchanged
    )
