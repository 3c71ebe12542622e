"""Write each input record as it was, with the result for its name added."""

import csv
import re
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from dga._util.strings import StringArray, to_bytes
from dga.errors import Argument, InputError
from dga.readers import Records
from dga.readers.batch import ParquetRows
from dga.results import Decision, Results
from dga.writers.escapes import csv_line, escape_formula
from dga.writers.join import escape_names, format_scores, join_rows
from dga.writers.rows import json_fields

if TYPE_CHECKING:
    from dga.writers.parquet import ParquetEncoder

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


class ScoredRecords(NamedTuple):
    """Records, each with the result for its name. The last decision, None, is for those with no name."""

    records: StringArray
    domains: StringArray
    scores: list[StringArray]  # one column, or the same one twice for Elastic
    decision_ids: NDArray[np.int16]
    decisions: tuple[Decision | None, ...]


class Enricher:
    """Adds results to the records of `Reader(records=True)`, in the input's own format.

    `elastic` adds the two fields that Elastic's DGA rules query. `only_dga` drops unflagged records.
    Pass what `render` returns for each batch to `encode`, in order, and then call `finish`.
    """

    def __init__(self, elastic: bool = False, only_dga: bool = False) -> None:
        self.elastic = elastic
        self.only_dga = only_dga
        self.columns = COLUMNS | ELASTIC_COLUMNS if elastic else COLUMNS
        self.keys = ("dga", "ml_is_dga", *ELASTIC_COLUMNS) if elastic else ("dga",)
        self.layout: tuple[str, str, object] | None = None
        self.parquet: ParquetEncoder | None = None

    def encode(self, records: Records, rendered: bytes | ParquetRows) -> bytes:
        """Return the next bytes of the output."""
        header = self.header(records)
        if isinstance(rendered, bytes):
            return header + rendered
        from dga.writers.parquet import ParquetEncoder

        self.parquet = self.parquet or ParquetEncoder(rendered)
        return self.parquet.add(rendered)

    def finish(self) -> bytes:
        """Return the last bytes of the output."""
        return self.parquet.finish() if self.parquet else b""

    def header(self, records: Records) -> bytes:
        """Return the output's header for the first batch, and nothing for later ones. Call it in order."""
        schema = records.parquet.table.schema if records.parquet else None
        layout, earlier = (records.syntax, records.delimiter, schema or records.header), self.layout
        if earlier not in (None, layout):
            raise InputError(
                Argument("Enricher"), " writes one header, and the inputs' columns differ: enrich each alone"
            )
        if earlier:
            return b""
        for title in schema.names if schema else records.header:
            if title.lower() in self.columns:
                raise clash_error(title)
        self.layout = layout
        if schema or not records.header:
            return b""
        if records.syntax == "table":
            return to_bytes(csv_line([*records.header, *self.columns], records.delimiter) + "\n")
        added = {b"#fields": list(self.columns), b"#types": list(self.columns.values())}
        separator = records.delimiter.encode()
        return b"".join(
            separator.join([line, *map(str.encode, added.get(line.partition(separator)[0], []))]) + b"\n"
            for line in records.preamble
        )

    def render(self, records: Records, results: Results) -> bytes | ParquetRows:
        """Return the records with the results for their names, as lines if text. Any thread may call this."""
        rows = most_suspicious(records, results)
        if records.parquet:
            from dga.writers.parquet import with_results

            return with_results(records.parquet, results, rows, list(self.columns), self.only_dga)
        kept = np.append(results.is_dga, False)[rows] if self.only_dga else slice(None)
        rows = rows[kept]
        scored = ScoredRecords(
            records.texts.take(kept),
            StringArray(results.domain_array.data, np.vstack([results.domain_array.spans, [0, 0]])[rows]),
            [format_scores(np.append(results.millionths, np.int32(-1))[rows])] * (1 + self.elastic),
            np.append(results.decision_ids, np.int16(len(results.decisions)))[rows],
            (*results.decisions, None),
        )
        if records.syntax == "json":
            return self._json(scored)
        if records.syntax == "zeek":
            return self._zeek(scored, records)
        assert records.widths is not None
        return self._table(scored, records.delimiter, records.widths[kept], len(records.header))

    def _json(self, scored: ScoredRecords) -> bytes:
        records = one_line_each(scored.records)
        if may_clash(records.data):
            with_name = records.take(scored.decision_ids < len(scored.decisions) - 1)
            for record in filter(may_clash, map(to_bytes, with_name)):
                self._check_keys(record)
        unclosed = StringArray(records.data, records.spans - [0, 1])  # without the closing brace
        columns = [unclosed, scored.domains, *scored.scores]
        return join_rows(columns, json_record_separators(scored.decisions, self.elastic), scored.decision_ids)

    def _check_keys(self, record: bytes) -> None:
        for key in msgspec.json.decode(record.decode("utf-8", "replace"), type=dict[str, msgspec.Raw]):
            if key in self.keys:
                raise clash_error(key)

    def _zeek(self, scored: ScoredRecords, records: Records) -> bytes:
        declared = (line.partition(records.delimiter.encode()) for line in records.preamble)
        unset = next((value.decode("latin-1") for key, _, value in declared if key == b"#unset_field"), "-")
        separators = row_separators(scored.decisions, self.elastic, records.delimiter, unset)
        no_surplus = scored.records.blank()
        cells = [scored.domains, *scored.scores]
        return join_rows([scored.records, *cells, no_surplus], separators, scored.decision_ids)

    def _table(self, scored: ScoredRecords, delimiter: str, widths: NDArray[np.int64], width: int) -> bytes:
        # The added cells must line up with their titles, so a short row is padded, and surplus cells go last.
        ragged = np.flatnonzero((widths != width) & (width > 0))
        parts = list(
            map(partial(fit_to_width, delimiter, width), scored.records.take(ragged), widths[ragged])
        )
        heads = scored.records.replace(ragged, StringArray.of(head for head, _ in parts))
        tails = scored.records.blank().replace(ragged, StringArray.of(tail for _, tail in parts))
        cells = [escape_names(scored.domains, escape_formula), *scored.scores]
        separators = row_separators(scored.decisions, self.elastic, delimiter, None)
        return join_rows([heads, *cells, tails], separators, scored.decision_ids)


