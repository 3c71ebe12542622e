"""Bring a model of an older format up to the current one, in memory. Its scores stay the same."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dga.model.rules import ANY_FIT
from dga.model.schema import FORMAT_VERSION
from dga.model.thresholds import shape_counts

Arrays = dict[str, NDArray[Any]]
Json = dict[str, Any]


def format_1_to_2(arrays: Arrays, manifest: Json) -> None:
    new_names = {
        "quads": "fourgrams",
        "long_grams": "sixgrams",
        "sized_pairs": "length_bigrams",
        "trained_profiles": "profile_counts",
        "benign_tokens": "benign_token_shares",
        "weights": "combiner_weights",
        "gate_cut": "prefilter_threshold",
        "lessons": "rules",
        "decoys": "spliced_names",
    }
    for old, new in new_names.items():
        arrays[new] = arrays.pop(old)
    # Format 1 marks a leaf with the number of features, and format 2 with 255.
    arrays["nodes"] = arrays["nodes"].copy()
    links = arrays["nodes"][:, 1]
    links |= (links & 255 == len(manifest["features"])) * np.uint32(255)
    arrays["rules"] = np.pad(arrays["rules"], [(0, 0), (0, 1)], constant_values=ANY_FIT)
    arrays["hint_leads"] = np.zeros(2, np.float32)
    arrays["suffix_keys"] = np.zeros(0, np.uint64)  # its suffixes stay hashed
    # Format 1 has a length and a suffix for each calibration name.
    arrays["benign_lengths"] = shape_counts(arrays["benign_lengths"].astype(np.uint8), 64)
    suffixes = len(arrays["suffix_names"].tobytes().split())
    arrays["benign_suffixes"] = shape_counts(arrays["benign_suffixes"].astype(np.uint16), suffixes)
    for record in manifest, *manifest.get("updates", []):
        record["config"] = {}


# Each step changes its arguments from the format that is its key to the next one.
STEPS: dict[int, Callable[[Arrays, Json], None]] = {1: format_1_to_2}


def migrate(version: int, arrays: Arrays, manifest: Json) -> None:
    for step in range(version, FORMAT_VERSION):
        STEPS[step](arrays, manifest)
