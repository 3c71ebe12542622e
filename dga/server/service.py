"""The detector in use, which can be replaced while requests are answered."""

from collections.abc import Sequence
from urllib.parse import unquote_plus

import msgspec

from dga.detector import Detector
from dga.results import Result, Results
from dga.server.metrics import Metrics


class Service:
    """Scores names with the current detector, and counts them. A batch is scored by one detector."""

    def __init__(self, detector: Detector) -> None:
        self.metrics = Metrics()
        self.use(detector)

    def use(self, detector: Detector) -> None:
        """Answer with `detector` from now on. Any thread may call this."""
        self.detector = detector
        self.metrics.describe_detector(detector)

    def score(self, name: str) -> Result:
        result = self.detector.score(name)
        self.metrics.count_names({result.verdict: 1})
        return result

    def answer(self, quoted_name: bytes) -> bytes:
        """Return the result as JSON, for a name as it stands in a query string."""
        return msgspec.json.encode(self.score(unquote_plus(quoted_name.decode("latin-1"))))

    def score_many(self, names: Sequence[str | None]) -> Results:
        results = self.detector.score_many(names)
        self.metrics.count_names(results.counts())
        return results
