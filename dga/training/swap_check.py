"""Refuse to train when the DGA and the benign inputs are swapped."""

from dga.datasets import Role
from dga.detector import Detector
from dga.errors import Argument, InputError
from dga.training.pipeline import Dataset, gather

SAMPLE_SIZE = 5000


def check_not_swapped(dataset: Dataset) -> None:
    """Raise InputError if the shipped model flags most benign names, and few DGA ones."""
    detector = Detector("shipped")
    dga, benign = (
        detector.score_block(gather(dataset.shards, dataset.groups, [role], SAMPLE_SIZE).domains)
        for role in (Role.DGA, Role.BENIGN)
    )
    if (flagged := benign.is_dga.sum()) > len(benign) / 2 and dga.is_dga.sum() < len(dga) / 2:
        raise InputError(
            f"{flagged / len(benign):.0%} of the benign names look generated, and most DGA names do not: ",
            *("are ", Argument("dga_files"), " and ", Argument("benign_files"), " swapped?"),
        )
