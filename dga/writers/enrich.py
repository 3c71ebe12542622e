"""Pass each record through whole, with the verdict on its name added."""

import csv
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from types import SimpleNamespace
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray, to_bytes
from dga.errors import InputError
from dga.readers import Records
from dga.results import Decision, Results
from dga.writers.escapes import inert
from dga.writers.join import escaped, join_rows, score_texts
from dga.writers.rows import json_fields

# Column titles, with their types in a Zeek log.
COLUMNS = {
    "dga_domain": "string",
    "dga_score": "double",
    "dga_verdict": "string",
    "dga_family": "string",
    "dga_reason": "string",
}
ELASTIC_COLUMNS = {"ml_is_dga.malicious_prediction": "count", "ml_is_dga.malicious_probability": "double"}
LINE_BREAK = re.compile(r"[\r\n]\s*", re.ASCII)


class Findings(NamedTuple):
    """Records, each with what was found on its name. The last decision, None, is for those with no name."""

    records: StringArray
    domains: StringArray
    scores: list[StringArray]  # twice for Elastic
    decision_ids: NDArray[np.int16]
    decisions: tuple[Decision | None, ...]


class Enricher:
    """Renders the records of `Reader(records=True)`.

    `elastic` adds the two fields that Elastic's DGA rules query. `only_dga` leaves out every other record.
    """

    def __init__(self, elastic: bool = False, only_dga: bool = False) -> None:
        self.elastic = elastic
        self.only_dga = only_dga
        self.columns = COLUMNS | ELASTIC_COLUMNS if elastic else COLUMNS
        self.keys = ("dga", "ml_is_dga", *ELASTIC_COLUMNS) if elastic else ("dga",)
        self.layout: tuple[str, str, tuple[str, ...]] | None = None

    def header(self, records: Records) -> bytes:
        """Return what goes before these records, which is nothing after the first. Ask in their order."""
        layout, earlier = (records.syntax, records.delimiter, records.header), self.layout
        if earlier not in (None, layout):
            raise InputError("--enrich writes one header, and the inputs' columns differ: enrich each alone")
        self.layout = layout
        if earlier or not records.header:
            return b""
        for title in records.header:
            if title.lower() in self.columns:
                raise clash(title)
        if records.syntax == "table":
            return to_bytes(csv_line([*records.header, *self.columns], records.delimiter) + "\n")
        added = {b"#fields": list(self.columns), b"#types": list(self.columns.values())}
        separator = records.delimiter.encode()
        return b"".join(
            separator.join([line, *map(str.encode, added.get(line.partition(separator)[0], []))]) + b"\n"
            for line in records.preamble
        )

    def render(self, records: Records, results: Results) -> bytes:
        """Return the records as lines, given the results for their names. Any thread may call this."""
        rows = most_suspicious(records, results)
        kept = np.append(results.is_dga, False)[rows] if self.only_dga else slice(None)
        rows = rows[kept]
        findings = Findings(
            records.texts.take(kept),
            StringArray(results.domain_array.data, np.vstack([results.domain_array.spans, [0, 0]])[rows]),
            [score_texts(np.append(results.millionths, np.int32(-1))[rows])] * (1 + self.elastic),
            np.append(results.decision_ids, np.int16(len(results.decisions)))[rows],
            (*results.decisions, None),
        )
        if records.syntax == "json":
            return self._json(findings)
        if records.syntax == "zeek":
            return self._zeek(findings, records)
        assert records.widths is not None
        return self._table(findings, records.delimiter, records.widths[kept], len(records.header))

    def _json(self, findings: Findings) -> bytes:
        records = one_line_each(findings.records)
        if may_clash(records.data):
            named = records.take(findings.decision_ids < len(findings.decisions) - 1)
            for record in filter(may_clash, map(to_bytes, named)):
                self._check_keys(record)
        opened = StringArray(records.data, records.spans - [0, 1])  # less the closing brace
        columns = [opened, findings.domains, *findings.scores]
        return join_rows(columns, record_joints(findings.decisions, self.elastic), findings.decision_ids)

    def _check_keys(self, record: bytes) -> None:
        for key in msgspec.json.decode(record.decode("utf-8", "replace"), type=dict[str, msgspec.Raw]):
            if key in self.keys:
                raise clash(key)

    def _zeek(self, findings: Findings, records: Records) -> bytes:
        declared = (line.partition(records.delimiter.encode()) for line in records.preamble)
        unset = next((value.decode("latin-1") for key, _, value in declared if key == b"#unset_field"), "-")
        joints = cell_joints(findings.decisions, self.elastic, records.delimiter, unset)
        nothing = findings.records.blank()
        cells = [findings.domains, *findings.scores]
        return join_rows([findings.records, *cells, nothing], joints, findings.decision_ids)

    def _table(self, findings: Findings, delimiter: str, widths: NDArray[np.int64], width: int) -> bytes:
        # Our cells belong under their titles, so a short row is padded, and surplus cells go last.
        ragged = np.flatnonzero((widths != width) & (width > 0))
        parts = list(map(partial(fitted, delimiter, width), findings.records.take(ragged), widths[ragged]))
        heads = findings.records.replace(ragged, StringArray.of(head for head, _ in parts))
        tails = findings.records.blank().replace(ragged, StringArray.of(tail for _, tail in parts))
        cells = [escaped(findings.domains, inert), *findings.scores]
        joints = cell_joints(findings.decisions, self.elastic, delimiter, None)
        return join_rows([heads, *cells, tails], joints, findings.decision_ids)


