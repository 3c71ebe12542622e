"""Why a name got its score."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.dictionary import languages
from dga.model import UNKNOWN_FAMILY, Model
from dga.model.features import FEATURES
from dga.results import Result

PERMUTATIONS = 100  # of the features, to estimate Shapley values from
LIKELY_FAMILIES = 3


@dataclass(frozen=True)
class ExplainedWord:
    text: str
    entropy: float
    languages: list[str]  # empty for a character that is in no word


@dataclass(frozen=True)
class Effect:
    feature: str
    value: float
    typical: float  # the median of benign names
    effect: float  # on the log-odds of DGA


@dataclass(frozen=True)
class Candidate:
    family: str
    share: float  # its posterior probability, with the priors of the family hint


@dataclass(frozen=True)
class Explanation:
    result: Result
    label: str | None = None
    suffix: str | None = None
    words: list[ExplainedWord] = field(default_factory=list)
    word_entropy: float | None = None
    metric_entropy: float | None = None
    effects: list[Effect] = field(default_factory=list)  # the largest first
    families: list[Candidate] = field(default_factory=list)


def explain(model: Model, result: Result) -> Explanation:
    if result.domain is None:
        return Explanation(result)
    label, _, suffix = result.domain.partition(".")
    featurizer = model.scorer.featurizer
    name = StringArray.of([result.domain])
    values = featurizer.features(name)[0]
    words = [
        ExplainedWord(word.text, word.entropy, (languages(word.text) or ["own"]) if word.matched else [])
        for word in featurizer.segmenter.segment(label)
    ]
    entropies = (float(values[FEATURES.index(feature)]) for feature in ("word_entropy", "metric_entropy"))
    return Explanation(
        result,
        label,
        suffix,
        words,
        next(entropies),
        next(entropies),
        effects=[]
        if result.reason
        else effects(model, values),  # established and allowed names skip the model
        families=likely_families(model, name) if result.is_dga else [],
    )


def effects(model: Model, values: NDArray[np.float32]) -> list[Effect]:
    """Estimate Shapley values: they add up to the distance, in log-odds, from a typical benign name."""
    features, typical = model.manifest.features, model.arrays["typical_features"]
    columns = list(map(FEATURES.index, features))
    # In each permutation, the features change from their typical values to the name's, one at a time.
    ranks = np.random.default_rng(0).random((PERMUTATIONS, len(features))).argsort()
    is_changed = ranks[:, None, :] < np.arange(len(features) + 1)[:, None]
    rows = np.zeros((PERMUTATIONS, len(features) + 1, len(FEATURES)), np.float32)
    rows[..., columns] = np.where(is_changed, values[columns], typical)
    steps = np.diff(model.scorer.logits(rows.reshape(-1, len(FEATURES))).reshape(PERMUTATIONS, -1))
    shapley = np.take_along_axis(steps, ranks, axis=1).mean(0)
    found = map(Effect, features, values[columns].tolist(), typical.tolist(), shapley.tolist())
    return sorted(found, key=lambda effect: -abs(effect.effect))


def likely_families(model: Model, name: StringArray) -> list[Candidate]:
    featurizer = model.scorer.featurizer
    fits = featurizer.profile_fits(name).combined[0, : len(model.families)].astype(float)
    fits[featurizer.known_end : featurizer.synthetic_end] += model.scorer.synthetic_lead
    odds = np.exp(fits - np.logaddexp.reduce(fits, initial=0))
    shares = {family: float(odds[np.equal(model.families, family)].sum()) for family in model.families}
    shares[UNKNOWN_FAMILY] = shares.get(UNKNOWN_FAMILY, 0) + max(1 - float(odds.sum()), 0)
    ranked = sorted(shares, key=lambda family: -shares[family])[:LIKELY_FAMILIES]
    return [Candidate(family, shares[family]) for family in ranked if shares[family] >= 0.01]
