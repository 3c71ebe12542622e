"""Teach a model new families and false positives, with none of the names that it was trained on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga import DEFAULT_FPR
from dga._util.hashset import build_hashset, fingerprints, keys_of
from dga._util.strings import StringArray
from dga.datasets import Examples, RawDataset, Role
from dga.detector import quiet_detector
from dga.errors import InputError
from dga.model import UNKNOWN_FAMILY, Model
from dga.model.features import FEATURES, PROFILE_LIMIT
from dga.model.file import Arrays
from dga.model.thresholds import too_few_for
from dga.results import Results
from dga.training.calibration import calibration_arrays
from dga.training.pipeline import SAMPLE_SIZE, Progress, silent
from dga.training.update import rules as lessons
from dga.training.update.surrogates import stand_ins

MIN_NAMES = 15
MAX_NAMES = 20_000  # of one family
TOTAL_BUDGET = 0.22  # false positives that all lessons may add, as a share of those asked for
KNOWN_ALREADY = 0.98
WELL_LEARNED = 0.9
TEACHING_RATE = 0.01  # benign names that score within this rate are the ones to teach
# Signs of a poisoned or mislabelled input.
MAX_ESTABLISHED = 0.2
MAX_ORDINARY = 0.35
ORDINARY_RATE = 0.1
MIN_FOUND = 0.25
MAX_PLAIN = 0.6
PLAIN_MARGIN = 5.0
FAMILY_MARGIN = 2.0  # this and the last: nats by which a known family fits better than any synthetic one
MAX_FLAGGED_IN_CALIBRATION = 20 * DEFAULT_FPR


@dataclass(frozen=True)
class Change:
    """The share of some names that is flagged at the default rate, before and after."""

    subject: str
    names: int | None
    before: float
    after: float
    note: str = ""
    is_refused: bool = False


def refusal(reason: str) -> InputError:
    return InputError(f"update refused, and no model written: {reason}")


class Teacher:
    """Holds the model as it changes, lesson by lesson."""

    def __init__(self, model: Model) -> None:
        self.model = model
        # Less those that the update adds: they score highest, and thresholds set on the rest would be low.
        self.established = keys_of(model.arrays["established"])

    @property
    def spent(self) -> float:
        return float(self.model.manifest.get("added_false_positives", 0))

    @cached_property
    def audience(self) -> lessons.Audience:
        invented = stand_ins(self.model)
        scores, _ = self.model.bare_scorer.score_many(invented.names)
        return lessons.Audience(invented, lessons.base_logits(self.model, invented.names), scores)

    def flagged(self, names: StringArray, fpr: float = DEFAULT_FPR) -> Results:
        return quiet_detector(self.model, fpr).score_block(names)

    def change(self, arrays: Arrays, **manifest: Any) -> None:
        self.model = Model({**self.model.arrays, **arrays}, {**self.model.manifest, **manifest})

    def learn(self, studied: lessons.Study, rule: lessons.Rule, family: str, budget: float = 0) -> None:
        if len(self.model.families) == PROFILE_LIMIT:
            raise refusal(f"the model holds {PROFILE_LIMIT} profiles already: train a new one")
        families = [*self.model.families, family]
        self.change(studied.taught(rule), families=families, added_false_positives=self.spent + budget)

    def teach_family(self, family: str, examples: Examples) -> Change:
        names = examples.domains
        before = float(self.flagged(names).is_dga.mean())
        if len(examples) < MIN_NAMES:
            return Change(
                family, len(names), before, before, f"not learned: that takes {MIN_NAMES} names", True
            )
        if before >= KNOWN_ALREADY and family in (UNKNOWN_FAMILY, *self.model.families):
            return Change(family, len(names), before, before, "known already")
        studied = lessons.study(self.model, examples)
        proposal = lessons.dga_rule(
            self.model, names, studied, self.audience, (TOTAL_BUDGET - self.spent) / 2
        )
        own_rates = self.model.false_positive_rates(self.flagged(names).scores)
        ordinary = np.mean((np.minimum(proposal.rates, 2 * own_rates) > ORDINARY_RATE) & ~proposal.found)
        if ordinary > MAX_ORDINARY:
            raise refusal(
                f"{ordinary:.0%} of the names given as {family} look like ordinary names, and flagging them "
                "would break the false-positive rate. Check the feed, or pass --exclude-family"
            )
        after = float(proposal.found.mean())
        if after < MIN_FOUND:
            return Change(
                family, len(names), before, before, "not learned: it is too much like real names", True
            )
        self.learn(studied, proposal.rule, family, proposal.budget)
        note = (
            ""
            if after >= WELL_LEARNED
            else "more would cost too many false positives: dga hunt adds up weak scores"
        )
        return Change(family, len(names), before, after, note)

    def teach_benign(self, examples: Examples) -> Change:
        results = self.flagged(examples.domains)
        self.check_benign(results)
        suspects = examples.take(self.flagged(examples.domains, TEACHING_RATE).is_dga)
        note = f"{len(suspects):,} added to the established names"
        if len(suspects) >= MIN_NAMES:
            sample = suspects.take(slice(MAX_NAMES))
            studied = lessons.study(self.model, sample)
            rule, cleared = lessons.benign_rule(self.model, sample.domains, studied)
            if cleared.sum() >= MIN_NAMES / 2:
                self.learn(studied, rule, UNKNOWN_FAMILY)
                note += f"; their pattern clears {cleared.mean():.0%} of names like them"
        keys = np.append(keys_of(self.model.arrays["established"]), fingerprints(suspects.domains))
        self.change({"established": build_hashset(keys)})
        after = self.flagged(examples.domains).is_dga.mean()
        return Change("benign names", len(examples), float(results.is_dga.mean()), float(after), note)

    def check_benign(self, results: Results) -> None:
        """Refuse names of which many are one known family's, or most are plainly some family's."""
        flagged = results.take(results.is_dga)
        column = dict(zip(FEATURES, self.model.scorer.featurizer.features(flagged.names).T, strict=True))
        fits = np.maximum(column["family_letters_suffix"], column["family_words_suffix"])
        fits = np.maximum(fits, lessons.taught_fits(self.model, flagged.names).max(1))
        margins = (fits - column["generic_letters"]) * [
            family != UNKNOWN_FAMILY for family in flagged.families
        ]
        is_feed = (margins > PLAIN_MARGIN).sum() >= max(MIN_NAMES, MAX_PLAIN * len(results))
        typical = flagged.take(margins > FAMILY_MARGIN)
        for name, count in Counter(typical.families).most_common(1):
            if is_feed or count >= max(MIN_NAMES, len(flagged) / 4):
                example = typical.names[typical.families.index(name)]
                raise refusal(
                    f"{count:,} of the names given as benign, such as {example}, look like {name}. "
                    "If they are benign all the same, list them for --allow"
                )

    def calibrate(self, examples: Examples) -> Change:
        domains = examples.domains.take(~np.isin(fingerprints(examples.domains), self.established))
        if caveat := too_few_for(DEFAULT_FPR, len(domains)):
            raise refusal(f"counting distinct names that are not established, {caveat}")
        domains = domains.take(slice(SAMPLE_SIZE))
        results = self.flagged(domains)
        before = float(results.is_dga.mean())
        if before > MAX_FLAGGED_IN_CALIBRATION:
            raise refusal(
                f"{before:.1%} of the calibration names are flagged, and thresholds set on them would miss "
                "most DGA names. Look for infected clients with dga hunt"
            )
        self.check_benign(results)
        self.change(calibration_arrays(self.model.bare_scorer, domains), added_false_positives=0)
        return Change("calibration names", len(domains), before, float(self.flagged(domains).is_dga.mean()))

    def standing(self) -> tuple[float, float]:
        """Return the known families' detection, and the estimated false-positive rate."""
        detection = np.mean(self.model.arrays["family_scores"] > self.model.threshold(DEFAULT_FPR))
        return float(detection), DEFAULT_FPR * (1 + self.spent)


