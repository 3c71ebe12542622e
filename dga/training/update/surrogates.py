"""Invent stand-ins for the benign names that a model was calibrated on, since it keeps none of them."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dga import dictionary
from dga._util.strings import StringArray
from dga.errors import ModelError
from dga.model import Model
from dga.model.tokens import ALPHABET, SCALE
from dga.training.features.smoothing import SYMBOLS, shares
from dga.training.spliced import read_decoys

LETTERS = slice(1, 27)
SPELLINGS = np.array([[ord((characters * 12)[at]) for at in range(12)] for characters in ALPHABET], np.uint8)
SPELLINGS[ALPHABET.index("-_")] = ord("-")
# How many labels to draw, by how closely they follow the language model, and whether from letters alone.
# Real names have a tail of random-looking ones that the language model alone would miss.
DRAWS = {
    (1.0, False): 80_000,
    (0.6, False): 25_000,
    (0.5, True): 40_000,
    (0.0, True): 40_000,
    (0.1, False): 15_000,
}
PHRASES = 60_000
TAIL_SHARES = np.geomspace(0.5, 0.0001, 18)  # the bands of score in which stand-ins are weighed


@dataclass(frozen=True)
class StandIns:
    names: StringArray
    weights: NDArray[np.float64]  # the share of benign names that each stands for


def spell(
    model: Model, lengths: NDArray[np.uint8], heed: float, letters_only: bool, draw: np.random.Generator
) -> list[str]:
    """Draw a label of each length from the model's language model, raised to the power `heed`."""
    odds = np.exp(heed * model.arrays["quads"][:, 0].reshape(-1, SYMBOLS) / SCALE)
    odds[:, 0] = 0
    odds[:, LETTERS.stop :] *= not letters_only
    ladders = np.cumsum(shares(odds), axis=1, dtype=np.float32)[:, :-1]
    labels = np.zeros((len(lengths), 63), np.uint8)
    contexts = np.zeros(len(lengths), np.int64)
    for at in range(lengths.max()):
        rows = np.flatnonzero(lengths > at)
        symbols = (ladders[contexts[rows]] <= draw.random((len(rows), 1), np.float32)).sum(1)
        labels[rows, at] = SPELLINGS[symbols, draw.integers(12, size=len(rows))]
        contexts[rows] = (contexts[rows] * SYMBOLS + symbols) % len(ladders)
    spelled: list[str] = labels.view("S63").ravel().astype(str).tolist()
    return spelled


def phrases(draw: np.random.Generator) -> list[str]:
    """Draw runs of two to four common words."""
    words = dictionary.common_words()
    picks = draw.choice(len(words), (PHRASES, 4), p=shares((np.arange(len(words)) + 200.0) ** -0.9)).tolist()
    counts = draw.choice([2, 3, 4], PHRASES, p=[0.7, 0.25, 0.05]).tolist()
    glues = draw.choice(["", "-"], PHRASES, p=[0.85, 0.15]).tolist()
    return [
        glue.join(words[n] for n in pick[:count])
        for pick, count, glue in zip(picks, counts, glues, strict=True)
    ]


def sampled(model: Model) -> StringArray:
    """Return phrases, and labels from the language model, with the real names' lengths and suffixes."""
    draw, arrays = np.random.default_rng(0), model.arrays
    real = len(model.benign_scores)
    labels, shapes = phrases(draw), [draw.integers(real, size=PHRASES)]
    for (heed, letters_only), count in DRAWS.items():
        # The odder the label, the higher the scores of the real names that lend it their shape.
        shapes.append(draw.integers(0 if heed == 1 else real * 9 // 10, real, count))
        labels += spell(model, arrays["benign_lengths"][shapes[-1]], heed, letters_only, draw)
    known = arrays["suffix_names"].tobytes().decode().split()
    suffixes = [known[number] for number in arrays["benign_suffixes"][np.concatenate(shapes)].tolist()]
    return StringArray.of(map(".".join, zip(labels, suffixes, strict=True)))


def weighed(model: Model, names: StringArray) -> StandIns:
    """Weigh the names so that their scores spread as the real ones' do."""
    scores, _ = model.bare_scorer.score_many(names)
    names, scores = names.take(scores >= 0), scores[scores >= 0]
    edges = np.unique([model.threshold(share) for share in TAIL_SHARES])
    bands = np.searchsorted(edges, scores)
    wanted = np.bincount(np.searchsorted(edges, model.benign_scores), minlength=len(edges) + 1)
    return StandIns(names, wanted[bands] / np.bincount(bands)[bands] / len(model.benign_scores))


def stand_ins(model: Model) -> StandIns:
    """Samples are many but know no themes, and decoys the reverse. Each set counts in full, to be safe."""
    try:
        sets = [weighed(model, names) for names in (sampled(model), read_decoys(model.arrays["decoys"]))]
    except (LookupError, TypeError, ValueError, zlib.error) as error:
        raise ModelError(f"the model's record of its benign names is malformed ({error!r})") from error
    return StandIns(
        StringArray.join([each.names for each in sets]), np.concatenate([each.weights for each in sets])
    )
