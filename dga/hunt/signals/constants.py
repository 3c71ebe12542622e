"""The fitted constants of the signals. benchmarks/fit_hunt.py writes them to constants.json."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.hunt.signals.pool import PoolModel
from dga.hunt.signals.traits import ATTRIBUTES, VALUE_COUNT, NameTraits
from dga.model import Model

PATH = Path(__file__).with_name("constants.json")
# The bands of a name's p-value: the share of never-seen benign names that score at least as high.
P_VALUE_EDGES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5)
MIN_SHARE = 1e-4  # of a value that no benign name had


@dataclass(frozen=True)
class PoolConstants:
    """The arguments of a `PoolModel`."""

    terms: dict[str, dict[str, float]]
    prior_attribute: str
    prior_llrs: list[float]
    max_llr: float

    def model(self) -> PoolModel:
        return PoolModel(self.terms, self.prior_attribute, self.prior_llrs, self.max_llr)


@dataclass(frozen=True)
class Constants:
    shares: dict[str, dict[str, float]]  # of each attribute's values among benign names
    word_shares: list[float]  # of one word among the words of benign names, by the segmenter's cost
    pools: dict[str, PoolConstants]  # for "any" generator, and for a "word_list" one, whose names score low
    min_evidence: dict[str, float]  # for a finding, by the name of the search

    @cached_property
    def share_table(self) -> NDArray[np.float32]:
        table = np.full((len(ATTRIBUTES), VALUE_COUNT), MIN_SHARE, np.float32)
        for attribute, shares in self.shares.items():
            table[ATTRIBUTES.index(attribute), list(map(int, shares))] = list(shares.values())
        return table

    def traits(self, model: Model, names: StringArray, p_values: NDArray[np.float64]) -> NameTraits:
        bands = np.searchsorted(P_VALUE_EDGES, p_values).astype(np.uint8)
        word_shares = np.array(self.word_shares, np.float32)
        return NameTraits(model.scorer.featurizer, names, bands, self.share_table, word_shares)


@cache
def fitted_constants() -> Constants:
    fields = json.loads(PATH.read_bytes())
    return Constants(
        **fields | {"pools": {name: PoolConstants(**pool) for name, pool in fields["pools"].items()}}
    )
