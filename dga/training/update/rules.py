"""Learn a rule: one more profile, and a linear function by which a good fit to it raises or lowers a score.

The trees stay as they are. dga/model/rules.pxd defines a rule's fields.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from dga import DEFAULT_FPR
from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets import Examples
from dga.model import Model
from dga.model.features import Featurizer, ProfileFits
from dga.model.rules import rule_row
from dga.model.schema import ModelArrays
from dga.model.scorer import to_logit
from dga.model.thresholds import RATES
from dga.model.tokens import ROWS
from dga.training.config import RuleConfig, UpdateConfig
from dga.training.features.smoothing import profile
from dga.training.features.suffixes import MAX_SUFFIXES, count_suffixes
from dga.training.features.tables import FIRST_WORD, by_profile_row, profile_table, token_matrix
from dga.training.update.surrogates import Surrogates

Rule = NDArray[np.float32]  # from `rule_row`
TIE_MARGIN = 1e-3  # so that rounding flags no negative that ties with a threshold


@dataclass(frozen=True)
class NewProfile:
    """A profile of some names that is not in the model yet."""

    arrays: ModelArrays  # the model's, with rows added for the names' words and suffixes
    column: NDArray[np.uint8]
    out_of_fold_fits: NDArray[
        np.float32
    ]  # of each name, by letters and by words, to a profile made without it

    def fits(self, names: StringArray) -> NDArray[np.float32]:
        """Return each name's fit to this profile, by letters and by words."""
        fits = fits_to([self.column], self.arrays, names)
        return np.column_stack([fits.letters[:, 0], fits.words[:, 0]])

    def added_with(self, rule: Rule) -> ModelArrays:
        """Return the arrays of a model that has this profile and its rule."""
        used = self.arrays["profile_counts"][1] + len(self.arrays["rules"])
        return {
            **self.arrays,
            "profiles": profile_table([*self.arrays["profiles"].T[:used], self.column]),
            "rules": np.vstack([self.arrays["rules"], rule]),
        }


def fits_to(profiles: list[NDArray[np.uint8]], arrays: ModelArrays, names: StringArray) -> ProfileFits:
    """Return the names' fits to these profiles, in place of the model's own."""
    counts = np.array([0, len(profiles)], np.int32)
    changed: ModelArrays = {**arrays, "profiles": profile_table(profiles), "profile_counts": counts}
    return Featurizer(changed).profile_fits(names)


def with_words(arrays: ModelArrays, word_counts: NDArray[np.float64], config: RuleConfig) -> ModelArrays:
    """Give rows to the commonest words that have none. Older profiles still treat them as any rare word."""
    word_rows, used = arrays["word_rows"].copy(), len(arrays["profiles"]) - FIRST_WORD
    new = np.flatnonzero((word_counts > 0) & (word_rows == 0))
    new = new[np.argsort(-word_counts[new], kind="stable")][: min(config.max_new_words, (1 << 16) - used)]
    word_rows[new] = used + np.arange(len(new))
    new_shares = np.full(len(new), config.new_word_share, np.float32)
    return {
        **arrays,
        "word_rows": word_rows,
        "profiles": np.vstack([arrays["profiles"], arrays["profiles"][[FIRST_WORD] * len(new)]]),
        "benign_token_shares": np.append(arrays["benign_token_shares"], new_shares),
    }


def with_suffixes(model: Model, domains: StringArray, config: UpdateConfig) -> ModelArrays:
    """Give rows to the names' suffixes that have none. The trees and older profiles treat them as before."""
    arrays, keys = model.arrays, model.arrays["suffix_keys"]
    uses = count_suffixes(model.scorer.featurizer.parser, domains)
    common = (suffix for suffix, count in uses.most_common() if count >= config.privacy.min_support)
    new = fingerprints(StringArray.of(common))
    new = new[~np.isin(new, keys)][: MAX_SUFFIXES - len(keys) if len(keys) else 0]
    rows = np.arange(MAX_SUFFIXES)
    rows[len(keys) : len(keys) + len(new)] = 0
    tokens = np.arange(len(arrays["profiles"]))
    tokens[ROWS["suffixes"]] = ROWS["suffixes"].start + rows
    return {
        **arrays,
        "suffix_keys": np.append(keys, new),
        "suffixes": arrays["suffixes"][rows],
        "profiles": arrays["profiles"][tokens],
        "benign_token_shares": arrays["benign_token_shares"][tokens],
    }


