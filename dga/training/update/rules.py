"""A lesson is one more profile, with a rule by which it raises or lowers a score. The trees stay."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from dga import DEFAULT_FPR
from dga._util.strings import StringArray
from dga.datasets import Examples
from dga.model import Model
from dga.model.features import FEATURES, Featurizer
from dga.model.file import Arrays
from dga.model.scorer import to_logit
from dga.model.thresholds import RATES
from dga.training.features.smoothing import profile
from dga.training.features.tables import FIRST_WORD, by_profile_row, profile_table, token_matrix
from dga.training.update.surrogates import StandIns

LOTS = 7  # each is judged by a profile of the others
NEW_WORDS = 1500  # at most, for one lesson
NEW_WORD_SHARE = 2e-5  # among benign words. A commoner word would have a row already.
# The false positives that a lesson may add, as a share of those asked for, and their price in detection.
BUDGETS = (0.005, 0.01, 0.02, 0.04, 0.08)
BUDGET_PRICE = 2
NEAREST_STAND_INS = 40_000  # only those that come near a family shape the boundary
FAMILY_WEIGHT = 150  # of all its names; the benign names within the default rate weigh the same
MIN_GAP = 2.0  # in the lesson's log-odds, between the cuts for neighbouring rates
# A family's names beat their own profile by this many nats in under one case in a thousand.
BENIGN_MARGIN = 7.0
BENIGN_SLOPE = 10.0


class Rule(NamedTuple):
    """A row of the model's `lessons`. `dga.model.scorer` applies it."""

    sign: float
    letters: float = 0
    words: float = 0
    base: float = 0
    rival: float = 0
    bias: float = 0
    knee: float = 0
    slope_past_knee: float = 1


@dataclass(frozen=True)
class Study:
    """A profile of some names, and how well each fits the profile that was made without it."""

    arrays: Arrays  # the model's, with rows for the new words
    column: NDArray[np.uint8]
    fits: NDArray[np.float32]  # by letters and by words

    def fits_of(self, names: StringArray) -> NDArray[np.float32]:
        return probe(self.arrays, [self.column]).family_fits(names)[:, :, 0]

    def taught(self, rule: Rule) -> Arrays:
        """Return the arrays of a model that has this lesson."""
        used = self.arrays["trained_profiles"][1] + len(self.arrays["lessons"])
        return {
            **self.arrays,
            "profiles": profile_table([*self.arrays["profiles"].T[:used], self.column]),
            "lessons": np.vstack([self.arrays["lessons"], np.array(rule, np.float32)]),
        }


def probe(arrays: Arrays, columns: list[NDArray[np.uint8]]) -> Featurizer:
    count = np.array([0, len(columns)], np.int32)
    return Featurizer({**arrays, "profiles": profile_table(columns), "trained_profiles": count})


def with_words(arrays: Arrays, word_counts: NDArray[np.float64]) -> Arrays:
    """Give rows to the commonest words that have none. To older profiles they stay like any rare word."""
    word_rows, used = arrays["word_rows"].copy(), len(arrays["profiles"]) - FIRST_WORD
    new = np.flatnonzero((word_counts > 0) & (word_rows == 0))
    new = new[np.argsort(-word_counts[new], kind="stable")][: min(NEW_WORDS, (1 << 16) - used)]
    word_rows[new] = used + np.arange(len(new))
    return {
        **arrays,
        "word_rows": word_rows,
        "profiles": np.vstack([arrays["profiles"], arrays["profiles"][[FIRST_WORD] * len(new)]]),
        "benign_tokens": np.append(arrays["benign_tokens"], np.full(len(new), NEW_WORD_SHARE, np.float32)),
    }


def study(model: Model, examples: Examples) -> Study:
    tokens = token_matrix(model.arrays, examples.domains)
    arrays = with_words(model.arrays, tokens[:, FIRST_WORD:].sum(0))
    tokens = by_profile_row(tokens, arrays["word_rows"])
    folds = examples.buckets(LOTS)
    benign = arrays["benign_tokens"].astype(float)
    *others, whole = (profile((folds != fold) @ tokens, benign) for fold in range(LOTS + 1))
    fits = probe(arrays, others).family_fits(examples.domains)
    return Study(arrays, whole, fits[np.arange(len(folds)), :, folds])


