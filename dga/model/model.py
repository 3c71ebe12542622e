"""The model: arrays and a manifest in one data-only file. docs/model-file.md describes it."""

import json
import os
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga._util.files import StrPath
from dga._util.hashset import build_hashset
from dga.errors import ModelError
from dga.model.features import FEATURES
from dga.model.file import Arrays, read_arrays, write_arrays
from dga.model.scorer import SCORE_UNITS, Scorer
from dga.model.thresholds import rank_at, too_few_for
from dga.model.trees import LEAF_FEATURE

SHIPPED = Path(__file__).parents[1] / "model.dga"
UNKNOWN_FAMILY = "unknown"
MAX_MAGNITUDE = 1e12  # so that no product of two overflows


class Model:
    """All that a score depends on. Building one checks every index that the kernels will trust."""

    def __init__(self, arrays: Arrays, manifest: Mapping[str, Any]) -> None:
        self.arrays = arrays
        self.manifest = manifest
        self.scorer = Scorer(arrays, SCORE_UNITS, arrays["established"])
        self.families: list[str] = manifest["families"]  # one for each profile
        self.benign_scores: NDArray[np.int32] = arrays["benign_scores"]
        if manifest["features"] != list(FEATURES):
            raise ValueError("it was made for other features")
        profiles = self.scorer.featurizer.trained + len(arrays["lessons"])
        if [type(family) for family in self.families] != [str] * profiles:
            raise ValueError("its families do not match its profiles")
        for name, size in ("typical_features", len(FEATURES)), ("benign_tokens", len(arrays["profiles"])):
            if arrays[name].shape != (size,):
                raise ValueError(f"its {name} do not fit")
        for name in "benign_tokens", "lessons", "suffixes", "typical_features", "weights":
            if not (abs(arrays[name]) < MAX_MAGNITUDE).all():
                raise ValueError(f"its {name} are out of range")
        check_leaves(arrays)
        if arrays["family_scores"].ndim != 1:
            raise ValueError("its family scores are not a list")
        scores = self.benign_scores
        if (
            scores.dtype != np.int32
            or scores.ndim != 1
            or not len(scores)
            or (scores[1:] < scores[:-1]).any()
        ):
            raise ValueError("its calibration scores are not a sorted list")

    @cached_property
    def bare_scorer(self) -> Scorer:
        return bare_scorer(self.arrays)

    def threshold(self, fpr: float) -> int:
        """Return the score, in millionths, that at most the share `fpr` of held-out benign names exceed."""
        return int(self.benign_scores[rank_at(fpr, len(self.benign_scores))])

    def false_positive_rates(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the share of never-seen benign names that score at least as high as each of `scores`."""
        below = np.searchsorted(
            self.benign_scores, np.rint(np.nan_to_num(scores) * SCORE_UNITS).astype(np.int32)
        )
        return np.asarray(1 - below / (len(self.benign_scores) + 1))

    def caveat(self, fpr: float) -> str | None:
        """Say so if the model's benign names were too few to measure `fpr`."""
        return too_few_for(fpr, len(self.benign_scores))

    def save(self, path: StrPath) -> None:
        manifest = np.frombuffer(json.dumps(self.manifest, sort_keys=True).encode(), np.uint8)
        write_arrays({**self.arrays, "manifest": manifest}, path)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        if shipped_model.cache_info().currsize and self is shipped_model():
            return shipped_model, ()
        return Model, (dict(self.arrays), dict(self.manifest))


def bare_scorer(arrays: Arrays) -> Scorer:
    """Return a scorer that takes no name for established, as thresholds are set on never-seen names."""
    return Scorer(arrays, SCORE_UNITS, build_hashset([]))


def check_leaves(arrays: Arrays) -> None:
    """The gate and the forests must end on probabilities: any other number would turn scores into 0."""
    bounds = [*arrays["roots"].tolist(), len(arrays["nodes"])]
    if bounds != sorted(set(bounds)):
        raise ValueError("its trees are out of order")
    for first, end, is_boosted in [(0, 1, False), *arrays["members"].tolist()]:
        values, links = arrays["nodes"][bounds[first] : bounds[end]].T
        is_leaf = links & 255 == LEAF_FEATURE
        leaves = values[is_leaf].view(np.float32)
        least, most = (-MAX_MAGNITUDE, MAX_MAGNITUDE) if is_boosted else (0, 1)
        last_child = ((links >> 8) + ~is_leaf).max()
        if last_child >= bounds[end] or leaves.min() < least or leaves.max() > most:
            raise ValueError("its trees lead to leaves that are out of range")


def read_model(path: StrPath) -> Model:
    tensors = read_arrays(path)
    try:
        return Model(tensors, json.loads(tensors.pop("manifest").tobytes()))
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a usable model: {error}") from error


@cache
def shipped_model() -> Model:
    return read_model(SHIPPED)


def model_path(given: StrPath | None = None) -> Path:
    """By default, the model that DGA_MODEL names. The word "shipped" stands for that one's long path."""
    path = (os.environ.get("DGA_MODEL") or "shipped") if given is None else given
    return SHIPPED if path == "shipped" else Path(path)


def load_model(model: "StrPath | Model | None" = None) -> Model:
    if isinstance(model, Model):
        return model
    path = model_path(model)
    if model is None and not path.exists():
        raise ModelError(f"DGA_MODEL names {path}, and there is no such file")
    return shipped_model() if path == SHIPPED else read_model(path)