def most_suspicious(records: Records, results: Results) -> NDArray[np.intp]:
    """Return the row of the results that speaks for each record, or -1 if it has no name."""
    rows = np.full(len(records.texts), -1)
    order = np.arange(len(results))
    if not np.diff(records.owners).all():
        order = np.lexsort((results.millionths, results.is_dga, records.owners))
        order = order[np.diff(records.owners[order], append=-1) != 0]
    rows[records.owners[order]] = order
    return rows


def one_line_each(records: StringArray) -> StringArray:
    """A JSON string cannot hold a bare line break, so what follows one is only indentation."""
    data, (starts, ends) = np.frombuffer(records.data, np.uint8), records.spans.T
    breaks = np.flatnonzero(data == ord("\n"))
    has_break = np.searchsorted(breaks, starts) < np.searchsorted(breaks, ends)
    loose = np.flatnonzero(has_break | (data[starts] != ord("{")) | (data[ends - 1] != ord("}")))
    return records.replace(
        loose, StringArray.of(LINE_BREAK.sub("", text.strip()) for text in records.take(loose))
    )


def fitted(delimiter: str, width: int, row: str, cells: int) -> tuple[str, str]:
    """Return the row at the header's width, and its surplus cells."""
    if cells < width:
        return row + delimiter * (width - cells), ""
    try:
        parsed = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"a row with more cells than the header cannot be enriched ({error})") from error
    return csv_line(parsed[:width], delimiter), csv_line(["", *parsed[width:]], delimiter)


@cache
def record_joints(decisions: tuple[Decision | None, ...], elastic: bool) -> StringArray:
    """Return what goes around a record, its domain, its score and, for Elastic, its score again."""

    def joints(decision: Decision | None) -> list[str]:
        if decision is None:
            return [*[""] * (3 + elastic), "}\n"]
        before_domain, before_score, rest = json_fields(decision)
        around = ["", ',"dga":{' + before_domain, before_score, rest]
        if elastic and decision.has_score:
            prediction = f'"malicious_prediction":{int(decision.verdict == "dga")}'
            return [*around[:-1], f'{rest},"ml_is_dga":{{{prediction},"malicious_probability":', "}}\n"]
        return [*around[:-1], *[""] * elastic, rest + "}\n"]

    return StringArray.of(joint for decision in decisions for joint in joints(decision))


@cache
def cell_joints(
    decisions: tuple[Decision | None, ...], elastic: bool, delimiter: str, unset: str | None
) -> StringArray:
    """The same for a row, with its surplus cells last. Zeek has a word for an `unset` cell, and CSV none."""

    def cell(text: str | None) -> str:
        if unset is None:
            return csv_line(["", inert(text or "")], delimiter)
        return delimiter + re.sub(
            f"[{re.escape(delimiter)}\r\n]", lambda c: f"\\x{ord(c[0]):02x}", text or unset
        )

    def joints(decision: Decision | None) -> list[str]:
        has_score = decision is not None and decision.has_score
        slot = delimiter if has_score else cell(None)
        words = "".join(map(cell, decision or [None] * 3))
        if not elastic:
            return ["", slot, slot, words, "\n"]
        prediction = cell(str(int(decision.verdict == "dga")) if decision and has_score else None)
        return ["", slot, slot, words + prediction + slot, "", "\n"]

    return StringArray.of(joint for decision in decisions for joint in joints(decision))


def may_clash(json: bytes) -> bool:
    return b'dga"' in json or b'"ml_is_dga.' in json


def clash(field: str) -> InputError:
    return InputError(
        f"the input already has a field {field!r}, which --enrich would add: remove or rename it"
    )


def csv_line(cells: Sequence[str], delimiter: str) -> str:
    return row_formatter(delimiter)(cells).removesuffix("\r\n")


@cache
def row_formatter(delimiter: str) -> Callable[[Sequence[str]], str]:
    # `writerow` returns whatever the file's `write` does.
    return csv.writer(SimpleNamespace(write=str), delimiter=delimiter).writerow
