"""Describe the benign inputs that clear no names, since they are not the user's own lists."""

from typing import NamedTuple

from dga.datasets import RawDataset, Role
from dga.datasets.kinds import OWN_LIST_KINDS
from dga.datasets.logs import display_name
from dga.detector import Detector

MIN_CLIENTS = 2
MAX_NAMES = 20


class Review(NamedTuple):
    """An input that cleared nothing, and the names in it that may be false positives."""

    file: str
    kind: str
    names: int
    flagged: int
    common: list[tuple[str, int]] | None  # flagged names with their numbers of clients; None if it has none


def needs_review(source: RawDataset) -> bool:
    """Return whether a source was given as benign names, but is a log, a top list or the like."""
    return source.inputs[0].role == Role.BENIGN and not source.kinds <= OWN_LIST_KINDS


def review(source: RawDataset, detector: Detector) -> Review:
    """Return a source's counts, and the flagged names in it that resolved and have the most clients."""
    domains = source.examples.distinct().domains
    flagged = domains.take(detector.score_block(domains).is_dga)
    common = None
    if source.lookups:
        counts = zip(flagged, source.lookups.client_counts(flagged), strict=True)
        ranked = sorted(counts, key=lambda each: (-each[1], each[0]))
        common = [(name, clients) for name, clients in ranked[:MAX_NAMES] if clients >= MIN_CLIENTS]
    file, kind = display_name(source.inputs[0].file), min(source.kinds - OWN_LIST_KINDS)
    return Review(file, kind, len(domains), len(flagged), common)
