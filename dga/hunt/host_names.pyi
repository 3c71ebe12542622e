from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.domains.parser import NameParser

class HostNames(NamedTuple):
    domains: StringArray  # "" for a name that has none
    subdomains: StringArray
    subdomain_keys: NDArray[np.uint64]
    is_local_service: NDArray[np.bool_]
    is_repaired: NDArray[np.bool_]
    valid_tails: StringArray

def split_names(parser: NameParser, names: StringArray) -> HostNames: ...
def split_search_suffixes(names: StringArray) -> tuple[StringArray, StringArray, NDArray[np.bool_]]: ...
