"""What scoring returns: one result, or columns of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from dga._util.dataframes import strings_to_arrow
from dga._util.strings import StringArray
from dga.domains.parser import REASONS, VERDICTS, NameParser
from dga.errors import require_extra
from dga.model import UNKNOWN_FAMILY
from dga.model.scorer import FIRST_FLAGGED, SCORE_UNITS

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

Verdict = Literal["dga", "benign", "skipped", "invalid"]
Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Result:
    name: str
    """As it was given."""
    domain: str | None
    """The registrable domain, in lower-case punycode. None for a skipped or invalid name."""
    score: float | None
    """From 0 to 1, to six decimals. None for a skipped or invalid name."""
    verdict: Verdict
    family: str | None
    """For a flagged name, the family that fits best, or "unknown"."""
    reason: str | None
    """Why the model was not asked: the name is established, allowed, skipped or invalid."""

    @property
    def is_dga(self) -> bool:
        return self.verdict == "dga"


class Decision(NamedTuple):
    """A verdict with its family or reason. The scorer gives each name an index into a tuple of these."""

    verdict: Verdict
    family: str | None
    reason: str | None

    @property
    def has_score(self) -> bool:
        return self.verdict in ("dga", "benign")


def decisions_for(families: Sequence[str]) -> tuple[Decision, ...]:
    """Return every decision that a model with these families can make, in the order of the decision ids."""
    unflagged = [
        Decision(cast(Verdict, verdict), None, why) for verdict, why in zip(VERDICTS, REASONS, strict=True)
    ]
    return (*unflagged, *(Decision("dga", family, None) for family in [UNKNOWN_FAMILY, *families]))


def result_of(name: str, domain: str | None, millionths: int, decision: Decision) -> Result:
    return Result(name, domain, millionths / SCORE_UNITS if domain else None, *decision)


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Results in columns, in the order of the names. Indexing and iteration give `Result`s."""

    names: StringArray
    millionths: NDArray[np.int32]  # the scores as whole numbers, or -1 for none
    decision_ids: NDArray[np.int16]  # indices into `decisions`
    decisions: tuple[Decision, ...]
    parser: NameParser

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        """NaN for a skipped or invalid name."""
        return np.where(self.millionths < 0, np.nan, self.millionths / SCORE_UNITS)

    @cached_property
    def is_dga(self) -> NDArray[np.bool_]:
        return self.decision_ids >= FIRST_FLAGGED

    @cached_property
    def domain_array(self) -> StringArray:
        """`domains` with no Python object per name. Empty for a skipped or invalid name."""
        return self.parser.split(self.names)[0]

    @cached_property
    def domains(self) -> list[str | None]:
        return [domain or None for domain in self.domain_array]

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return self._column([decision.verdict for decision in self.decisions])

    @cached_property
    def families(self) -> list[str | None]:
        return self._column([decision.family for decision in self.decisions])

    @cached_property
    def reasons(self) -> list[str | None]:
        return self._column([decision.reason for decision in self.decisions])

    def counts(self) -> Counter[str]:
        """Return how many names got each verdict."""
        counts: Counter[str] = Counter()
        for decision, count in zip(self.decisions, np.bincount(self.decision_ids).tolist(), strict=False):
            counts[decision.verdict] += count
        return +counts

    def take(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Results":
        """Return the results that a slice, a mask or an index array picks."""
        return Results(
            self.names.take(rows), self.millionths[rows], self.decision_ids[rows], self.decisions, self.parser
        )

    def to_arrow(self) -> "pyarrow.Table":
        """Return a table with a column for each field of `Result`, and null where that has None."""
        require_extra("parquet", "pyarrow")
        import pyarrow as pa

        unscored = self.millionths < 0
        domains = strings_to_arrow(self.domain_array).take(pa.array(np.arange(len(self)), mask=unscored))
        decisions = {
            field: pa.array(values, pa.large_string()).take(self.decision_ids)
            for field, values in zip(Decision._fields, zip(*self.decisions, strict=True), strict=True)
        }
        scores = pa.array(self.scores, mask=unscored)
        return pa.table(
            {"name": strings_to_arrow(self.names), "domain": domains, "score": scores, **decisions}
        )

    def to_pandas(self) -> "pandas.DataFrame":
        """Return `to_arrow` as a pandas data frame."""
        return self.to_arrow().to_pandas()

    def to_polars(self) -> "polars.DataFrame":
        """Return `to_arrow` as a Polars data frame."""
        import polars

        return polars.DataFrame(self.to_arrow())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        """Export `to_arrow` to any library that takes an Arrow stream."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self.decision_ids)

    @overload
    def __getitem__(self, row: int) -> Result: ...
    @overload
    def __getitem__(self, row: slice) -> "Results": ...
    def __getitem__(self, row: int | slice) -> "Result | Results":
        if isinstance(row, slice):
            return self.take(row)
        decision = self.decisions[self.decision_ids[row]]
        return result_of(self.names[row], self.domain_array[row] or None, int(self.millionths[row]), decision)

    def __iter__(self) -> Iterator[Result]:
        decisions = self._column(list(self.decisions))
        return map(result_of, self.names, self.domains, self.millionths.tolist(), decisions)

    def __repr__(self) -> str:
        return f"<Results: {len(self):,} names, {self.is_dga.sum():,} flagged>"

    def _column(self, values: list[Value]) -> list[Value]:
        return list(map(values.__getitem__, self.decision_ids.tolist()))
