"""Two real executor processes on loopback, for a module's tests."""

import os

import pytest

from dga.spark import session

MARKS = [
    pytest.mark.skipif(not session.has_java(), reason="Spark needs Java"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]


@pytest.fixture(scope="module", name="spark")
def spark_fixture():
    environment = dict(os.environ)
    with session.spark_session("local-cluster[2,1,1024]") as started:
        yield started
    os.environ.clear()
    os.environ.update(environment)
