"""What a model keeps of its held-out names: histograms, in which no single name can be recognised."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from dga._util.strings import StringArray
from dga.datasets import Examples
from dga.domains.parser import NameParser
from dga.model import Model
from dga.model.schema import CalibrationArrays
from dga.model.scorer import SCORE_UNITS, Scorer
from dga.model.thresholds import shape_counts
from dga.training.config import PrivacyConfig
from dga.training.features.suffixes import is_public

QUANTILES = (np.arange(2000) + 0.5) / 2000


def calibration_arrays(scorer: Scorer, domains: StringArray, config: PrivacyConfig) -> CalibrationArrays:
    """Return the scores that thresholds come from, and the shapes that surrogate negatives are drawn in."""
    scores, _ = scorer.score_many(domains)
    order = np.argsort(scores, kind="stable")
    parts = [domain.partition(".") for domain in domains.take(order)]
    suffixes, suffix_ids = np.unique([suffix for _, _, suffix in parts], return_inverse=True)
    exact: CalibrationArrays = {
        "benign_scores": scores[order],
        "benign_lengths": shape_counts(np.array([len(label) for label, _, _ in parts]), 64),
        "benign_suffixes": shape_counts(suffix_ids, len(suffixes)),
        "suffix_names": as_text(suffixes.tolist()),
    }
    return aggregated(exact, scorer.featurizer.parser, config)


def aggregated(exact: CalibrationArrays, parser: NameParser, config: PrivacyConfig) -> CalibrationArrays:
    """Return the arrays without exact scores, small counts and private suffixes."""
    lengths, suffixes = (
        np.where(counts >= config.min_bin_names, counts, np.int32(0))
        for counts in (exact["benign_lengths"], exact["benign_suffixes"])
    )
    names = StringArray.of(exact["suffix_names"].tobytes().split())
    kept = (suffixes[0] > 0) & is_public(parser, names)
    return {
        "benign_scores": binned(exact["benign_scores"], config),
        "benign_lengths": lengths,
        "benign_suffixes": np.ascontiguousarray(suffixes[:, kept]),
        "suffix_names": as_text(list(names.take(kept))),
    }


def without_single_names(model: Model, config: PrivacyConfig) -> Model:
    """Return a model of format 1 without what that kept of each calibration name."""
    arrays = aggregated(model.arrays, model.scorer.featurizer.parser, config)
    return model.replace({**arrays, "spliced_names": np.zeros(0, np.uint8)})


def binned(scores: NDArray[np.int32], config: PrivacyConfig) -> NDArray[np.int32]:
    """Return as many sorted scores with the same histogram, spread evenly over each of its bins.

    The bins' edges lie on a fixed grid, and each bin holds at least `min_bin_names`, if there are so many.
    """
    grid = score_grid(config.score_step)
    at_most = np.searchsorted(scores, grid, "right")
    whole_steps = score_grid(1)  # the highest score is one name's, so it gets a much coarser grid
    edges, ranks = [whole_steps[np.searchsorted(whole_steps, scores[-1])]], [len(scores)]
    for edge, rank in zip(grid[::-1].tolist(), at_most[::-1].tolist(), strict=True):
        if config.min_bin_names <= rank <= ranks[-1] - config.min_bin_names:
            edges.append(edge)
            ranks.append(rank)
    spread = np.interp(np.arange(1, len(scores) + 1), [0, *ranks[::-1]], [0, *edges[::-1]])
    return np.asarray(np.ceil(spread), np.int32)


def score_grid(step: float) -> NDArray[np.int32]:
    """Return scores from 0 to 1, in millionths, whose log-odds are `step` apart."""
    return np.unique(np.rint(SCORE_UNITS * expit(np.arange(-15, 16, step)))).astype(np.int32)


def as_text(words: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer(" ".join(words).encode(), np.uint8)


def family_scores(scorer: Scorer, dga: Examples, min_family_names: int) -> NDArray[np.int32]:
    """Return quantiles of the DGA names' scores. Families weigh the same, except for very small ones."""
    scores, _ = scorer.score_many(dga.domains)
    order = np.argsort(scores, kind="stable")
    weights = np.cumsum(1 / np.maximum(np.bincount(dga.groups), min_family_names)[dga.groups[order]])
    return np.asarray(scores[order[np.searchsorted(weights, QUANTILES * weights[-1])]])
