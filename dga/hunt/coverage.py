"""Say what a hunt could not judge, so that no findings is not taken for a clean network."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from dga._util.text import first_few
from dga.errors import Argument, DgaWarning, InputError
from dga.hunt.aggregator import BatchSummary, with_unnamed_client
from dga.hunt.clients import AllowedClients
from dga.hunt.findings import to_datetime
from dga.hunt.observations import NO_TIME
from dga.readers import Reader

MIN_LOOKUPS_TO_CHECK, MAX_UNUSABLE_SHARE = 20, 0.99  # for the check that the right column was read
# Under a half, since some logs count a query and its reply as two look-ups, of which one has a response code.
MIN_KNOWN_SHARE = 0.45
# A detail's key in `Reader.detail_fields` -> its name, and what its lack means for the result.
DETAILS = {
    "client": ("clients", "so all of those look-ups count as one client's"),
    "time": ("times", "so those look-ups are judged in the order of their lines, and not by their pace"),
    "rcode": ("response codes", "so an infection takes more names to show, and live servers are missed"),
}


@dataclass(frozen=True, slots=True)
class InputSummary:
    """What was read of one input."""

    name: str
    format: str | None
    """None if it failed before its format was known."""
    lookups: int
    with_client: int
    """These three count look-ups."""
    with_time: int
    with_rcode: int
    damaged: int
    """Records that could not be parsed."""
    unjudged: int
    """Records that may be look-ups but gave no name."""
    error: str | None
    """Why it was not read to its end, or cannot be used."""


@dataclass(frozen=True, slots=True)
class Summary:
    """What a hunt read, and what it could not judge."""

    inputs: tuple[InputSummary, ...]
    lookups: int
    first_seen: datetime | None
    """Of the look-ups of little-known names, in UTC. None if they have no times."""
    last_seen: datetime | None
    gaps: tuple[str, ...]
    """Each thing that was not judged, or not fully, in plain words."""
    fpr: float
    """The model's false-positive rate for a name judged alone."""

    @property
    def client_share(self) -> float:
        """The share of the inputs' look-ups that have a client."""
        return self._share(sum(each.with_client for each in self.inputs))

    @property
    def time_share(self) -> float:
        return self._share(sum(each.with_time for each in self.inputs))

    @property
    def rcode_share(self) -> float:
        return self._share(sum(each.with_rcode for each in self.inputs))

    def _share(self, count: int) -> float:
        return count / max(sum(each.lookups for each in self.inputs), 1)


@dataclass
class InputCounts:
    name: str
    has_fields: bool = False
    # How many look-ups have each of `DETAILS`.
    known: dict[str, int] = field(default_factory=lambda: dict.fromkeys(DETAILS, 0))
    lookups: int = 0
    invalid: int = 0
    unusable: int = 0
    bare: int = 0
    format: str | None = None
    damaged: int = 0
    unjudged: int = 0
    error: str | None = None
    is_misread: bool = False  # the wrong column was read, so what else it lacks is beside the point

    def copy_from(self, reader: Reader) -> None:
        """Take what the reader knows so far. Keeping the reader itself would keep its source in memory."""
        self.has_fields = bool(reader.format and reader.format.fields)
        self.format = reader.format.name if reader.format else None
        self.damaged, self.unjudged = reader.damaged, reader.unjudged().total()

    def summary(self) -> InputSummary:
        # Replies count towards the response codes, so there may be more of those than look-ups.
        client, time, rcode = (min(self.known[detail], self.lookups) for detail in DETAILS)
        return InputSummary(
            self.name, self.format, self.lookups, client, time, rcode, self.damaged, self.unjudged, self.error
        )

    def add(self, summary: BatchSummary) -> None:
        self.known["client"] += summary.with_client
        self.known["time"] += summary.with_time
        self.known["rcode"] += summary.with_outcome
        self.lookups += summary.lookups
        self.invalid += summary.invalid_lookups
        self.bare += summary.bare_lookups
        self.unusable += summary.unusable_lookups

    def lacks(self, detail: str) -> bool:
        """Return whether no look-up has a client, or whether most have no time or response code."""
        known = self.known[detail]
        return self.lookups > 0 and (
            not known if detail == "client" else known < MIN_KNOWN_SHARE * self.lookups
        )

    @property
    def is_unusable(self) -> bool:
        return self.lookups >= MIN_LOOKUPS_TO_CHECK and self.unusable >= MAX_UNUSABLE_SHARE * self.lookups

    @property
    def unnamed(self) -> int:
        """How many look-ups have no client, if others have one."""
        return self.lookups - self.known["client"] if self.known["client"] else 0


class Gap(NamedTuple):
    """One kind of thing that some inputs did not allow to be judged."""

    kind: str
    inputs: list[InputCounts]
    problem: str
    detail: str = ""  # the one of `DETAILS` that is missing

    def __str__(self) -> str:
        return f"{first_few(each.name for each in self.inputs)}: {self.problem}"


