"""The library's main interface: `Detector`, and `score` and `segment` with the default one."""

import os
import warnings
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dga import DEFAULT_FPR
from dga._util.dataframes import blocks_of
from dga._util.files import StrPath
from dga._util.hashset import build_hashset, fingerprints
from dga._util.parallel import map_all, usable_threads
from dga._util.strings import StringArray
from dga.allow import WILDCARD, checked_entries
from dga.errors import InputError
from dga.model import Model, load_model
from dga.model.thresholds import check_rate
from dga.results import Result, Results, decisions_for, result_of
from dga.words.segmenter import Word

if TYPE_CHECKING:
    from dga.explain import Explanation


class UnmeasuredRateWarning(UserWarning):
    """The model was calibrated on too few names to promise the false-positive rate asked for."""


class Detector:
    """Scores domain names. One detector can be shared between threads, and pickled for worker pools.

    `model` is a model file, by default the one that DGA_MODEL names or else the shipped one. `fpr` is the
    share of never-seen benign names to flag. `allow` lists names and zones that are always benign, with all
    that lies under them; a public suffix must be written as "*.com". `established=False` scores well-known
    names like any other. `threads` is the most that a large batch uses.
    """

    def __init__(
        self,
        model: StrPath | Model | None = None,
        fpr: float = DEFAULT_FPR,
        allow: Iterable[str] = (),
        *,
        established: bool = True,
        threads: int | None = None,
    ) -> None:
        check_rate(fpr)
        self.model = load_model(model)
        self.fpr = fpr
        if isinstance(allow, os.PathLike) or (isinstance(allow, str) and os.path.isfile(allow)):  # noqa: PTH113
            raise InputError(f"allow takes names, and {allow} is a file: pass its lines")
        self.allow = checked_entries(
            [allow] if isinstance(allow, str) else allow, self.model.scorer.featurizer.parser
        )
        self.established = established
        self.threads = threads
        if caveat := self.model.caveat(fpr):
            warnings.warn(f"the model's threshold is rough: {caveat}", UnmeasuredRateWarning, stacklevel=2)
        self._compile()

    def _compile(self) -> None:
        established = self.model.arrays["established"] if self.established else None
        zones = StringArray.of(entry.removeprefix(WILDCARD) for entry in self.allow)
        allowed = build_hashset(fingerprints(zones)) if self.allow else None
        self._scorer = self.model.scorer.flagging(self.model.threshold(self.fpr), established, allowed)
        self._decisions = decisions_for(self.model.families)

    def score(self, name: str) -> Result:
        """Score one name, URL or e-mail address. A malformed one gets the verdict "invalid"."""
        domain, millionths, decision_id = self._scorer.score(name)
        return result_of(name, domain, millionths, self._decisions[decision_id])

    def score_many(self, names: Iterable[str | None]) -> Results:
        """Score an iterable, or a pandas, Polars or Arrow column, without the GIL. A null is "invalid"."""
        parts = map_all(self.score_block, blocks_of(names), self.threads or usable_threads())
        if len(parts) == 1:
            return parts[0]
        return self._results(
            StringArray.join([part.names for part in parts]),
            np.concatenate([part.millionths for part in parts]),
            np.concatenate([part.decision_ids for part in parts]),
        )

    def score_block(self, names: StringArray) -> Results:
        """Score one of a `Reader`'s batches on the calling thread."""
        return self._results(names, *self._scorer.score_many(names))

    def reason_indices(self, names: StringArray) -> NDArray[np.uint8]:
        """Return each name's index in the parser's REASONS, without scoring any."""
        return self._scorer.reasons(names)

    def segment(self, label: str) -> list[Word]:
        """Split a label into the words with the lowest total entropy."""
        return self._scorer.featurizer.segmenter.segment(label)

    def features(self, names: Iterable[str | None]) -> NDArray[np.float32]:
        """Return a row of `dga.FEATURES` for each name, or of NaN for a skipped or invalid one."""
        threads = self.threads or usable_threads()
        return np.concatenate(map_all(self._scorer.featurizer.features, blocks_of(names), threads))

    def explain(self, name: str) -> "Explanation":
        """Return a name's words, the features that moved its score, and the families that fit it."""
        from dga.explain import explain

        return explain(self.model, self.score(name))

    def _results(
        self, names: StringArray, millionths: NDArray[np.int32], decision_ids: NDArray[np.int16]
    ) -> Results:
        return Results(names, millionths, decision_ids, self._decisions, self._scorer.featurizer.parser)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_scorer", "_decisions")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._compile()


def quiet_detector(model: Model, fpr: float = DEFAULT_FPR, established: bool = True) -> Detector:
    """Return a detector with no `UnmeasuredRateWarning`, for callers that report that in their own way."""
    with warnings.catch_warnings(action="ignore", category=UnmeasuredRateWarning):
        return Detector(model, fpr, established=established)


@cache
def default_detector() -> Detector:
    return Detector()


def score(name: str) -> Result:
    """Score one name with the default model and settings."""
    return default_detector().score(name)


def segment(label: str) -> list[Word]:
    """Split a label into words, with the default model's dictionary."""
    return default_detector().segment(label)