def most_suspicious(records: Records, results: Results) -> NDArray[np.intp]:
    """Return the row in `results` of each record's most suspicious name, or -1 if it has no name."""
    rows = np.full(len(records.texts), -1)
    order = np.arange(len(results))
    if not np.diff(records.record_indices).all():
        order = np.lexsort((results.millionths, results.is_dga, records.record_indices))
        order = order[np.diff(records.record_indices[order], append=-1) != 0]
    rows[records.record_indices[order]] = order
    return rows


def one_line_each(records: StringArray) -> StringArray:
    """Return the JSON records with their line breaks and surrounding whitespace removed."""
    # A JSON string cannot hold a bare line break, so the whitespace after one is only indentation.
    data, (starts, ends) = np.frombuffer(records.data, np.uint8), records.spans.T
    breaks = np.flatnonzero(data == ord("\n"))
    has_break = np.searchsorted(breaks, starts) < np.searchsorted(breaks, ends)
    untidy = np.flatnonzero(has_break | (data[starts] != ord("{")) | (data[ends - 1] != ord("}")))
    return records.replace(
        untidy, StringArray.of(LINE_BREAK.sub("", text.strip()) for text in records.take(untidy))
    )


def fit_to_width(delimiter: str, width: int, row: str, row_width: int) -> tuple[str, str]:
    """Return the row padded or shortened to `width` cells, and the surplus cells."""
    if row_width < width:
        return row + delimiter * (width - row_width), ""
    try:
        parsed = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"a row with more cells than the header cannot be enriched ({error})") from error
    return csv_line(parsed[:width], delimiter), csv_line(["", *parsed[width:]], delimiter)


@cache
def json_record_separators(decisions: tuple[Decision | None, ...], elastic: bool) -> StringArray:
    """Return the separators around a JSON record, its domain, its score and, for Elastic, its score again."""

    def separators(decision: Decision | None) -> list[str]:
        if decision is None:
            return [*[""] * (3 + elastic), "}\n"]
        before_domain, before_score, rest = json_fields(decision)
        around = ["", ',"dga":{' + before_domain, before_score, rest]
        if elastic and decision.has_score:
            prediction = f'"malicious_prediction":{int(decision.verdict == "dga")}'
            return [*around[:-1], f'{rest},"ml_is_dga":{{{prediction},"malicious_probability":', "}}\n"]
        return [*around[:-1], *[""] * elastic, rest + "}\n"]

    return StringArray.of(text for decision in decisions for text in separators(decision))


@cache
def row_separators(
    decisions: tuple[Decision | None, ...], elastic: bool, delimiter: str, unset: str | None
) -> StringArray:
    """Return the separators around a CSV or Zeek row, its domain, its score or scores, and its surplus cells.

    `unset` is what a Zeek log writes for a missing value. It is None for CSV.
    """

    def cell(text: str | None) -> str:
        """Return a delimiter and the escaped text."""
        if unset is None:
            return csv_line(["", escape_formula(text or "")], delimiter)
        return delimiter + re.sub(
            f"[{re.escape(delimiter)}\r\n]", lambda c: f"\\x{ord(c[0]):02x}", text or unset
        )

    def separators(decision: Decision | None) -> list[str]:
        has_score = decision is not None and decision.has_score
        before_value = delimiter if has_score else cell(None)
        decision_cells = "".join(map(cell, decision or [None] * 3))
        if not elastic:
            return ["", before_value, before_value, decision_cells, "\n"]
        prediction = cell(str(int(decision.verdict == "dga")) if decision and has_score else None)
        return ["", before_value, before_value, decision_cells + prediction + before_value, "", "\n"]

    return StringArray.of(text for decision in decisions for text in separators(decision))


def may_clash(json: bytes) -> bool:
    """Return whether the JSON may already hold one of the added keys, without parsing it."""
    return b'dga"' in json or b'"ml_is_dga.' in json


def clash_error(field: str) -> InputError:
    return InputError(
        f"the input already has a field {field!r}, which ",
        Argument("Enricher"),
        " would add: remove or rename it",
    )
