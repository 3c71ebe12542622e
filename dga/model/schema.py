"""What a model holds: typed arrays, and a manifest. docs/model-file.md describes the file around them.

A change to either needs a new `FORMAT_VERSION`, and a step in migrations.py.
"""

from collections.abc import Mapping
from typing import Annotated, Any, TypedDict, cast, get_type_hints

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

FORMAT_VERSION = 2
MAX_MAGNITUDE = 1e12  # of any float, so that no product of two overflows

# An array's annotation gives its dtype, and then its dimensions. Dimensions with the same name must be equal.
Float32 = Annotated[NDArray[np.float32], np.float32]
Float64 = Annotated[NDArray[np.float64], np.float64]
Int8 = Annotated[NDArray[np.int8], np.int8]
Int32 = Annotated[NDArray[np.int32], np.int32]
UInt8 = Annotated[NDArray[np.uint8], np.uint8]
UInt16 = Annotated[NDArray[np.uint16], np.uint16]
UInt32 = Annotated[NDArray[np.uint32], np.uint32]
UInt64 = Annotated[NDArray[np.uint64], np.uint64]
ANY = None


class LexiconArrays(TypedDict):
    """What parses and segments a name. None of it is learned from examples."""

    suffix_rules: Annotated[UInt64, ANY]  # a hash set of the Public Suffix List's rules
    trie: Annotated[UInt32, ANY]  # the dictionary, as a double-array trie
    word_entropies: Annotated[Float64, ANY]  # of a word of each length


class TokenArrays(LexiconArrays):
    """What turns a name into profile tokens."""

    suffix_keys: Annotated[UInt64, ANY]  # the fingerprint of each suffix row's suffix; see `SuffixIndex`


class FeatureArrays(TokenArrays):
    """The learned tables that features are read from. 8-bit values are in sixteenths of a nat."""

    fourgrams: Annotated[Int8, ANY, 2]  # benign log-probability against uniform, and a logistic weight
    sixgrams: Annotated[Int8, ANY]  # logistic weights, by hash
    length_bigrams: Annotated[Int8, ANY]  # logistic weights, by bigram and label length
    suffixes: Annotated[Float32, ANY, 2]  # log-odds of DGA, and log-share of benign names
    word_rows: Annotated[UInt16, ANY]  # each word token's row among the profiles' word rows; 0 for a rare one
    profiles: Annotated[UInt8, "tokens", ANY]  # a column of log-likelihood ratios for each family, plus 128
    profile_counts: Annotated[Int32, 2]  # of known families, and of those and the synthetic ones together
    benign_token_shares: Annotated[Float32, "tokens"]  # what an update compares a new family's tokens with


class TreeArrays(TypedDict):
    """The prefilter tree, and then the trees of each member of the ensemble."""

    nodes: Annotated[UInt32, ANY, 2]  # the struct `Node` of trees.pxd
    roots: Annotated[UInt32, ANY]  # each tree's first node
    members: Annotated[Int32, ANY, 3]  # first tree, end tree, and whether they are boosted
    combiner_weights: Annotated[Float32, ANY]  # for each member, for each feature, and a bias


class ScoringArrays(FeatureArrays, TreeArrays):
    """All that a score and a family hint depend on."""

    prefilter_threshold: Annotated[Float32, 1]  # a name that the prefilter puts below this skips the ensemble
    # The struct `Rule` of rules.pxd, for each profile that an update added.
    rules: Annotated[Float32, ANY, ANY]
    # The nats by which a family must fit better than any other, and than any synthetic kind, to be named.
    hint_leads: Annotated[Float32, 2]


class CalibrationArrays(TypedDict):
    """What is kept of the held-out benign names. training/calibration.py makes sure that none shows in it."""

    benign_scores: Annotated[Int32, ANY]  # sorted, in millionths. A threshold is a quantile of these
    # Counts among all the names, and among the tenth that score highest:
    benign_lengths: Annotated[Int32, 2, 64]  # by label length
    benign_suffixes: Annotated[Int32, 2, ANY]  # by suffix, in the order of `suffix_names`
    suffix_names: Annotated[UInt8, ANY]  # text, separated by spaces


