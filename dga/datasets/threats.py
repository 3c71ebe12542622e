"""Read general threat feeds, whose names must be neither benign nor established."""

from dataclasses import replace

import numpy as np

from dga._util.files import StrPath
from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.datasets.examples import Role
from dga.datasets.logs import display_name
from dga.datasets.options import LoadOptions
from dga.datasets.reading import RawDataset, read_source
from dga.domains import zones
from dga.domains.parser import NameParser
from dga.errors import InputError


def read_threats(path: StrPath) -> RawDataset:
    """Return a feed's registrable domains, without providers' own zones, which are always established."""
    raw = read_source(path, Role.THREAT, NameParser(zones.suffix_rules()), LoadOptions())
    if not len(raw.examples):
        raise InputError(f"no usable names in the threat feed {display_name(path)}")
    examples = raw.examples.distinct()
    providers = fingerprints(StringArray.of(zones.curated()["provider"]))
    is_provider = np.isin(fingerprints(examples.domains), providers)
    if is_provider.any():
        raw.inputs[0].dropped["provider's zone"] = int(is_provider.sum())
    return replace(raw, examples=examples.take(~is_provider), repeats=0)
