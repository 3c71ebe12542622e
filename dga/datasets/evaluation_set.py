"""Read the names to evaluate on. Unlike training, this keeps every name that a model may get wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dga._util.files import StrPath
from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets import InputProvenance, LoadOptions, Role, read_sources
from dga.detector import Detector
from dga.domains.parser import NameParser
from dga.errors import InputError


@dataclass(frozen=True)
class EvaluationSet:
    """Registrable domains, each at most once in a family. An unscorable DGA name is kept as given."""

    dga: StringArray
    family_numbers: NDArray[np.intp]  # for each DGA name, its index in `families`
    families: list[str]
    benign: StringArray
    inputs: list[InputProvenance]
    dropped: Counter[str]
    conflicts: int  # the number of domains listed as both DGA and benign


def read_evaluation_set(
    dga_files: Sequence[StrPath],
    benign_files: Sequence[StrPath],
    parser: NameParser,
    load_options: LoadOptions,
) -> EvaluationSet:
    """Read the DGA and benign names to evaluate on.

    An unscorable DGA name is kept, and counts as a miss. An unscorable benign name is dropped, since it could
    never be a false positive. So are the names of a log's infected clients.
    """
    sources = [(path, Role.DGA) for path in dga_files] + [(path, Role.BENIGN) for path in benign_files]
    load_options = replace(
        load_options, for_evaluation=True, contamination_detector=partial(Detector, "shipped")
    )
    raw = read_sources(sources, parser, load_options)
    is_dga = raw.examples.where(raw.groups, Role.DGA)
    dga = raw.examples.take(is_dga).distinct()
    benign = raw.examples.take(~is_dga)
    benign = replace(benign, groups=np.zeros_like(benign.groups)).distinct()  # across all files
    for kind, names in ("DGA", dga), ("benign", benign):
        if (parser.split(names.domains)[2] != 0).all():
            raise InputError(
                f"no {kind} names to evaluate on: none is a registrable name, or none is selected"
            )

    present, family_numbers = np.unique(dga.groups, return_inverse=True)
    return EvaluationSet(
        dga=dga.domains,
        family_numbers=family_numbers,
        families=[raw.groups[group].name for group in present],
        benign=benign.domains,
        inputs=raw.inputs,
        dropped=+Counter(repeat=raw.repeats + len(raw.examples) - len(dga) - len(benign)),
        conflicts=len(np.intersect1d(fingerprints(dga.domains), fingerprints(benign.domains))),
    )
