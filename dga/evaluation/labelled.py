"""Read the names to evaluate on. Unlike training, this keeps every name that a model may get wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from dga.errors import InputError
from dga.files import StrPath
from dga.fingerprints import fingerprints
from dga.names import NameParser
from dga.texts import Texts
from dga.training.examples import Role
from dga.training.intake import Receipt, Selection, read_sources


@dataclass(frozen=True)
class Labelled:
    """Names as they were given, one for each registrable domain of each family."""

    dga: Texts
    family_numbers: NDArray[np.intp]
    families: list[str]
    benign: Texts
    receipts: list[Receipt]
    dropped: Counter[str]
    disputed: int  # domains on both sides


class Verbatim:
    """Stands in for a parser, so that intake hands over every name unchanged."""

    def split(self, names: Texts) -> tuple[Texts, Texts, NDArray[np.uint8]]:
        return names, names, np.zeros(len(names), np.uint8)


def read_labelled(
    dga_files: Sequence[StrPath], benign_files: Sequence[StrPath], parser: NameParser, selection: Selection
) -> Labelled:
    """A DGA name that cannot be scored stays, as a miss. A benign one goes, as it could never be flagged."""
    sources = [(path, Role.DGA) for path in dga_files] + [(path, Role.BENIGN) for path in benign_files]
    intake = read_sources(sources, cast(NameParser, Verbatim()), selection)
    names, groups = intake.examples.domains, intake.examples.groups
    is_dga = intake.examples.where(intake.groups, Role.DGA)
    domains, _, statuses = parser.split(names)
    keys = np.where(statuses == 0, fingerprints(domains), fingerprints(names))

    usable = is_dga | (statuses == 0)
    _, domain_numbers = np.unique(keys, return_inverse=True)
    identities = domain_numbers * (len(intake.groups) + 1) + np.where(is_dga, groups + 1, 0)
    firsts = np.sort(np.unique(identities, return_index=True)[1])
    firsts = firsts[usable[firsts]]
    dga, benign = firsts[is_dga[firsts]], firsts[~is_dga[firsts]]
    for kind, rows in ("DGA", dga[statuses[dga] == 0]), ("benign", benign):
        if not len(rows):
            raise InputError(
                f"no {kind} names to evaluate on: none is a registrable name, or none is selected"
            )

    present, numbers = np.unique(groups[dga], return_inverse=True)
    dropped = {"repeat": int(usable.sum()) - len(firsts), "benign and not registrable": int((~usable).sum())}
    return Labelled(
        dga=names.take(dga),
        family_numbers=numbers,
        families=[intake.groups[group].name for group in present],
        benign=names.take(benign),
        receipts=intake.receipts,
        dropped=+Counter(dropped),
        disputed=len(np.intersect1d(keys[dga], keys[benign])),
    )
