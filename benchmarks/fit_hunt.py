"""Fit the constants of hunt's signals, on training names that the shipped model held out and on made-up ones.

usage: python benchmarks/fit_hunt.py CORPUS/train

It writes dga/hunt/signals/constants.json. Run it again after the traits change.
"""

import csv
import gzip
import json
import random
import re
import string
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np
from corpus import MIMICRY, list_for
from scipy.optimize import minimize
from scipy.special import expit

import dga
from dga._util.strings import StringArray
from dga.datasets import VALIDATION, Examples
from dga.dictionary import common_words
from dga.hunt.signals.constants import MIN_SHARE, PATH, Constants, PoolConstants
from dga.hunt.signals.pool import TERMS
from dga.hunt.signals.traits import ATTRIBUTES, VALUE_COUNT, NameTraits
from dga.training.config import SyntheticConfig
from dga.training.synthetic import Synthesizer

Source = Callable[[int], list[str]]  # returns so many names

POOLS = 6000  # of each class, to fit the weights on
CLEAN_CLIENTS = 600_000  # to set the thresholds on
TAIL_CLIENTS = 150
# The share of clean clients that one search may blame. With no outcomes, all of their browsing is judged, and
# its habits are harder to imitate.
BLAMED_SHARE, BLAMED_SHARE_UNANSWERED = 5e-5, 2e-5
# Real clients also meet dead advertising domains, which top lists lack, and which score like generated ones.
ADVERTISING_SHARE = 0.01
FIRST_TERM = {"weight": 1.0, "concentration": 2.0, "discount": 0.2, "habit": 0.05}
# Some habit always stays, since real clients have habits that these lack.
PARAMETER_LIMITS = {"concentration": (0.1, 1e4), "discount": (0.01, 0.9), "habit": (0.025, 0.9)}
MIN_SUFFIX_HABIT = 0.06  # so that a shared suffix, such as .top, makes no finding alone
BIAS_LIMITS = (-2, -0.75)  # so that a long list of somewhat similar names loses evidence as it goes
MAX_LLR = 5.0  # so that no finding rests on two or three names
SUFFIXES = {
    "com": 10,
    "net": 3,
    "org": 2,
    "info": 2,
    "top": 2,
    "xyz": 2,
    "biz": 1,
    "ru": 1,
    "site": 1,
    "cc": 1,
}

HOME_SUFFIX = r"\.(..|.+\..+|com)$"

draw = random.Random(0)
detector = dga.Detector()
model = detector.model


def held_out(path: Path) -> list[dict[str, str]]:
    """Return the rows whose label the model did not learn from, and which are not established."""
    with gzip.open(path, "rt") as file:
        rows = list(csv.DictReader(file))
    names = StringArray.of(row["domain"] for row in rows)
    folds = Examples.parse(model.scorer.featurizer.parser, names, 0, keep_unscorable=True).folds
    reasons = detector.score_block(names).reasons
    return [
        row
        for row, fold, reason in zip(rows, folds, reasons, strict=True)
        if fold == VALIDATION and not reason
    ]


def grouped(pairs: list[tuple[str, str]], min_names: int) -> list[list[str]]:
    groups = defaultdict(list)
    for key, name in pairs:
        groups[key].append(name)
    return [names for names in groups.values() if len(names) >= min_names]


class Clean:
    """The little-known names that clean clients ask for. Each client favours one country, suffix or list."""

    def __init__(self, rows: list[dict[str, str]]) -> None:
        self.names = [row["domain"] for row in rows]
        lists = [(list_for(row["domain"], set(row["lists"].split()), True), row["domain"]) for row in rows]
        self.lists = grouped(lists, 1000)
        by_suffix = grouped([(name.partition(".")[2], name) for name in self.names], 150)
        self.generic = [names for names in by_suffix if not re.search(HOME_SUFFIX, names[0])]
        self.by_suffix = [names for names in by_suffix if re.search(HOME_SUFFIX, names[0])]

    def client(self) -> Source:
        kinds = [
            (self.by_suffix, 0.8),
            (self.lists, 0.8),
            (self.generic, 0.5),
        ]  # and the most that it may make up
        homes, max_share = draw.choices(kinds, [75, 15, 10])[0]
        home, share = draw.choice(homes), draw.uniform(0, max_share)
        return lambda count: [
            draw.choice(home if draw.random() < share else self.names) for _ in range(count)
        ]


