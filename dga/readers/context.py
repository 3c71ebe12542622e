"""The options and state that the steps of reading one input share."""

from collections.abc import Mapping
from typing import NamedTuple

from dga._util.strings import StringArray
from dga.errors import Argument
from dga.readers.dates import DateParser
from dga.readers.formats import EPOCH_FIELDS
from dga.readers.layout import Layout
from dga.readers.origin import Origin
from dga.readers.skipped import SkipCounts

ANSWER_ATTRIBUTES = {"answers", "addresses", "aaaa"}
# Parsed only for `Reader(details=True)`.
DETAIL_ATTRIBUTES = {"client", "time", "rcode", "answers", "blocked", "port", "peer", "peer_port", "serial"}
DETAIL_ATTRIBUTES |= {"qtype", "possible_qtype", "ttl", "server", "date", "reply_blocked", *ANSWER_ATTRIBUTES}
TIME_ATTRIBUTES = {"time", "date", "epoch"}
# What pairs a query with its reply in a generic log.
PAIRING_ATTRIBUTES = {"client", "port", "peer", "peer_port", "rcode", "answers", "qtype", "possible_qtype"}
PAIRING_ATTRIBUTES |= {"blocked", "reply_blocked", *TIME_ATTRIBUTES}


class ReadContext(NamedTuple):
    """An input's layout, and the options and counters of its `Reader`."""

    layout: Layout
    details: bool
    records: bool
    skipped: SkipCounts
    date_parser: DateParser
    detail_fields: Mapping[str, str]  # attribute -> field, overriding the format's
    origin: Origin | None = None  # for binary inputs and tables

    def needs(self, attribute: str) -> bool:
        """Return whether an attribute must be parsed."""
        # A notice of a block is tied to the reply that follows it by its client.
        is_tied = (
            attribute in ("client", "blocked")
            and self.layout.format.replies == "repeat"
            and any("<blocked>" in pattern for pattern in self.layout.format.patterns)
        )
        is_paired = self.layout.format.replies == "inferred" and attribute in PAIRING_ATTRIBUTES
        return self.details or attribute not in DETAIL_ATTRIBUTES or is_tied or is_paired

    def takes_all_values(self, attribute: str) -> bool:
        """Return whether an attribute takes every value of an array, with line feeds between them."""
        is_generic = self.layout.format.replies == "inferred"
        return attribute in ANSWER_ATTRIBUTES or (attribute == "type" and is_generic)

    def fields(self) -> dict[str, list[str]]:
        """Return the candidate fields of each needed attribute. "name" comes first."""
        fields = {**self.layout.format.fields, **self.detail_fields}
        needed = {attribute: text.split(",") for attribute, text in fields.items() if self.needs(attribute)}
        times = needed.get("time", [])
        if (epochs := list(filter(is_epoch_field, times))) and epochs != times:
            needed["epoch"] = epochs
        return needed

    def find_other_format(self, records: StringArray, first_line: int) -> None:
        """Check records that do not fit the layout for those of another format."""
        if len(records):
            from dga.readers.unread import find_other_format

            find_other_format(records, first_line, self)

    def time_is_epoch(self) -> bool:
        """Return whether all the time's candidates are epoch fields. If only some are, see "epoch"."""
        fields = self.detail_fields.get("time") or self.layout.format.fields.get("time", "")
        return all(map(is_epoch_field, fields.split(",")))


def is_epoch_field(field: str) -> bool:
    """Return whether a field's small numbers are times in 1970, and not a spreadsheet's serial dates."""
    key = field.rpartition(".")[2].lower()
    return "epoch" in key or key in ("ts", *EPOCH_FIELDS.split(","))


def field_argument(attribute: str) -> Argument:
    """Return the argument of `Reader` that says which field holds an attribute."""
    return Argument("field" if attribute == "name" else f"detail_fields[{attribute!r}]")
