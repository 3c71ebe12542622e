"""What a search needs of a collection of observations, whether a `Store` holds them or a cluster."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, TypeVar

from dga.hunt.network import Survey
from dga.hunt.observations import Observations
from dga.readers.rows import Mask

Output = TypeVar("Output")
Prepare = Callable[[Observations], Observations]
PrepareFor = Callable[[Iterable[Observations]], Prepare]


class ClientGroups(Protocol):
    """Rows in groups, each with all the rows of its clients."""

    def collect(self, work: Callable[[Observations], Iterable[Output]]) -> list[Output]:
        """Return all that `work` yields for the groups, which come in no order."""


class Partitioned(Protocol):
    """The functions given may run on other machines: keep what they hold and what they return small."""

    def survey(self, conclude: Callable[[Survey], Output]) -> Output:
        """Return what `conclude` makes of the survey of all rows."""

    def by_client(self, prepare_for: PrepareFor) -> ClientGroups:
        """Return the rows as prepared, up to a limit for each client.

        `prepare_for` gets all the rows of some domains, whoever asked, and returns the function that prepares
        those domains' rows. That is given a client's rows for a domain together, maybe more than once.
        """

    def select(self, pick: Callable[[Observations], Mask]) -> ClientGroups:
        """Return the rows that `pick` marks, as they were logged. They must be few enough for memory."""


class LocalGroups(NamedTuple):
    groups: Callable[[], Iterable[Observations]]

    def collect(self, work: Callable[[Observations], Iterable[Output]]) -> list[Output]:
        return [output for group in self.groups() for output in work(group)]
