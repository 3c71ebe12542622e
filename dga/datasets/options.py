"""Options for loading DGA and benign inputs, and checks that each input suits its role."""

import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from dga._util.files import StrPath
from dga._util.strings import to_bytes
from dga.datasets.examples import Role
from dga.detector import Detector
from dga.errors import Argument, DgaWarning, InputError
from dga.model import UNKNOWN_FAMILY
from dga.readers import Batch, Reader
from dga.readers.context import ReadContext
from dga.readers.layout import Layout

GENERAL_FEED_KINDS = ("threat feed", "blocklist")  # they hold DGA names among other malicious ones
BENIGN_ARGUMENTS = {"field": Argument("benign_field"), "input_format": Argument("benign_input_format")}


class BenignReader(Reader):
    """A reader whose errors name the `LoadOptions` arguments for benign files, such as `benign_field`.

    With `details`, a generic table's batches also have their records, for `kinds.kind_of`.
    """

    def _context(self, layout: Layout) -> ReadContext:
        return super()._context(layout)._replace(records=self.details and layout.format.kind == "table")

    def __iter__(self) -> Iterator[Batch]:
        try:
            yield from super().__iter__()
        except InputError as error:
            parts = (
                BENIGN_ARGUMENTS.get(part, part) if isinstance(part, Argument) else part
                for part in error.args
            )
            raise InputError(*parts) from error


@dataclass(frozen=True)
class LoadOptions:
    """How to read the inputs, and which families of the DGA feeds to select."""

    family: str | None = None  # for rows that have no family
    only_family: tuple[str, ...] = ()
    exclude_family: tuple[str, ...] = ()
    all_dga: bool = False  # accept a general feed, log or top list as DGA names
    input_format: str | None = None
    field: str | None = None
    benign_input_format: str | None = None
    benign_field: str | None = None
    # Makes the detector that finds the infected clients of benign logs. With None, a log is read as a list.
    contamination_detector: Callable[[], Detector] | None = None
    # Keep the DGA names that have no registrable domain, and all but the infected clients' names in a log.
    for_evaluation: bool = False

    def reader(self, file: StrPath, role: Role) -> Reader:
        if role is Role.DGA:
            return Reader(str(file), self.input_format, self.field)
        if role in (Role.ESTABLISHED, Role.THREAT):
            return Reader(str(file))
        return BenignReader(
            str(file), self.benign_input_format, self.benign_field, bool(self.contamination_detector)
        )

    def check_kind(self, reader: Reader, role: Role, has_families: bool) -> None:
        """Raise InputError if the input does not suit its role."""
        kind = reader.format.kind if reader.format else ""
        if role is not Role.DGA:
            if role is not Role.THREAT and kind in ("dga feed", "threat feed"):
                raise InputError(f"{reader.name} is a {kind}, and cannot serve as {role} names")
        elif not self.all_dga and (
            kind in ("log", "top list", "list of scores")
            or (kind in GENERAL_FEED_KINDS and not (self.only_family and has_families))
        ):
            raise InputError(
                f"{reader.name} is a {kind}, and most names in those are not generated: pick families with ",
                Argument("only_family"),
                ", or pass ",
                Argument("all_dga"),
                " if every name in it is",
            )

    def family_of(self, given: str) -> str:
        """Return a row's normalised family, or the default one if `given` is empty."""
        return normalise_family(given) or normalise_family(self.family or UNKNOWN_FAMILY)

    def is_selected(self, family: str) -> bool:
        return (
            not self.only_family or family in map(normalise_family, self.only_family)
        ) and family not in map(normalise_family, self.exclude_family)

    def check_families(self, available: Collection[str]) -> None:
        """Warn of each family in the options that no feed has. Raise if that leaves none selected.

        It is not always an error, because a feed's families change from day to day.
        """
        for family in sorted({*map(normalise_family, self.only_family + self.exclude_family)} - {*available}):
            hint = "".join(f": did you mean {match}?" for match in get_close_matches(family, available, n=1))
            message = f"no feed has a family called {family!r}{hint}"
            if self.only_family and not any(map(self.is_selected, available)):
                raise InputError(f"no DGA names are selected, as {message}")
            warnings.warn(DgaWarning(message), stacklevel=1)


def normalise_family(family: str) -> str:
    """Return a family's name stripped, in lower case, and with invalid UTF-8 escaped."""
    return to_bytes(family.strip().lower()).decode(errors="backslashreplace")
