from collections.abc import Callable

from dga.results import Results
from dga.texts import Texts

def join_rows(
    results: Results, joints: Texts, escape: Callable[[str], str], domains: Texts | None = None
) -> bytes: ...