def base_logits(model: Model, names: StringArray) -> NDArray[np.float64]:
    return model.scorer.logits(model.scorer.featurizer.features(names))


@dataclass(frozen=True)
class Audience:
    """Stand-ins for benign names, with what the model thought of them before any new lesson."""

    stand_ins: StandIns
    logits: NDArray[np.float64]
    scores: NDArray[np.int32]


class Proposal(NamedTuple):
    rule: Rule
    budget: float
    found: NDArray[np.bool_]  # the taught names that it flags at the default rate, each judged unseen
    rates: NDArray[np.float64]  # the share of benign names that fit the lesson as well as each of them


def dga_rule(
    model: Model, names: StringArray, studied: Study, audience: Audience, most_budget: float
) -> Proposal:
    """Find the rule that flags the most of `names` for the fewest false positives."""
    weights = audience.stand_ins.weights
    ours = np.column_stack([studied.fits, base_logits(model, names)])
    theirs = np.column_stack([studied.fits_of(audience.stand_ins.names), audience.logits])
    near = np.argsort(-theirs[:, :2].max(1))[:NEAREST_STAND_INS]
    inputs = np.vstack([ours, theirs[near]])
    importance = np.append(
        np.full(len(ours), FAMILY_WEIGHT / len(ours)), weights[near] * FAMILY_WEIGHT / DEFAULT_FPR
    )
    fitted = LogisticRegression(max_iter=300).fit(inputs, np.arange(len(inputs)) < len(ours), importance)
    direction = np.maximum(fitted.coef_[0], [0.05, 0, 0])
    direction /= direction.sum()
    ours, theirs = ours @ direction, theirs @ direction
    order = np.argsort(-theirs)

    def cut(rate: float, budget: float) -> float:
        """Return the value above which the stand-ins that are not flagged yet add up to the budget."""
        added = np.cumsum((weights * (audience.scores <= model.threshold(rate)))[order])
        return float(theirs[order[np.searchsorted(added[:-1], rate * budget)]])

    flagged = model.bare_scorer.score_many(names)[0] > model.threshold(DEFAULT_FPR)
    budgets = [budget for budget in BUDGETS if budget <= most_budget] or [most_budget]
    budget = max(budgets, key=lambda b: (flagged | (ours > cut(DEFAULT_FPR, b))).mean() - BUDGET_PRICE * b)
    loose, usual, strict = (cut(rate, budget) for rate in RATES)
    low, knee, high = (to_logit(model.threshold(rate)) for rate in RATES)
    # The rule meets the default threshold at its cut, and the two others no sooner than at theirs.
    slope = max((knee - low) / max(usual - loose, MIN_GAP / 2), 1)
    past_knee = max(high - knee, 0.01) / max(strict - usual, MIN_GAP) / slope
    letters, words, base = direction * slope
    rule = Rule(1, letters, words, base, bias=knee - usual * slope, knee=knee, slope_past_knee=past_knee)
    rates = np.append(0, np.cumsum(weights[order]))[np.searchsorted(-theirs[order], -ours)]
    return Proposal(rule, budget, flagged | (ours > usual), rates)


def taught_fits(model: Model, names: StringArray) -> NDArray[np.float32]:
    """Return how well the best of the taught families fits each name, by letters and by words."""
    featurizer = model.scorer.featurizer
    taught = featurizer.trained + np.flatnonzero(model.arrays["lessons"][:, 0] > 0)
    return np.asarray(featurizer.family_fits(names)[:, :, taught].max(2, initial=-np.inf))


def benign_rule(model: Model, names: StringArray, studied: Study) -> tuple[Rule, NDArray[np.bool_]]:
    """Return the rule that clears what fits these names far better than any family, and whom it clears."""
    features = model.scorer.featurizer.features(names)
    rivals = features[:, [FEATURES.index("family_letters_suffix"), FEATURES.index("generic_letters")]].max(1)
    rivals = np.maximum(rivals, taught_fits(model, names)[:, 0])
    bias = to_logit(model.threshold(DEFAULT_FPR)) + BENIGN_SLOPE * BENIGN_MARGIN
    rule = Rule(-1, letters=-BENIGN_SLOPE, rival=BENIGN_SLOPE, bias=bias)
    return rule, studied.fits[:, 0] - rivals > BENIGN_MARGIN
