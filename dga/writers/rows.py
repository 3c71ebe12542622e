"""The output formats of `dga score`."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from dga._util.strings import StringArray
from dga.results import Decision, Results
from dga.writers.align import align_row
from dga.writers.escapes import csv_cell, json_string, visible
from dga.writers.join import escape_names, format_scores, join_rows

# The text before, between and after a row's name, domain and score. It holds the verdict, family and reason.
Separators = tuple[str, ...]

NAME_WIDTH, SCORE_WIDTH, VERDICT_WIDTH = 48, 8, 7
ANSI_COLOURS = {"dga": "1;31", "benign": "32", "skipped": "2", "invalid": "33"}


def family_or_reason(decision: Decision) -> str:
    return visible(decision.family or decision.reason or "")


def tsv_separators(decision: Decision) -> Separators:
    return "", "\t", f"\t{decision.verdict}\t{family_or_reason(decision)}\n"


def csv_separators(decision: Decision) -> Separators:
    return "", ",", ",", f",{decision.verdict},{csv_cell(decision.family or '')},{decision.reason or ''}\n"


def json_separators(decision: Decision) -> Separators:
    before_domain, before_score, rest = json_fields(decision)
    return '{"name":"', f'",{before_domain}', before_score, rest + "\n"


def json_fields(decision: Decision) -> tuple[str, str, str]:
    """Return a result's JSON before the domain, between it and the score, and from there to the end."""
    rest = "".join(f',"{key}":{json_string(value)}' for key, value in decision._asdict().items()) + "}"
    return (
        ('"domain":"', '","score":', rest) if decision.has_score else ('"domain":null', ',"score":null', rest)
    )


class LineFormat(NamedTuple):
    """A machine-readable format, with one line for each name."""

    header: bytes
    separators: Callable[[Decision], Separators]
    escape: Callable[[str], str]  # for the name and the domain; see `escape_names` for which ones it is given
    has_domain: bool = True

    def render(self, results: Results) -> bytes:
        names = [results.names, results.domain_array] if self.has_domain else [results.names]
        columns = [*(escape_names(texts, self.escape) for texts in names), format_scores(results.millionths)]
        return join_rows(columns, separator_table(self.separators, results.decisions), results.decision_ids)


@cache
def separator_table(
    separators: Callable[[Decision], Separators], decisions: tuple[Decision, ...]
) -> StringArray:
    return StringArray.of(text for decision in decisions for text in separators(decision))


class TableFormat(NamedTuple):
    """A table for a terminal. Its columns have fixed widths, since rows are printed as they arrive."""

    colour: bool

    @property
    def header(self) -> bytes:
        return table_row("NAME", "SCORE", verdict_columns("VERDICT", "FAMILY OR REASON")).encode()

    def render(self, results: Results) -> bytes:
        verdicts = list(map(self._verdict, results.decisions))
        rows = zip(
            results.names, format_scores(results.millionths), results.decision_ids.tolist(), strict=True
        )
        return "".join(table_row(visible(name), score, verdicts[id_]) for name, score, id_ in rows).encode()

    def _verdict(self, decision: Decision) -> str:
        text = verdict_columns(decision.verdict, family_or_reason(decision))
        return f"\x1b[{ANSI_COLOURS[decision.verdict]}m{text}\x1b[0m" if self.colour else text


def table_row(name: str, score: str, verdict: str) -> str:
    return align_row((name, score, verdict), (NAME_WIDTH, SCORE_WIDTH, 0), "<<<") + "\n"


@cache
def verdict_columns(verdict: str, detail: str) -> str:
    """Return the last two columns as one text, since they are coloured together."""
    return align_row((verdict, detail), (VERDICT_WIDTH, 0), "<<")


LINE_FORMATS = {
    "tsv": LineFormat(b"", tsv_separators, visible, has_domain=False),
    "csv": LineFormat(b"name,domain,score,verdict,family,reason\n", csv_separators, csv_cell),
    "jsonl": LineFormat(b"", json_separators, lambda name: json_string(name)[1:-1]),
}
