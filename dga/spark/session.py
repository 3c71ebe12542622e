"""A Spark session for the command line: it logs to a file, and reports a failure in one line."""

import os
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from dga.errors import DgaError

LOOPBACK = "127.0.0.1"
# Enough for the largest stage: four shards' n-gram weights, or the prefilter's sample.
DRIVER_MEMORY = "3g"
CAUSE = re.compile(r"^(?:Caused by: |: |Exception in thread \S+ )?[\w.]*(?:Error|Exception): (.+)", re.M)
PYTHON_CAUSE = re.compile(r"^(?:ModuleNotFound|Memory|OS|Import)Error\b.*", re.M)


class SparkError(DgaError):
    """Spark could not start, or a job failed."""


def has_java() -> bool:
    home = os.environ.get("JAVA_HOME")
    return bool(shutil.which(Path(home, "bin", "java") if home else "java"))


def configuration(master: str) -> SparkConf:
    """Return the settings for a driver that we start. A local one cannot be reached from the network."""
    settings = {"spark.master": master, "spark.driver.memory": DRIVER_MEMORY}
    if master.startswith("local"):
        os.environ["SPARK_LOCAL_IP"] = LOOPBACK
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        settings |= {
            "spark.driver.host": LOOPBACK,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.ui.enabled": "false",
        }
    return SparkConf(loadDefaults=False).setAll(list(settings.items()))


def start_java(master: str, log: Path) -> None:
    """Start the driver's JVM with its output in `log`, unless spark-submit or an earlier session has."""
    if "PYSPARK_GATEWAY_PORT" in os.environ or SparkContext._gateway:
        return
    if not has_java():
        raise SparkError("Spark needs Java 17 or later: install it, and put it on PATH or set JAVA_HOME")
    os.environ.setdefault("PYSPARK_DRIVER_PYTHON", sys.executable)
    with log.open("ab") as output:
        gateway = launch_gateway(configuration(master), {"stdout": output, "stderr": output})  # type: ignore[no-untyped-call]
    SparkContext._ensure_initialized(gateway=gateway)


def cause_of(report: str) -> str:
    """Return the line of a Java or Python stack trace that says what went wrong."""
    if "UnsupportedClassVersionError" in report or "Unrecognized option: --add" in report:
        return "it needs Java 17 or later"
    if found := PYTHON_CAUSE.search(report):
        return f"on an executor, {found[0]}"
    found = CAUSE.search(report)
    return found[1] if found else report.strip().partition("\n")[0]


@contextmanager
def spark_session(master: str) -> Iterator[SparkSession]:
    """Yield a session on `master`. Spark's log is kept only if Spark fails."""
    with tempfile.NamedTemporaryFile(prefix="dga-spark-", suffix=".log", delete=False) as file:
        log = Path(file.name)
    keep_log = False
    try:
        start_java(master, log)
        # PySpark warns of versions of pandas, which training does not use.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            session = SparkSession.builder.master(master).appName("dga").getOrCreate()
        with session:
            yield session
    except (Py4JError, PySparkException) as error:
        logged = log.read_text(errors="replace")
        keep_log = bool(logged)
        cause = cause_of(str(error) if SparkContext._gateway else logged or str(error))
        raise SparkError(f"Spark failed: {cause}" + f" (its log is {log})" * keep_log) from error
    finally:
        if not keep_log:
            log.unlink(missing_ok=True)
