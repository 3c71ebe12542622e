"""Score, hunt and train on Apache Spark. docs/spark.md is the manual."""

from dga.errors import require_extra

require_extra("spark", "pyspark", "pyarrow", "pandas")

from dga.spark.hunting import hunt
from dga.spark.scoring import score

__all__ = ["hunt", "score"]
