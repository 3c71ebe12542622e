"""The output formats of `dga score`."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from dga._util.strings import StringArray
from dga.results import Decision, Results
from dga.writers.escapes import csv_cell, json_string, visible
from dga.writers.join import escaped, join_rows, score_texts

Joints = tuple[str, ...]

NAME_WIDTH = 48
COLOURS = {"dga": "1;31", "benign": "32", "skipped": "2", "invalid": "33"}


def detail(decision: Decision) -> str:
    return visible(decision.family or decision.reason or "")


def tsv_joints(decision: Decision) -> Joints:
    return "", "\t", f"\t{decision.verdict}\t{detail(decision)}\n"


def csv_joints(decision: Decision) -> Joints:
    return "", ",", ",", f",{decision.verdict},{csv_cell(decision.family or '')},{decision.reason or ''}\n"


def json_joints(decision: Decision) -> Joints:
    before_domain, before_score, rest = json_fields(decision)
    return '{"name":"', f'",{before_domain}', before_score, rest + "\n"


def json_fields(decision: Decision) -> tuple[str, str, str]:
    """Return the end of an object, from its domain on, with gaps for the domain and the score."""
    rest = "".join(f',"{key}":{json_string(value)}' for key, value in decision._asdict().items()) + "}"
    return (
        ('"domain":"', '","score":', rest) if decision.has_score else ('"domain":null', ',"score":null', rest)
    )


class Lines(NamedTuple):
    header: bytes
    joints: Callable[[Decision], Joints]  # around the name, the domain if there is one, and the score
    escape: Callable[[str], str]
    has_domain: bool = True

    def render(self, results: Results) -> bytes:
        names = [results.names, results.domain_array] if self.has_domain else [results.names]
        columns = [*(escaped(texts, self.escape) for texts in names), score_texts(results.millionths)]
        return join_rows(columns, joint_table(self.joints, results.decisions), results.decision_ids)


@cache
def joint_table(joints: Callable[[Decision], Joints], decisions: tuple[Decision, ...]) -> StringArray:
    return StringArray.of(joint for decision in decisions for joint in joints(decision))


class AlignedRows(NamedTuple):
    """Aligned without seeing the rest of the stream: a long name overflows its column."""

    colour: bool
    header: bytes = f"{'NAME':{NAME_WIDTH}}  {'SCORE':8}  VERDICT  FAMILY OR REASON\n".encode()

    def render(self, results: Results) -> bytes:
        from rich.cells import cell_len

        lines = []
        for result in results:
            name = visible(result.name)
            score = "" if result.score is None else f"{result.score:.6f}"
            verdict = f"{result.verdict:7}  {visible(result.family or result.reason or '')}".rstrip()
            if self.colour:
                verdict = f"\x1b[{COLOURS[result.verdict]}m{verdict}\x1b[0m"
            lines.append(f"{name}{' ' * (NAME_WIDTH - cell_len(name))}  {score:8}  {verdict}\n")
        return "".join(lines).encode()


LINES = {
    "tsv": Lines(b"", tsv_joints, visible, has_domain=False),
    "csv": Lines(b"name,domain,score,verdict,family,reason\n", csv_joints, csv_cell),
    "jsonl": Lines(b"", json_joints, lambda name: json_string(name)[1:-1]),
}
