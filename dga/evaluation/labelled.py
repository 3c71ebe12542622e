"""Read the names to evaluate on. Unlike training, this keeps every name that a model may get wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dga.errors import InputError
from dga.files import StrPath
from dga.fingerprints import fingerprints
from dga.intake import Receipt, Role, Selection, read_sources
from dga.names import NameParser
from dga.texts import Texts


@dataclass(frozen=True)
class Labelled:
    """Registrable domains, each once in a family. A DGA name that has none stands as it was given."""

    dga: Texts
    family_numbers: NDArray[np.intp]
    families: list[str]
    benign: Texts
    receipts: list[Receipt]
    dropped: Counter[str]
    disputed: int  # domains on both sides


def read_labelled(
    dga_files: Sequence[StrPath], benign_files: Sequence[StrPath], parser: NameParser, selection: Selection
) -> Labelled:
    """A DGA name that cannot be scored stays, as a miss. A benign one goes, as it could never be flagged."""
    sources = [(path, Role.DGA) for path in dga_files] + [(path, Role.BENIGN) for path in benign_files]
    intake = read_sources(sources, parser, replace(selection, keeps_unscorable=True))
    is_dga = intake.examples.where(intake.groups, Role.DGA)
    dga = intake.examples.take(is_dga).distinct()
    benign = intake.examples.take(~is_dga)
    benign = replace(benign, groups=np.zeros_like(benign.groups)).distinct()  # once, whatever its files
    for kind, names in ("DGA", dga), ("benign", benign):
        if (parser.split(names.domains)[2] != 0).all():
            raise InputError(
                f"no {kind} names to evaluate on: none is a registrable name, or none is selected"
            )

    present, numbers = np.unique(dga.groups, return_inverse=True)
    return Labelled(
        dga=dga.domains,
        family_numbers=numbers,
        families=[intake.groups[group].name for group in present],
        benign=benign.domains,
        receipts=intake.receipts,
        dropped=+Counter(repeat=intake.repeats + len(intake.examples) - len(dga) - len(benign)),
        disputed=len(np.intersect1d(fingerprints(dga.domains), fingerprints(benign.domains))),
    )
