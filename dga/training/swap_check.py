"""Catch a feed that was given as benign, before a model learns it."""

from contextlib import suppress

from dga.datasets import Role
from dga.detector import Detector
from dga.errors import InputError, ModelError
from dga.training.pipeline import Dataset, gather

SAMPLE_SIZE = 5000


def check_not_swapped(dataset: Dataset) -> None:
    with suppress(ModelError):  # whoever changes the features has no shipped model until they train one
        detector = Detector("shipped")
        dga, benign = (
            detector.score_block(
                gather(dataset.shards, dataset.groups, False, role, size=SAMPLE_SIZE).domains
            )
            for role in (Role.DGA, Role.BENIGN)
        )
        if (flagged := benign.is_dga.sum()) > len(benign) / 2 and dga.is_dga.sum() < len(dga) / 2:
            raise InputError(
                f"{flagged / len(benign):.0%} of the benign names look generated, and most DGA names do not: "
                "are --dga and --benign swapped?"
            )
