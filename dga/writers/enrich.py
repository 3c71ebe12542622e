"""Pass each record through whole, with the verdict on its name added."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from dga.errors import InputError
from dga.readers import Batch, Records
from dga.texts import encoded
from dga.writers.escapes import inert

if TYPE_CHECKING:
    from dga.results import Results

# Column titles, with their types in a Zeek log.
COLUMNS = {
    "dga_domain": "string",
    "dga_score": "double",
    "dga_verdict": "string",
    "dga_family": "string",
    "dga_reason": "string",
}
ELASTIC_COLUMNS = {"ml_is_dga.malicious_prediction": "count", "ml_is_dga.malicious_probability": "double"}
LINE_BREAK = re.compile(rb"[\r\n]\s*")


class Finding(NamedTuple):
    domain: str | None
    score: float | None
    verdict: str
    family: str | None
    reason: str | None


Entry = tuple[int, bytes, Finding | None]  # a record's place in its batch, its text, and what was found


class Enricher:
    """Renders the batches of `Reader(records=True)`. Give it one output's batches in order.

    `elastic` adds the two fields that Elastic's DGA rules query. `only_dga` leaves out every other record.
    """

    def __init__(self, elastic: bool = False, only_dga: bool = False) -> None:
        self.elastic = elastic
        self.only_dga = only_dga
        self.columns = COLUMNS | ELASTIC_COLUMNS if elastic else COLUMNS
        self.keys = ("dga", "ml_is_dga", *ELASTIC_COLUMNS) if elastic else ("dga",)
        self.layout: tuple[str, str, tuple[str, ...]] | None = None

    def render(self, batch: Batch, results: "Results") -> bytes:
        """Return the batch's records as lines. The first batch of a table brings the header."""
        records = batch.records
        if records is None:
            raise InputError("--enrich needs CSV, TSV, Zeek or JSON records")
        layout = (records.syntax, records.delimiter, records.header)
        if self.layout not in (None, layout):
            raise InputError(
                "--enrich writes one header, and the inputs' columns differ: enrich each by itself"
            )
        lines = [] if self.layout else self._header(records)
        self.layout = layout
        entries = self._entries(records, results)
        if records.syntax == "json":
            lines += (self._json(text, finding) for _, text, finding in entries)
        elif records.syntax == "zeek":
            lines += self._zeek(records, entries)
        else:
            lines += self._table(records, entries)
        return b"\n".join([*lines, b""])

    def _entries(self, records: Records, results: "Results") -> Iterator[Entry]:
        # A record with several names takes the finding on the most suspicious.
        order = np.lexsort((np.nan_to_num(results.scores, nan=-1), results.is_dga))
        if self.only_dga:
            order = order[results.is_dga[order]]
        chosen = dict(zip(records.owners[order].tolist(), order.tolist(), strict=True))
        scores = [None if math.isnan(score) else score for score in results.scores.round(6).tolist()]
        columns = (results.domains, scores, results.verdicts, results.families, results.reasons)
        findings = list(map(Finding, *columns))
        for place, (start, end) in enumerate(records.texts.spans.tolist()):
            row = chosen.get(place)
            if row is not None or not self.only_dga:
                yield place, records.texts.data[start:end], None if row is None else findings[row]

    def _header(self, records: Records) -> list[bytes]:
        for title in records.header:
            if title.lower() in self.columns:
                raise clash(title)
        if records.syntax == "table":
            return [csv_line([*records.header, *self.columns], records.delimiter)] if records.header else []
        added = {b"#fields": list(self.columns), b"#types": list(self.columns.values())}
        separator = records.delimiter.encode()
        return [
            separator.join([line, *map(str.encode, added.get(line.partition(separator)[0], []))])
            for line in records.preamble
        ]

    def _cells(self, finding: Finding | None) -> list[str]:
        if finding is None:
            return [""] * len(self.columns)
        score = "" if finding.score is None else f"{finding.score:.6f}"
        cells = [finding.domain or "", score, finding.verdict, finding.family or "", finding.reason or ""]
        if self.elastic:
            cells += [score and str(int(finding.verdict == "dga")), score]
        return cells

    def _table(self, records: Records, entries: Iterator[Entry]) -> Iterator[bytes]:
        assert records.widths is not None
        delimiter, width, widths = records.delimiter, len(records.header), records.widths.tolist()
        for place, text, finding in entries:
            cells = list(map(inert, self._cells(finding)))
            if 0 < width < widths[place]:  # our cells belong under their titles, so the surplus follows them
                row = csv_cells(text, delimiter)
                yield csv_line([*row[:width], *cells, *row[width:]], delimiter)
            else:
                yield text + csv_line([""] * (max(width - widths[place], 0) + 1) + cells, delimiter)

    def _zeek(self, records: Records, entries: Iterator[Entry]) -> Iterator[bytes]:
        separator = records.delimiter
        declared = (line.partition(separator.encode()) for line in records.preamble)
        unset = next((value.decode("latin-1") for key, _, value in declared if key == b"#unset_field"), "-")
        escapes = {ord(char): f"\\x{ord(char):02x}" for char in separator + "\r\n"}
        for _, text, finding in entries:
            cells = [cell.translate(escapes) if cell else unset for cell in self._cells(finding)]
            yield text + encoded(separator + separator.join(cells))

    def _json(self, text: bytes, finding: Finding | None) -> bytes:
        text = text.strip()
        if b"\n" in text:  # a string cannot hold a bare line break, so this is only indentation
            text = LINE_BREAK.sub(b"", text)
        if finding is None:
            return text
        if b'dga"' in text or b'"ml_is_dga.' in text:
            for key in msgspec.json.decode(text.decode("utf-8", "replace"), type=dict[str, msgspec.Raw]):
                if key in self.keys:
                    raise clash(key)
        added: dict[str, object] = {"dga": finding._asdict()}
        if self.elastic and finding.score is not None:
            prediction = int(finding.verdict == "dga")
            added["ml_is_dga"] = {"malicious_prediction": prediction, "malicious_probability": finding.score}
        return b"%s,%s" % (text[:-1], msgspec.json.encode(added)[1:])


def clash(field: str) -> InputError:
    return InputError(
        f"the input already has a field {field!r}, which --enrich would add: remove or rename it"
    )


def csv_line(cells: Sequence[str], delimiter: str) -> bytes:
    return encoded(row_formatter(delimiter)(cells).removesuffix("\r\n"))


@cache
def row_formatter(delimiter: str) -> Callable[[Sequence[str]], str]:
    # `writerow` returns whatever the file's `write` does.
    return csv.writer(SimpleNamespace(write=str), delimiter=delimiter).writerow


def csv_cells(line: bytes, delimiter: str) -> list[str]:
    try:
        text = line.decode("utf-8", "surrogateescape")
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"a row with more cells than the header cannot be enriched ({error})") from error
