"""Fit the constants of hunt's signals, on training names that the shipped model held out and on made-up ones.

usage: python benchmarks/fit_hunt.py CORPUS/train

It writes dga/hunt/signals/constants.json. Run it again after the model changes.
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
from pathlib import Path

import numpy as np
from corpus import MIMICRY, list_for
from scipy.optimize import minimize
from scipy.special import expit

import dga
from dga._util.strings import StringArray
from dga.datasets import VALIDATION, Examples
from dga.dictionary import common_words
from dga.hunt.signals.constants import MIN_SHARE, P_VALUE_EDGES, PATH, Constants
from dga.hunt.signals.pool import TERMS
from dga.hunt.signals.traits import ATTRIBUTES, NameTraits
from dga.training.config import SyntheticConfig
from dga.training.synthetic import Synthesizer

Source = Callable[[int], list[str]]  # returns so many names

POOLS = 6000  # of each class, to fit the weights on
CLEAN_CLIENTS = 200_000  # to set the thresholds on
BLAMED_SHARE = 5e-5  # of those
# Real clients also meet dead advertising domains, which top lists lack. This share of their names score like DGAs'.
ADVERTISING_SHARE = 0.01
MIN_HABIT = 0.025  # real clients have habits that these lack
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
            (self.generic, 0.4),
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
                self.vocabularies.append([word for word, _ in words.most_common() if len(word) > 3])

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
        words = [word for word in words[: draw.choice([500, 1500, 5000, 20_000])] if len(word) > 3]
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


def with_shares(constants: Constants, clean: Clean, generated: list[str]) -> Constants:
    """Count each trait's values among benign names, and each score band among generated ones too."""
    # With each cost in place of its share, the traits show their words' costs.
    traits = traits_of(clean.names, replace(constants, word_shares=list(range(32))))
    shares = {}
    for attribute, values in list(zip(ATTRIBUTES, traits.values().T, strict=True))[2:]:
        counted = enumerate(np.bincount(values) / len(values))
        shares[attribute] = {str(value): float(share) for value, share in counted if share > MIN_SHARE}
    words, by_cost = Counter(traits.words()), defaultdict(list)
    for (_, cost), count in words.items():
        by_cost[int(cost)] += [count] * count  # as a client would meet them
    word_shares = [float(np.mean(by_cost[cost] or [1])) / words.total() for cost in range(32)]

    bands = range(len(P_VALUE_EDGES) + 1)
    of_dga = np.bincount(traits_of(generated, constants).values()[:, -1], minlength=len(bands)) / len(
        generated
    )
    of_benign = np.array([shares["score_band"][str(band)] for band in bands])
    flagged = np.where(np.arange(len(bands)) < 4, of_dga, 0)
    of_benign = (1 - ADVERTISING_SHARE) * of_benign + ADVERTISING_SHARE * flagged / flagged.sum()
    shares["score_band"] = {str(band): float(of_benign[band]) for band in bands}
    return replace(
        constants, shares=shares, word_shares=word_shares, score_llrs=np.log(of_dga / of_benign).tolist()
    )


def logistic_weights(signed_rows: np.ndarray) -> tuple[float, list[float]]:
    """Return the log loss and the weights of a logistic regression, given rows that are negated for class 0.

    Each term is a log-ratio already. A weight above 1 would trust these made-up clients more than real ones.
    """

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signed_rows @ weights
        return np.logaddexp(0, -margins).mean(), -expit(-margins) @ signed_rows / len(margins)

    bounds = [(-2, 0) if name == "bias" else (0, 1) for name in TERMS]
    best = minimize(loss, np.full(len(TERMS), 0.5), jac=True, bounds=bounds)
    return best.fun, best.x.tolist()


def with_terms(constants: Constants, clean: Clean, generators: Generators) -> Constants:
    """Fit the terms so that a name's LLR tells a generator's next name from a clean client's, after any pool."""
    pools, is_generated = [], []
    for _ in range(POOLS):
        size = int(2 ** draw.uniform(0, 4.5))
        pools.append((size, traits_of(generators.any()(size + 4) + clean.client()(2), constants)))
        pools.append((size, traits_of(clean.client()(size + 2), constants)))
        is_generated += [True] * 4 + [False] * 4

    def fitted(terms: dict[str, dict[str, float]]) -> tuple[float, dict[str, dict[str, float]]]:
        pool_model = replace(constants, terms=terms).pool_model()
        rows = np.vstack(
            [pool_model.compare(names, slice(size), slice(size, None))[0] for size, names in pools]
        )
        loss, weights = logistic_weights(rows * np.where(is_generated, 1.0, -1.0)[:, None])
        return loss, {
            name: terms[name] | {"weight": weight} for name, weight in zip(TERMS, weights, strict=True)
        }

    best = fitted(constants.terms)
    for factor in 4, 2:  # a coordinate search, for the parameters that are not linear
        for name in TERMS[:-2]:
            for key, limits in ("concentration", (0.2, 1e4)), ("habit", (MIN_HABIT, 0.9)):
                for step in factor, 1 / factor:
                    while limits[0] <= (value := best[1][name][key] * step) <= limits[1]:
                        trial = fitted(best[1] | {name: best[1][name] | {key: value}})
                        if trial[0] > best[0] - 1e-4:
                            break
                        best = trial
        print(f"log loss {best[0]:.4f}", file=sys.stderr)
    return replace(constants, terms=best[1])


def threshold(constants: Constants, clean: Clean, size: Callable[[], int], clients: int) -> float:
    """Return the evidence that BLAMED_SHARE of clean clients reach, with so many names each."""
    pool_model, evidence = constants.pool_model(), []
    for _ in range(clients // 5000):
        groups = [
            list({name.partition(".")[0]: name for name in clean.client()(size())}.values())
            for _ in range(5000)
        ]
        traits = traits_of([name for names in groups for name in names], constants)
        starts = np.cumsum([0, *map(len, groups)])[:-1]
        evidence.append(pool_model.best_runs(traits, np.zeros(len(traits)), starts, np.inf)[0])
    print("clean evidence", np.quantile(evidence, [0.99, 0.999, 0.9999, 1]).round(1), file=sys.stderr)
    return float(np.quantile(evidence, 1 - BLAMED_SHARE))


def rounded(value: object) -> object:
    return json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.3g}"))


def main(train: Path) -> None:
    clean = Clean(held_out(train / "benign.csv.gz"))
    generators = Generators(held_out(train / "dga.csv.gz"), clean)
    terms = {name: {"weight": 1.0, "concentration": 2.0, "habit": 0.05} for name in TERMS}
    terms["words"] |= {"concentration": 200.0}
    constants = Constants({}, [0.0] * 32, [], terms, MAX_LLR, 0, 0, 0)
    constants = with_shares(constants, clean, [name for _ in range(POOLS) for name in generators.any()(10)])
    constants = with_terms(constants, clean, generators)

    def dead_names() -> int:  # most clients meet a few, and some follow a page of old links
        return draw.randint(10, 80) if draw.random() < 0.05 else 1 + int(draw.lognormvariate(0.7, 1))

    constants = replace(
        constants,
        min_failed_evidence=threshold(constants, clean, dead_names, CLEAN_CLIENTS),
        min_burst_evidence=threshold(
            constants, clean, lambda: dead_names() + int(draw.lognormvariate(1.5, 1)), CLEAN_CLIENTS
        ),
        min_unanswered_evidence=threshold(
            constants, clean, lambda: 1 + int(draw.lognormvariate(3, 1)), CLEAN_CLIENTS
        ),
    )
    PATH.write_text(json.dumps(rounded(asdict(constants)), indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
