"""The model: arrays and a manifest in one data-only file. docs/model-file.md describes it."""

import json
import os
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash
from numpy.typing import NDArray

from dga.errors import ModelError
from dga.features import FEATURES
from dga.files import StrPath, atomic_write
from dga.fingerprints import build_table
from dga.scorer import SCORE_UNITS, Scorer

Arrays = Mapping[str, NDArray[Any]]

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("model.dga")
UNKNOWN_FAMILY = "unknown"
# A rate is measured when at least this many held-out benign names lie above its threshold.
LEAST_FALSE_POSITIVES = 10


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
            if arrays[name].shape != (size,) or not np.isfinite(arrays[name]).all():
                raise ValueError(f"its {name} do not fit")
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
        """A scorer that takes no name for established, as thresholds are set on never-seen names."""
        return Scorer(self.arrays, SCORE_UNITS, build_table([]))

    def threshold(self, fpr: float) -> int:
        """Return the score, in millionths, that at most the share `fpr` of held-out benign names exceed."""
        return int(self.benign_scores[-1 - int(len(self.benign_scores) * fpr)])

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
        tensors = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        tensors["dga_format"] = np.array([FORMAT_VERSION], np.int32)
        tensors["manifest"] = np.frombuffer(json.dumps(self.manifest, sort_keys=True).encode(), np.uint8)
        tensors["checksum"] = np.frombuffer(checksum(tensors), np.uint8)
        with atomic_write(path) as file:
            file.write(safetensors.numpy.save(tensors))

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        if shipped_model.cache_info().currsize and self is shipped_model():
            return shipped_model, ()
        return Model, (dict(self.arrays), dict(self.manifest))


def too_few_for(fpr: float, benign_names: int) -> str | None:
    needed = round(LEAST_FALSE_POSITIVES / fpr)
    if benign_names >= needed:
        return None
    return (
        f"{benign_names:,} held-out benign names are too few to measure a false-positive rate of {fpr:g}: "
        f"that takes {needed:,}"
    )


def checksum(tensors: Arrays) -> bytes:
    digest = xxhash.xxh3_128()
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.data)
    return digest.digest()


def read_model(path: StrPath) -> Model:
    with Path(path).open("rb"):  # for the system's own words on a file that is missing or unreadable
        pass
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
            version = file.get_tensor("dga_format").item()
            tensors = {name: file.get_tensor(name) for name in names} if version == FORMAT_VERSION else {}
    except (safetensors.SafetensorError, AttributeError, OSError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a dga model, or is cut short ({error})") from error
    if version != FORMAT_VERSION:
        raise ModelError(
            f"{path} has model format {version}, and this dga reads format {FORMAT_VERSION}: upgrade dga"
        )
    if tensors.pop("checksum", np.empty(0)).tobytes() != checksum(tensors):
        raise ModelError(f"{path} is damaged: its checksum does not match")
    del tensors["dga_format"]
    for array in tensors.values():
        array.flags.writeable = False
    try:
        return Model(tensors, json.loads(tensors.pop("manifest").tobytes()))
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a usable model: {error}") from error


@cache
def shipped_model() -> Model:
    return read_model(SHIPPED)


def load_model(model: "StrPath | Model | None" = None) -> Model:
    """Return the model at a path. By default that is the one that DGA_MODEL names, or else the shipped one."""
    if isinstance(model, Model):
        return model
    path = (os.environ.get("DGA_MODEL") or None) if model is None else model
    return shipped_model() if path is None else read_model(path)