class ModelArrays(ScoringArrays, CalibrationArrays):
    established: Annotated[UInt64, ANY]  # a hash set of the registrable domains that are always benign
    spliced_names: Annotated[
        UInt8, ANY
    ]  # surrogate negatives as text packed with zlib, if the data was public
    family_scores: Annotated[Int32, ANY]  # quantiles of the held-out DGA names' scores
    typical_features: Annotated[Float32, "features"]  # the benign median, which explanations start from


class InputProvenance(Struct):
    """Which file an input was, and how many of its names were read and left out."""

    file: str
    role: str
    sha256: str | None
    format: str = ""
    names: int = 0
    dropped: dict[str, int] = {}  # by cause


class Detection(Struct, frozen=True):
    """Mean detection over families at one false-positive rate."""

    fpr: float
    training: float
    validation: float


class Trial(Struct, frozen=True):
    """One of the tree settings that tuning tried."""

    detection: float
    settings: dict[str, int | float]


class Tuning(Struct, frozen=True):
    fpr: Annotated[float, Meta(ge=1e-9)]  # at which the trials were ranked
    merged: int  # how many of the best are in the model
    benign_names: int
    shares_calibration: bool  # the same benign names ranked the trials and set the thresholds
    ranking: list[Trial]


class Change(Struct, frozen=True):
    """The share of some names that is flagged at the default rate, before and after an update."""

    subject: str
    names: int | None
    before: float
    after: float
    note: str = ""
    is_refused: bool = False  # the update could not learn this family


class Update(Struct, frozen=True):
    summary: str
    inputs: list[InputProvenance]
    dropped: dict[str, int]
    changes: list[Change]
    config: dict[str, Any]  # the `UpdateConfig`; empty if the format had none


class Manifest(Struct, frozen=True, omit_defaults=True):
    """The names that the arrays refer to by number, and the record of how the model was made."""

    features: list[str]
    families: list[str]  # one for each profile
    made_by: str
    settings: dict[str, str | int | float]  # the learner, the seed, and what tuning chose
    config: dict[str, Any]  # the `TrainingConfig`; empty if the format had none
    inputs: list[InputProvenance]
    dropped: dict[str, int]  # names left out of the inputs taken together, by cause
    names: dict[str, int]  # learned from or held out, by role
    shards: int
    detection: list[Detection]
    diagnosis: str
    advice: str
    tuning: Tuning | None = None
    updates: list[Update] = []
    added_false_positives: float = 0  # by learned rules, as an estimated fraction of the target rate


def checked_arrays(arrays: Mapping[str, object], manifest: Manifest) -> ModelArrays:
    """Return the arrays, now read-only. Raise ValueError if one is missing or breaks the schema."""
    sizes = {"features": len(manifest.features)}
    for name, annotation in get_type_hints(ModelArrays, include_extras=True).items():
        dtype, *dimensions = annotation.__metadata__
        array = arrays.get(name)
        if not isinstance(array, np.ndarray) or (array.dtype, array.ndim) != (dtype, len(dimensions)):
            raise ValueError(f"it has no {len(dimensions)}-dimensional {dtype.__name__} array {name!r}")
        for dimension, size in zip(dimensions, array.shape, strict=True):
            expected = sizes.setdefault(dimension, size) if isinstance(dimension, str) else dimension
            if expected not in (ANY, size):
                raise ValueError(f"its array {name!r} has the wrong shape")
        if array.dtype.kind == "f" and not (abs(array) < MAX_MAGNITUDE).all():
            raise ValueError(f"its array {name!r} is out of range")
        array.flags.writeable = False  # the kernels trust the indices that they have checked
    return cast(ModelArrays, arrays)
