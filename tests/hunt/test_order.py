"""Look-ups with equal times, and the surveys of parts of a log."""

import random
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest
from hunt_logs import CLIENT, ORDINARY, OTHER, RESOLVER, findings, generated, log, rows, visits

from dga.hunt import Hunter, hunt, network, store
from dga.hunt.network import Survey


def test_the_order_of_lookups_in_one_second_does_not_matter():
    lines = rows(generated(20) + ORDINARY[:5], step=0) + rows(generated(20, seed=1), OTHER, step=0)
    expected = findings(lines)
    assert len(expected) == 2
    for seed in range(5):
        assert findings(random.Random(seed).sample(lines, len(lines))) == expected


@pytest.mark.filterwarnings("ignore::dga.errors.DgaWarning")
@pytest.mark.parametrize("time", ["", "2026-01-05T00:00:00Z"])
def test_a_log_with_no_time_of_day_is_judged_in_the_order_of_its_lines(time):
    names = generated(30)
    (finding,) = hunt(
        log([f"{time},{CLIENT},{name},NXDOMAIN\n" for name in names], "time,client,query,rcode\n")
    )
    assert [domain.domain for domain in finding.domains] == names


@pytest.mark.parametrize("seed", range(5))
def test_merged_surveys_equal_the_survey_of_the_whole(monkeypatch, seed):
    monkeypatch.setattr(network, "MAX_SAMPLE_ROWS", 50)
    hunter, draw = Hunter(), random.Random(seed)
    hunter.read(
        log(visits(ORDINARY) + rows(ORDINARY[::2], OTHER) + rows(generated(99), RESOLVER, server="::9"))
    )
    (whole,) = hunter._store.pieces()
    order = draw.sample(range(len(whole)), len(whole))
    cuts = [0, *sorted(draw.choices(range(len(whole)), k=9)), len(whole)]
    parts = (whole.take(np.array(order[start:end], int)) for start, end in pairwise(cuts))

    def contents(survey):
        sample = zip(
            *(survey.sample[column].tolist() for column in ("domain", "answer", "status")), strict=True
        )
        return survey.clients.tolist(), survey.servers.tolist(), sorted(sample)

    assert contents(reduce(Survey.merge, (Survey([part]) for part in parts))) == contents(Survey([whole]))


def test_a_search_reads_the_spill_file_once_for_the_resolvers_and_once_for_the_clients(monkeypatch):
    monkeypatch.setattr(store, "MAX_ROWS", 100)
    hunter, read, partitions = Hunter(), store.SpillFile.read, []
    hunter.read(log(visits(ORDINARY) + rows(ORDINARY, RESOLVER, server="192.0.2.1")))
    monkeypatch.setattr(
        store.SpillFile, "read", lambda file, number: partitions.append(number) or read(file, number)
    )
    assert hunter.findings() == []
    assert partitions.count(0) == 2