def check_feeds(raw: RawDataset, established: NDArray[np.uint64]) -> None:
    listed = raw.examples.take(raw.examples.where(raw.groups, Role.DGA))
    keys = np.unique(fingerprints(listed.domains))
    if len(keys) and (share := np.isin(keys, established).mean()) > MAX_ESTABLISHED:
        raise refusal(f"{share:.0%} of the names given as DGA are established sites")


def teach(teacher: Teacher, examples: Examples, raw: RawDataset, progress: Progress) -> Iterator[Change]:
    for number, group in enumerate(raw.groups):
        own = examples.take(np.flatnonzero(examples.groups == number)[:MAX_NAMES])
        if group.role is Role.DGA and len(own):
            progress(f"Learning {group.name}", number / len(raw.groups))
            yield teacher.teach_family(group.name, own)
    if len(benign := examples.take(examples.where(raw.groups, Role.BENIGN))):
        yield teacher.teach_benign(benign)
    if any(group.role is Role.CALIBRATION for group in raw.groups):
        yield teacher.calibrate(examples.take(examples.where(raw.groups, Role.CALIBRATION)))


def update(model: Model, raw: RawDataset, progress: Progress = silent) -> tuple[Model, list[Change]]:
    """Return the taught model and what changed. Raise InputError for inputs that would do harm."""
    teacher = Teacher(model)
    check_feeds(raw, teacher.established)
    examples, dropped = raw.cleaned(teacher.established, hold_out=False)
    if not len(examples) and (files := [each.file for each in raw.inputs if each.role != Role.DGA]):
        raise InputError(f"no usable names in {', '.join(files)}: each must have a label before its suffix")
    largest = np.bincount(examples.groups, minlength=1).max()
    if largest < MIN_NAMES and examples.where(raw.groups, Role.DGA).all():
        raise InputError(f"too few names: {len(examples)} are usable, and a family takes {MIN_NAMES}")
    before = teacher.standing()
    changes = list(teach(teacher, examples, raw, progress))
    if all(change.is_refused for change in changes):
        raise refusal(f"{changes[0].subject} cannot be learned without breaking the false-positive rate")
    record = {
        "summary": ", ".join(change.subject for change in changes),
        "inputs": list(map(asdict, raw.inputs)),
        "dropped": dict(dropped),
        "changes": list(map(asdict, changes)),
    }
    teacher.change({}, updates=[*model.manifest.get("updates", []), record])
    subjects = "known families", "never-seen benign names"
    notes = "estimated from their scores in training", "estimated"
    return teacher.model, changes + list(map(Change, subjects, [None] * 2, before, teacher.standing(), notes))