class Generators:
    """Known families, and made-up generators of the kinds whose single names look real."""

    def __init__(self, rows: list[dict[str, str]], clean: Clean) -> None:
        self.families = grouped(
            [(row["family"], row["domain"]) for row in rows if row["family"] not in MIMICRY], 40
        )
        self.synthesizer = Synthesizer("0", common_words(), SUFFIXES, SyntheticConfig(names_per_generator=60))
        self.labels = [name.partition(".")[0] for name in clean.names]
        self.vocabularies = [common_words()]
        for names in clean.by_suffix:
            words = Counter(word.text for name in names for word in dga.segment(name.partition(".")[0]))
            if len(words) > 1500:
                self.vocabularies.append([word for word, _ in words.most_common()])

    def any(self) -> Source:
        kind = draw.choices([self.known, self.synthetic, self.word_list, self.template], [35, 15, 30, 20])[0]
        return kind()

    def known(self) -> Source:
        family = draw.choice(self.families)
        return lambda count: draw.sample(family, count)

    def synthetic(self) -> Source:
        kind = draw.choice(["letters", "alphanumeric", "hex", "skewed", "pronounceable", "affixed"])
        return lambda count: self.synthesizer.names(kind, count)[:count]

    def vocabulary(self) -> list[str]:
        words = self.vocabularies[0] if draw.random() < 0.5 else draw.choice(self.vocabularies)
        shortest = draw.choice([3, 4, 4, 5])
        words = [word for word in words[: draw.choice([500, 1500, 5000, 20_000])] if len(word) >= shortest]
        return draw.sample(words, min(len(words), draw.choice([100, 300, 1000, 3000])))

    def under_suffixes(self, label: Callable[[], str]) -> Source:
        suffixes = draw.choices(list(SUFFIXES), list(SUFFIXES.values()), k=draw.choice([1, 1, 1, 2, 3, 5]))
        return lambda count: [f"{label()[:63]}.{draw.choice(suffixes)}" for _ in range(count)]

    def word_list(self) -> Source:
        words, count, separator = self.vocabulary(), draw.choice([2, 2, 2, 3]), draw.choice(["", "", "", "-"])
        return self.under_suffixes(lambda: separator.join(draw.choices(words, k=count)))

    def template(self) -> Source:
        def characters(alphabet: str) -> Callable[[], str]:
            size = draw.randint(2, 5)
            return lambda: "".join(draw.choices(alphabet, k=size))

        words, fixed = self.vocabulary(), draw.choice(self.labels)[: draw.choice([1, 2, 4, 8, 20])].strip("-")
        varying = [characters(string.digits), characters(string.ascii_lowercase), lambda: draw.choice(words)]
        parts = [draw.choice(varying), draw.choice([lambda: fixed, lambda: fixed, *varying])]
        parts += draw.sample(varying, draw.randint(0, 1))
        draw.shuffle(parts)
        separator = draw.choice(["", "", "-"])
        return self.under_suffixes(lambda: separator.join(part() for part in parts))


def traits_of(names: list[str], constants: Constants) -> NameTraits:
    results = detector.score_many(names)
    return constants.traits(model, results.names, model.false_positive_rates(results.scores))


def with_shares(clean: Clean, generated: list[str]) -> Constants:
    """Count each trait's values among benign names."""
    # With each cost in place of its share, the traits show their words' costs.
    constants = Constants({}, list(range(32)), {}, {})
    traits = traits_of(clean.names, constants)
    shares = {attribute: shares_of(traits, attribute) for attribute in ATTRIBUTES[2:]}
    flagged = shares_of(traits_of(generated, constants), "score_band") * (np.arange(VALUE_COUNT) < 4)
    shares["score_band"] += ADVERTISING_SHARE * (flagged / flagged.sum() - shares["score_band"])
    words, by_cost = Counter(traits.words()), defaultdict(list)
    for (_, cost), count in words.items():
        by_cost[int(cost)] += [count] * count  # as a client would meet them
    word_shares = [float(np.mean(by_cost[cost] or [1])) / words.total() for cost in range(32)]
    listed = {
        attribute: {str(value): float(share) for value, share in enumerate(table) if share > MIN_SHARE}
        for attribute, table in shares.items()
    }
    return replace(constants, shares=listed, word_shares=word_shares)


def shares_of(traits: NameTraits, attribute: str) -> np.ndarray:
    return np.bincount(traits.values()[:, ATTRIBUTES.index(attribute)], minlength=VALUE_COUNT) / len(traits)


def logistic_weights(signed_rows: np.ndarray) -> tuple[float, list[float]]:
    """Return the log loss and the weights of a logistic regression, given rows that are negated for class 0.

    Each term is a log-ratio already. A weight above 1 would trust these made-up clients more than real ones.
    """

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signed_rows @ weights
        return np.logaddexp(0, -margins).mean(), -expit(-margins) @ signed_rows / len(margins)

    bounds = [BIAS_LIMITS if name == "bias" else (0, 1) for name in TERMS]
    best = minimize(loss, np.full(len(TERMS), 0.5), jac=True, bounds=bounds)
    return best.fun, best.x.tolist()


