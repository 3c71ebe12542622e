"""Score a data frame's column. Only that column crosses into Python, in Arrow batches."""

import pickle
from collections.abc import Iterable, Iterator
from functools import lru_cache

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql.pandas.functions import arrow_udf
from pyspark.sql.types import DoubleType, StringType, StructField, StructType

from dga import DEFAULT_FPR
from dga._util.files import StrPath
from dga.detector import Detector
from dga.errors import InputError
from dga.model import Model

OUTPUT = StructType(
    [
        StructField("score", DoubleType()),
        StructField("verdict", StringType()),
        StructField("family", StringType()),
    ]
)
TEXT_TYPES = ("string", "varchar", "char", "binary", "void")


def score(
    frame: DataFrame,
    column: str | Column,
    model: StrPath | Model | None = None,
    fpr: float = DEFAULT_FPR,
    allow: Iterable[str] = (),
    *,
    established: bool = True,
    prefix: str = "",
) -> DataFrame:
    """Return `frame` with the columns score, verdict and family added, each after `prefix`.

    The other arguments are those of `dga.Detector`. The driver reads the model and sends it to the workers.
    """
    names = frame[column] if isinstance(column, str) else column
    column_type = frame.select(names).dtypes[0][1]
    if not column_type.startswith(TEXT_TYPES):
        raise InputError(f"expected a column of strings, not of {column_type}")
    existing = {name.lower() for name in frame.columns}
    if clashes := [prefix + name for name in OUTPUT.names if (prefix + name).lower() in existing]:
        raise InputError(f"the data frame already has {', '.join(clashes)}: pass a prefix, such as 'dga_'")
    pickled = pickle.dumps(Detector(model, fpr, allow, established=established, threads=1))

    def score_batches(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        detector = worker_detector(pickled)
        return (score_batch(detector, batch) for batch in batches)

    results = arrow_udf(score_batches, OUTPUT)(names.cast("string"))  # type: ignore[call-overload]
    return frame.withColumns({prefix + name: results[name] for name in OUTPUT.names})


@lru_cache(maxsize=4)
def worker_detector(pickled: bytes) -> Detector:
    """Return the unpickled detector. It is cached, since a worker process runs many tasks."""
    detector: Detector = pickle.loads(pickled)
    return detector


def score_batch(detector: Detector, names: pa.Array) -> pa.StructArray:
    results = detector.score_many(names)
    verdicts, families, _ = zip(*results.decisions, strict=True)
    decision_ids = pa.array(results.decision_ids)
    scores = pa.array(results.scores, mask=results.millionths < 0)
    text_columns = (pa.array(choices, pa.string()).take(decision_ids) for choices in (verdicts, families))
    return pa.StructArray.from_arrays([scores, *text_columns], OUTPUT.names)
