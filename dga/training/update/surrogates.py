"""Make surrogate negatives: made-up benign names, weighted to score as the model's calibration names did.

A model keeps none of its real benign names, so an update estimates a rule's false positives on these.
"""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dga import dictionary
from dga._util.strings import StringArray
from dga.errors import ModelError
from dga.model import Model, shipped_model
from dga.model.tokens import ALPHABET, SCALE
from dga.training.config import SurrogateConfig
from dga.training.features.smoothing import SYMBOLS, shares
from dga.training.spliced import unpack_spliced_names

LETTERS = slice(1, 27)  # among the symbols
# A symbol may stand for up to four characters. A row repeats them to 12, so that a draw is uniform.
CHARACTERS = np.array([[ord((characters * 12)[at]) for at in range(12)] for characters in ALPHABET], np.uint8)
CHARACTERS[ALPHABET.index("-_")] = ord("-")


@dataclass(frozen=True)
class Surrogates:
    names: StringArray
    weights: NDArray[np.float64]  # the share of real benign names that each stands for
    scores: NDArray[np.int32]  # by the model, with the rules that it has
    logits: NDArray[np.float64]  # by its trees alone


def draw_labels(
    model: Model, lengths: NDArray[np.int64], power: float, letters_only: bool, draw: np.random.Generator
) -> list[str]:
    """Draw a label of each length from the benign language model, with its probabilities to this power."""
    odds = np.exp(power * model.arrays["fourgrams"][:, 0].reshape(-1, SYMBOLS) / SCALE)
    odds[:, 0] = 0
    odds[:, LETTERS.stop :] *= not letters_only
    cumulative = np.cumsum(shares(odds), axis=1, dtype=np.float32)[:, :-1]
    labels = np.zeros((len(lengths), 63), np.uint8)
    contexts = np.zeros(len(lengths), np.int64)
    for at in range(lengths.max()):
        rows = np.flatnonzero(lengths > at)
        symbols = (cumulative[contexts[rows]] <= draw.random((len(rows), 1), np.float32)).sum(1)
        labels[rows, at] = CHARACTERS[symbols, draw.integers(12, size=len(rows))]
        contexts[rows] = (contexts[rows] * SYMBOLS + symbols) % len(cumulative)
    drawn: list[str] = labels.view("S63").ravel().astype(str).tolist()
    return drawn


def draw_phrases(count: int, draw: np.random.Generator) -> list[str]:
    """Draw labels of two to four common words."""
    words = dictionary.common_words()
    picks = draw.choice(len(words), (count, 4), p=shares((np.arange(len(words)) + 200.0) ** -0.9)).tolist()
    sizes = draw.choice([2, 3, 4], count, p=[0.7, 0.25, 0.05]).tolist()
    separators = draw.choice(["", "-"], count, p=[0.85, 0.15]).tolist()
    return [
        separator.join(words[n] for n in pick[:size])
        for pick, size, separator in zip(picks, sizes, separators, strict=True)
    ]


def draw_names(model: Model, config: SurrogateConfig) -> StringArray:
    """Return phrases, and labels from the language model, with calibration names' lengths and suffixes."""
    draw, arrays = np.random.default_rng(0), model.arrays
    # The pseudocounts serve a model whose calibration names were too few to leave any counts.
    lengths = shares(arrays["benign_lengths"] + np.isin(np.arange(64), range(5, 20)) / 10)
    suffixes = shares(np.column_stack([arrays["benign_suffixes"], [1.0, 1.0]]))
    suffix_names = [*arrays["suffix_names"].tobytes().decode().split(), "com"]
    labels = draw_phrases(config.phrases, draw)
    picks = draw.choice(len(suffix_names), config.phrases, p=suffixes[0]).tolist()
    for power, letters_only, count in config.draws:
        # Random-looking labels take the lengths and suffixes of the tenth of real names that score highest.
        row = int(power < 1)
        labels += draw_labels(model, draw.choice(64, count, p=lengths[row]), power, letters_only, draw)
        picks += draw.choice(len(suffix_names), count, p=suffixes[row]).tolist()
    return StringArray.of(f"{label}.{suffix_names[pick]}" for label, pick in zip(labels, picks, strict=True))


def band_weights(model: Model, scores: NDArray[np.int32], bands: int) -> NDArray[np.float64]:
    """Return weights that give each band of score the share that it has among the calibration names."""
    edges = np.unique([model.threshold(share) for share in np.geomspace(0.5, 0.0001, bands)])
    band = np.searchsorted(edges, scores)
    real = np.bincount(np.searchsorted(edges, model.benign_scores), minlength=len(edges) + 1)
    return np.asarray(real[band] / np.bincount(band)[band] / len(model.benign_scores))


def surrogates_for(model: Model, config: SurrogateConfig) -> Surrogates:
    """Return drawn names, which are many, and spliced ones, which have real topics.

    Each set is weighted to stand for all benign names, so an estimate on both errs on the safe side. A
    model of private names has no spliced ones, and borrows the shipped model's.
    """
    try:
        spliced = unpack_spliced_names(model.arrays["spliced_names"])
        sets = [
            draw_names(model, config),
            spliced or unpack_spliced_names(shipped_model().arrays["spliced_names"]),
        ]
    except (LookupError, ValueError, zlib.error) as error:
        raise ModelError(f"the model's record of its benign names is malformed ({error!r})") from error
    scored = [(names, model.scorer.score_many(names)[0]) for names in sets]
    names = StringArray.join(names.take(scores >= 0) for names, scores in scored)
    scores = [scores[scores >= 0] for _, scores in scored]
    weights = np.concatenate([band_weights(model, each, config.score_bands) for each in scores])
    logits = model.scorer.logits(model.scorer.featurizer.features(names))
    return Surrogates(names, weights, np.concatenate(scores), logits)
