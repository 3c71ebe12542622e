"""Say what a hunt could not judge, so that no findings is not taken for a clean network."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dga._util.text import first_few
from dga.errors import Argument, DgaWarning, InputError
from dga.hunt.aggregator import BatchSummary, with_unnamed_client
from dga.hunt.clients import AllowedClients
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


@dataclass
class InputCounts:
    name: str
    has_fields: bool
    known: dict[str, int]  # how many look-ups have each of `DETAILS`
    lookups: int = 0
    invalid: int = 0
    unusable: int = 0
    bare: int = 0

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
    def unnamed(self) -> int:
        """How many look-ups have no client, if others have one."""
        return self.lookups - self.known["client"] if self.known["client"] else 0


class Coverage:
    """Counts what the inputs of one hunt lack, and warns once of each kind."""

    def __init__(self, allowed: AllowedClients) -> None:
        self._allowed = allowed
        self._inputs: list[InputCounts] = []
        self._warned: set[str] = set()

    def track(self, reader: Reader, summaries: Iterable[BatchSummary]) -> Iterator[BatchSummary]:
        """Yield one input's summaries, then check that the right column was read.

        Its look-ups with no client count as one client's only if all of them have none.
        """
        counts = InputCounts(reader.name, False, dict.fromkeys(DETAILS, 0))
        self._inputs.append(counts)
        for summary in summaries:
            if summary.with_client and counts.lacks("client"):  # the earlier rows are stored with no client
                self._allowed.hosts.add("")
            counts.has_fields = bool(reader.format and reader.format.fields)
            counts.add(summary)
            if counts.known["client"]:
                summary = summary._replace(observations=with_unnamed_client(summary.observations))
            yield summary
        # Reading the wrong column gives no findings, which must not look like a clean log.
        if counts.lookups >= MIN_LOOKUPS_TO_CHECK and counts.unusable >= MAX_UNUSABLE_SHARE * counts.lookups:
            self._inputs.pop()
            share = f"{counts.unusable:,} of {counts.lookups:,}"
            problem = f"{reader.name}: {share} look-ups are of addresses or invalid names: check "
            raise InputError(problem, Argument("field"), " and ", Argument("input_format"))

    def warn(self, is_live: bool = False) -> None:
        """Warn of each kind of gap that no earlier call has."""
        so_far = " so far" * is_live
        if not is_live and self._inputs and not any(each.lookups for each in self._inputs):
            self._warn("empty", self._inputs, "no look-ups, so nothing was judged")
        for detail, (noun, effect) in DETAILS.items():
            # The replies to a live stream's first queries may be still to come.
            least = MIN_LOOKUPS_TO_CHECK if is_live and detail == "rcode" else 1
            if inputs := [each for each in self._inputs if each.lacks(detail) and each.lookups >= least]:
                lack = (
                    f"most look-ups have no {noun}"
                    if any(each.known[detail] for each in inputs)
                    else f"no {noun}"
                )
                self._warn(detail, inputs, f"{lack}{so_far}, {effect}", detail)
        if inputs := [each for each in self._inputs if each.unnamed]:
            count = f"{sum(each.unnamed for each in inputs):,} of {sum(each.lookups for each in inputs):,}"
            self._warn(
                "unnamed", inputs, f"look-ups with no client were not judged: {count}{so_far}", "client"
            )
        if inputs := [
            each
            for each in self._inputs
            if each.bare >= max(MIN_LOOKUPS_TO_CHECK, MAX_UNUSABLE_SHARE * each.lookups)
        ]:
            self._warn(
                "bare",
                inputs,
                "nearly all names are single labels, as when a log hides them, and are not judged",
            )
        if inputs := [each for each in self._inputs if each.invalid]:
            count = f"{sum(each.invalid for each in inputs):,}"
            self._warn("invalid", inputs, f"look-ups of invalid names were not judged: {count}{so_far}")

    def _warn(self, kind: str, inputs: list[InputCounts], problem: str, detail: str = "") -> None:
        if kind in self._warned:
            return
        self._warned.add(kind)
        parts = [f"{first_few(each.name for each in inputs)}: {problem}"]
        if detail and any(each.has_fields for each in inputs):
            parts += ". If a field has them, name it with ", Argument(f"detail_fields[{detail!r}]")
        warnings.warn(DgaWarning(*parts), stacklevel=1)