def fit_pool(
    constants: Constants, clean: Clean, generator: Callable[[], Source], prior: str
) -> PoolConstants:
    """Fit a model whose LLR tells a generator's next name from a clean client's, after any pool."""
    generated = traits_of([name for _ in range(POOLS) for name in generator()(10)], constants)
    shares = np.trim_zeros(shares_of(generated, prior), "b")
    prior_llrs = np.log((shares + MIN_SHARE) / constants.share_table[ATTRIBUTES.index(prior), : len(shares)])
    pools = []
    for _ in range(POOLS):
        size = int(2 ** draw.uniform(0, 4.5))
        pools.append((size, traits_of(generator()(size + 4) + clean.client()(2), constants)))
        pools.append((size, traits_of(clean.client()(size + 2), constants)))
    signs = np.tile([1.0] * 4 + [-1.0] * 4, POOLS)[:, None]

    def fitted(terms: dict[str, dict[str, float]]) -> tuple[float, PoolConstants]:
        pool = PoolConstants(terms, prior, prior_llrs.tolist(), MAX_LLR)
        compare = pool.model().compare
        rows = np.vstack([compare(names, slice(size), slice(size, None))[0] for size, names in pools])
        loss, weights = logistic_weights(rows * signs)
        terms = {name: terms[name] | {"weight": weight} for name, weight in zip(TERMS, weights, strict=True)}
        return loss, replace(pool, terms=terms)

    terms = dict.fromkeys(TERMS, FIRST_TERM) | {"words": FIRST_TERM | {"concentration": 200.0}}
    terms["generic_suffix"] = FIRST_TERM | {"habit": MIN_SUFFIX_HABIT}
    loss, pool = fitted(terms)
    # A coordinate search, for the parameters that are not linear.
    for factor, name, (key, (low, high)) in product([4, 2], TERMS[:-2], PARAMETER_LIMITS.items()):
        low = MIN_SUFFIX_HABIT if (name, key) == ("generic_suffix", "habit") else low
        for step in factor, 1 / factor:
            while low <= (value := pool.terms[name][key] * step) <= high:
                trial = fitted(pool.terms | {name: pool.terms[name] | {key: value}})
                if trial[0] > loss - 1e-4:
                    break
                loss, pool = trial
    print(f"log loss {loss:.4f}", file=sys.stderr)
    return pool


def threshold(constants: Constants, pool: str, clean: Clean, size: Callable[[], int], blamed: float) -> float:
    """Return the evidence that the `blamed` share of clean clients reach, with so many names each."""
    pool_model, evidence = constants.pools[pool].model(), []
    for _ in range(CLEAN_CLIENTS // 5000):
        groups = [
            list({name.partition(".")[0]: name for name in clean.client()(size())}.values())
            for _ in range(5000)
        ]
        traits = traits_of([name for names in groups for name in names], constants)
        starts = np.cumsum([0, *map(len, groups)])[:-1]
        evidence.append(pool_model.best_runs(traits, np.zeros(len(traits)), starts, np.inf)[0])
    # So far out, a quantile would rest on a few clients. Hill's estimator fits a Pareto tail to more.
    tail = np.sort(evidence, axis=None)[-TAIL_CLIENTS:]
    estimate = tail[0] * (TAIL_CLIENTS / CLEAN_CLIENTS / blamed) ** np.log(tail / tail[0]).mean()
    return float(max(estimate, -np.log(blamed)))  # never less than an exact likelihood ratio would need


def dead_names() -> int:
    """Most clients meet a few in a day, and some follow a page of old links."""
    return draw.randint(10, 80) if draw.random() < 0.05 else 1 + int(draw.lognormvariate(0.7, 1))


def names_in_a_burst() -> int:
    return dead_names() + int(draw.lognormvariate(1.5, 1))


def names_in_a_day() -> int:
    return 1 + int(draw.lognormvariate(3, 1))


def rounded(value: object) -> object:
    return json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.3g}"))


def main(train: Path) -> None:
    clean = Clean(held_out(train / "benign.csv.gz"))
    generators = Generators(held_out(train / "dga.csv.gz"), clean)
    constants = with_shares(clean, [name for _ in range(POOLS) for name in generators.any()(10)])
    pools = {
        "any": fit_pool(constants, clean, generators.any, "score_band"),
        "word_list": fit_pool(constants, clean, generators.word_list, "wording"),
    }
    constants = replace(constants, pools=pools)
    min_evidence = {
        "failed": threshold(constants, "any", clean, dead_names, BLAMED_SHARE),
        "failed_word_list": threshold(constants, "word_list", clean, dead_names, BLAMED_SHARE),
        "unanswered_burst": threshold(constants, "any", clean, names_in_a_burst, BLAMED_SHARE_UNANSWERED),
        "unanswered": threshold(constants, "any", clean, names_in_a_day, BLAMED_SHARE_UNANSWERED),
    }
    constants = replace(constants, min_evidence=min_evidence)
    PATH.write_text(json.dumps(rounded(asdict(constants)), indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
