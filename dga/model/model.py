"""A checked model in memory, and how one is found, loaded and saved."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dga._util.files import StrPath
from dga.errors import ModelError
from dga.model.features import FEATURES, Featurizer
from dga.model.file import read_arrays, write_arrays
from dga.model.migrations import migrate
from dga.model.schema import (
    FORMAT_VERSION,
    MAX_MAGNITUDE,
    Manifest,
    ScoringArrays,
    TreeArrays,
    checked_arrays,
)
from dga.model.scorer import SCORE_UNITS, Scorer
from dga.model.thresholds import rank_at, too_few_for
from dga.model.trees import LEAF_FEATURE, Ensemble

SHIPPED = Path(__file__).parents[1] / "model.dga"
UNKNOWN_FAMILY = "unknown"


class Model:
    """The arrays and manifest of schema.py. Building one checks every index that the kernels will trust.

    Its `scorer` flags nothing and takes no name for established, as thresholds are set on never-seen names.
    """

    def __init__(
        self, arrays: Mapping[str, object], manifest: Manifest, file_format: int = FORMAT_VERSION
    ) -> None:
        self.file_format = file_format  # of the file that it was read from
        self.arrays = checked_arrays(arrays, manifest)
        self.manifest = manifest
        self.families = manifest.families
        self.benign_scores = self.arrays["benign_scores"]
        self.scorer = build_scorer(self.arrays, manifest.features)
        self.scorer.flagging(SCORE_UNITS, self.arrays["established"])  # checks that set
        if len(self.families) != self.scorer.featurizer.synthetic_end + self.scorer.rules.count:
            raise ValueError("its families do not match its profiles")
        if self.arrays["benign_suffixes"].shape[1] != len(self.arrays["suffix_names"].tobytes().split()):
            raise ValueError("its suffix counts do not match their names")
        check_leaves(self.arrays)
        if not len(self.benign_scores) or (self.benign_scores[1:] < self.benign_scores[:-1]).any():
            raise ValueError("its calibration scores are not a sorted list")

    def replace(self, arrays: Mapping[str, object] = {}, **manifest: Any) -> "Model":
        """Return a model in which these arrays, and these fields of the manifest, are replaced."""
        return Model({**self.arrays, **arrays}, msgspec.structs.replace(self.manifest, **manifest))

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
        """Return a warning if the model was calibrated on too few benign names to measure `fpr`."""
        return too_few_for(fpr, len(self.benign_scores))

    def save(self, path: StrPath) -> None:
        # msgspec's own JSON refuses the lone surrogates that stand for undecodable bytes in a file's name.
        manifest = json.dumps(msgspec.to_builtins(self.manifest), sort_keys=True).encode()
        write_arrays({**self.arrays, "manifest": np.frombuffer(manifest, np.uint8)}, path)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        if shipped_model.cache_info().currsize and self is shipped_model():
            return shipped_model, ()
        return Model, (self.arrays, self.manifest)


def build_scorer(arrays: ScoringArrays, features: Sequence[str] = FEATURES) -> Scorer:
    ensemble = Ensemble(arrays, features)
    threshold = arrays["prefilter_threshold"].item()
    return Scorer(Featurizer(arrays), ensemble, arrays["rules"], threshold, arrays["hint_leads"].tolist())


def check_leaves(arrays: TreeArrays) -> None:
    """Raise ValueError unless the prefilter and the forests end on probabilities: others would score 0."""
    bounds = [*arrays["roots"].tolist(), len(arrays["nodes"])]
    if bounds != sorted(set(bounds)):
        raise ValueError("its trees are out of order")
    for first, end, is_boosted in [(0, 1, False), *arrays["members"].tolist()]:
        values, links = arrays["nodes"][bounds[first] : bounds[end]].T
        is_leaf = links & 255 == LEAF_FEATURE
        leaves = values[is_leaf].view(np.float32)
        low, high = (-MAX_MAGNITUDE, MAX_MAGNITUDE) if is_boosted else (0, 1)
        last_child = ((links >> 8) + ~is_leaf).max()
        if last_child >= bounds[end] or leaves.min() < low or leaves.max() > high:
            raise ValueError("its trees lead to leaves that are out of range")


def read_model(path: StrPath) -> Model:
    """Return the model in a file of this or any older format."""
    version, arrays = read_arrays(path)
    try:
        manifest = json.loads(arrays.pop("manifest").tobytes())
        migrate(version, arrays, manifest)
        return Model(arrays, msgspec.convert(manifest, Manifest), version)
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a usable model: {error}") from error


@cache
def shipped_model() -> Model:
    return read_model(SHIPPED)


def model_path(given: StrPath | None = None) -> Path:
    """Return the path given, or else $DGA_MODEL, or else the shipped model's, which "shipped" stands for."""
    path = (os.environ.get("DGA_MODEL") or "shipped") if given is None else given
    return SHIPPED if path == "shipped" else Path(path)


def load_model(model: "StrPath | Model | None" = None) -> Model:
    """Return the model at `model_path(model)`. The shipped one is read only once."""
    if isinstance(model, Model):
        return model
    path = model_path(model)
    if model is None and not path.exists():
        raise ModelError(f"DGA_MODEL names {path}, and there is no such file")
    return shipped_model() if path == SHIPPED else read_model(path)
