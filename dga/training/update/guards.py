"""Refuse the inputs of an update that are poisoned or mislabelled."""

from collections import Counter
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga.datasets import RawDataset, Role
from dga.errors import Argument, InputError
from dga.model import UNKNOWN_FAMILY, Model
from dga.model.features import FEATURES
from dga.results import Results
from dga.training.config import UpdateConfig


def refusal(*reason: str) -> InputError:
    return InputError("update refused, and no model written: ", *reason)


def check_dga_names(
    raw: RawDataset, outbreaks: Collection[str], established: NDArray[np.uint64], config: UpdateConfig
) -> None:
    """Raise InputError if many of the DGA names, other than the outbreaks', are established sites."""
    is_listed = np.array([each.role is Role.DGA and each.name not in outbreaks for each in raw.groups], bool)
    listed = raw.examples.take(is_listed[raw.examples.groups])
    keys = np.unique(fingerprints(listed.domains))
    if len(keys) and (share := np.isin(keys, established).mean()) > config.guards.max_established_share:
        raise refusal(f"{share:.0%} of the names given as DGA are established sites")


def check_benign_names(
    model: Model, results: Results, config: UpdateConfig, tolerated_share: float = 0
) -> None:
    """Raise InputError if many flagged names fit one known family, or most names clearly fit some family.

    Up to `tolerated_share` of all the names may fit one family.
    """
    flagged, featurizer, guards = results.take(results.is_dga), model.scorer.featurizer, config.guards
    column = dict(zip(FEATURES, featurizer.features(flagged.names).T, strict=True))
    fits, learned = featurizer.profile_fits(flagged.names), model.scorer.rules.family_profiles
    trained = column["family_letters_suffix"], column["family_words_suffix"]
    best = np.column_stack([*trained, fits.letters[:, learned], fits.words[:, learned]]).max(1)
    # The best fits, since the hint withholds a family that has a look-alike.
    families = np.array(model.families)[fits.combined[:, : len(model.families)].argmax(1)]
    margins = (best - column["generic_letters"]) * (families != UNKNOWN_FAMILY)
    certain = (margins > guards.certain_margin).sum()
    is_feed = certain >= max(config.min_names, guards.max_certain_share * len(results))
    is_likely = margins > guards.likely_margin
    for family, count in Counter(families[is_likely].tolist()).most_common(1):
        if is_feed or count >= max(config.min_names, len(flagged) / 4, tolerated_share * len(results)):
            example = flagged.names[int(np.argmax(is_likely & (families == family)))]
            raise refusal(
                f"{count:,} of the names given as benign, such as {example}, look like {family}. "
                "If they are benign all the same, list them for ",
                Argument("allow"),
            )