class Coverage:
    """Counts what the inputs of one hunt lack, and warns once of each kind."""

    def __init__(self, allowed: AllowedClients) -> None:
        self._allowed = allowed
        self._inputs: list[InputCounts] = []
        self._warned: set[str] = set()
        self._first_seen, self._last_seen = math.inf, NO_TIME

    def track(self, reader: Reader, summaries: Iterable[BatchSummary]) -> Iterator[BatchSummary]:
        """Yield one input's summaries, then check that the right column was read.

        Its look-ups with no client count as one client's only if all of them have none.
        """
        counts = InputCounts(reader.name)
        self._inputs.append(counts)
        try:
            for summary in summaries:
                # If so, the earlier rows are stored with no client.
                if summary.with_client and counts.lacks("client"):
                    self._allowed.hosts.add("")
                counts.copy_from(reader)
                counts.add(summary)
                self._add_times(summary)
                if counts.known["client"]:
                    summary = summary._replace(observations=with_unnamed_client(summary.observations))
                yield summary
        except (InputError, OSError) as error:
            counts.error = getattr(error, "strerror", None) or str(error).removeprefix(f"{reader.name}: ")
            raise
        finally:
            counts.copy_from(reader)
        # Reading the wrong column gives no findings, which must not look like a clean log.
        if counts.is_unusable:
            counts.is_misread = True
            counts.error = (
                f"{counts.unusable:,} of {counts.lookups:,} look-ups are of addresses or invalid names"
            )
            raise InputError(
                f"{reader.name}: {counts.error}: check ", Argument("field"), " and ", Argument("input_format")
            )

    def warn(self, is_live: bool = False) -> None:
        """Warn of each kind of gap that no earlier call has."""
        for gap in self._gaps(is_live):
            if gap.kind not in self._warned:
                self._warned.add(gap.kind)
                parts = [str(gap)]
                if gap.detail and any(each.has_fields for each in gap.inputs):
                    parts += (
                        ". If a field has them, name it with ",
                        Argument(f"detail_fields[{gap.detail!r}]"),
                    )
                warnings.warn(DgaWarning(*parts), stacklevel=1)

    def summary(self, lookups: int, fpr: float, other_gaps: Iterable[str]) -> Summary:
        """Return what has been read so far. Its gaps include those that the readers report themselves."""
        gaps = [Gap("error", [each], f"failed: {each.error}") for each in self._inputs if each.error]
        gaps += self._gaps(is_live=False)
        if inputs := [each for each in self._inputs if each.damaged]:
            count = sum(each.damaged for each in inputs)
            gaps.append(Gap("damaged", inputs, f"damaged records were left out: {count:,}"))
        if inputs := [each for each in self._inputs if each.unjudged]:
            count = sum(each.unjudged for each in inputs)
            gaps.append(Gap("unjudged", inputs, f"records that may be look-ups were not judged: {count:,}"))
        return Summary(
            inputs=tuple(each.summary() for each in self._inputs),
            lookups=lookups,
            first_seen=to_datetime(min(self._first_seen, self._last_seen)),
            last_seen=to_datetime(self._last_seen),
            gaps=(*map(str, gaps), *other_gaps),
            fpr=fpr,
        )

    def _add_times(self, summary: BatchSummary) -> None:
        times = summary.observations["first_seen"]
        self._first_seen = float(times.min(initial=self._first_seen, where=times != NO_TIME))
        self._last_seen = float(times.max(initial=self._last_seen))

    def _gaps(self, is_live: bool) -> Iterator[Gap]:
        so_far, read = " so far" * is_live, [each for each in self._inputs if not each.is_misread]
        whole = [each for each in read if not each.error]  # an error says enough
        if not is_live and whole and not any(each.lookups for each in read):
            yield Gap("empty", whole, "no look-ups, so nothing was judged")
        if inputs := [each for each in read if each.is_unusable]:  # a stream whose end has not come
            problem = "nearly all look-ups are of addresses or invalid names: check the field and the format"
            yield Gap("unusable", inputs, problem)
        for detail, (noun, effect) in DETAILS.items():
            # The replies to a live stream's first queries may be still to come.
            least = MIN_LOOKUPS_TO_CHECK if is_live and detail == "rcode" else 1
            if inputs := [each for each in read if each.lacks(detail) and each.lookups >= least]:
                lack = (
                    f"most look-ups have no {noun}"
                    if any(each.known[detail] for each in inputs)
                    else f"no {noun}"
                )
                yield Gap(detail, inputs, f"{lack}{so_far}, {effect}", detail)
        if inputs := [each for each in read if each.unnamed]:
            count = f"{sum(each.unnamed for each in inputs):,} of {sum(each.lookups for each in inputs):,}"
            yield Gap(
                "unnamed", inputs, f"look-ups with no client were not judged: {count}{so_far}", "client"
            )
        if inputs := [
            each for each in read if each.bare >= max(MIN_LOOKUPS_TO_CHECK, MAX_UNUSABLE_SHARE * each.lookups)
        ]:
            problem = "nearly all names are single labels, as when a log hides them, and are not judged"
            yield Gap("bare", inputs, problem)
        if inputs := [each for each in read if each.invalid]:
            count = f"{sum(each.invalid for each in inputs):,}"
            yield Gap("invalid", inputs, f"look-ups of invalid names were not judged: {count}{so_far}")