def fit_profile(model: Model, examples: Examples, config: UpdateConfig) -> NewProfile:
    """Return the profile of the examples, with their fits to it by cross-validation."""
    arrays = with_suffixes(model, examples.domains, config)
    tokens = token_matrix(arrays, examples.domains)
    arrays = with_words(arrays, tokens[:, FIRST_WORD:].sum(0), config.rules)
    tokens = by_profile_row(tokens, arrays["word_rows"])
    folds = examples.buckets(config.rules.folds)
    benign = arrays["benign_token_shares"].astype(float)
    *without_fold, whole = (
        profile((folds != fold) @ tokens, benign, config.profiles) for fold in range(config.rules.folds + 1)
    )
    fits, own = fits_to(without_fold, arrays, examples.domains), (np.arange(len(folds)), folds)
    return NewProfile(arrays, whole, np.column_stack([fits.letters[own], fits.words[own]]))


class FamilyRule(NamedTuple):
    rule: Rule
    budget: float  # the false positives that it adds, as a fraction of the target rate
    found: NDArray[np.bool_]  # which of the family's names are then flagged at the default rate
    p_values: NDArray[np.float64]  # for each of them, the share of benign names that the rule ranks as high


def family_rule(
    model: Model,
    names: StringArray,
    new: NewProfile,
    negatives: Surrogates,
    max_budget: float,
    config: RuleConfig,
) -> FamilyRule:
    """Return the rule that flags the most of a family's names for the fewest false positives."""
    # A logistic regression weighs the fit by letters, the fit by words, and the trees' log-odds.
    family_inputs = np.column_stack(
        [new.out_of_fold_fits, model.scorer.logits(model.scorer.featurizer.features(names))]
    )
    benign_inputs = np.column_stack([new.fits(negatives.names), negatives.logits])
    hardest = np.argsort(-benign_inputs[:, :2].max(1))[: config.hardest_negatives]
    inputs = np.vstack([family_inputs, benign_inputs[hardest]])
    sample_weights = np.append(
        np.full(len(names), config.family_weight / len(names)),
        negatives.weights[hardest] * config.family_weight / DEFAULT_FPR,
    )
    fitted = LogisticRegression(max_iter=300).fit(inputs, np.arange(len(inputs)) < len(names), sample_weights)
    direction = np.maximum(fitted.coef_[0], [0.05, 0, 0])  # a better fit never lowers a score
    direction /= direction.sum()
    family, benign = family_inputs @ direction, benign_inputs @ direction
    order = np.argsort(-benign)

    def threshold(fpr: float, budget: float) -> float:
        """Return the value above which the negatives that are not flagged yet add up to the budget."""
        added = np.cumsum((negatives.weights * (negatives.scores <= model.threshold(fpr)))[order])
        return float(benign[order[np.searchsorted(added[:-1], fpr * budget)]]) + TIE_MARGIN

    flagged = model.scorer.score_many(names)[0] > model.threshold(DEFAULT_FPR)

    def net_gain(budget: float) -> float:
        return float(
            (flagged | (family > threshold(DEFAULT_FPR, budget))).mean() - config.budget_cost * budget
        )

    budget = max([each for each in config.budgets if each <= max_budget] or [max_budget], key=net_gain)
    # Scale it so that its threshold for the default rate meets the model's. At the looser and the stricter
    # rate, the rule must flag no more than its budget allows there, so the slope differs on each side.
    loose, default, strict = (threshold(fpr, budget) for fpr in RATES)
    loose_logit, knee, strict_logit = (to_logit(model.threshold(fpr)) for fpr in RATES)
    slope = max((knee - loose_logit) / max(default - loose, config.min_loose_gap), 1)
    letters, words, base = direction * slope
    fits, is_found = family_inputs[:, 0], family > default
    min_fit = np.quantile(benign_inputs[:, 0], 1 - config.min_applied_share)
    if is_found.any():
        min_fit = min(min_fit, np.quantile(fits[is_found], config.max_lost_share, method="lower"))
    rule = rule_row(
        sign=1,
        min_letters_fit=min_fit,
        letters_weight=letters,
        words_weight=words,
        trees_weight=base,
        bias=knee - default * slope,
        knee=knee,
        slope_past_knee=max(strict_logit - knee, 0.01) / max(strict - default, config.min_strict_gap) / slope,
    )
    p_values = np.append(0, np.cumsum(negatives.weights[order]))[np.searchsorted(-benign[order], -family)]
    return FamilyRule(rule, budget, flagged | (is_found & (fits >= min_fit)), p_values)


def benign_rule(
    model: Model, names: StringArray, new: NewProfile, config: RuleConfig
) -> tuple[Rule, NDArray[np.bool_]]:
    """Return a rule that clears what fits `new` far better than any family, and which names it clears."""
    slope, margin = config.benign_slope, config.benign_margin
    bias = to_logit(model.threshold(DEFAULT_FPR)) + slope * margin
    rule = rule_row(sign=-1, letters_weight=-slope, competing_weight=slope, bias=bias, min_letters_fit=0)
    fits = new.out_of_fold_fits[:, 0]
    return rule, (fits >= 0) & (fits - model.scorer.rules.competing_fits(names) > margin)
