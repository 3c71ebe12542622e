"""The output formats of `dga score`."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from dga.results import Results, Ruling
from dga.texts import Texts
from dga.writers.escapes import csv_cell, json_string, visible
from dga.writers.join import escaped, join_rows, score_texts

Joints = tuple[str, ...]

NAME_WIDTH = 48
COLOURS = {"dga": "1;31", "benign": "32", "skipped": "2", "invalid": "33"}


def detail(ruling: Ruling) -> str:
    return visible(ruling.family or ruling.reason or "")


def tsv_joints(ruling: Ruling) -> Joints:
    return "", "\t", f"\t{ruling.verdict}\t{detail(ruling)}\n"


def csv_joints(ruling: Ruling) -> Joints:
    return "", ",", ",", f",{ruling.verdict},{csv_cell(ruling.family or '')},{ruling.reason or ''}\n"


def json_joints(ruling: Ruling) -> Joints:
    before_domain, before_score, rest = json_fields(ruling)
    return '{"name":"', f'",{before_domain}', before_score, rest + "\n"


def json_fields(ruling: Ruling) -> tuple[str, str, str]:
    """Return the end of an object, from its domain on, with gaps for the domain and the score."""
    rest = "".join(f',"{key}":{json_string(value)}' for key, value in ruling._asdict().items()) + "}"
    return (
        ('"domain":"', '","score":', rest) if ruling.has_score else ('"domain":null', ',"score":null', rest)
    )


class Lines(NamedTuple):
    header: bytes
    joints: Callable[[Ruling], Joints]  # around the name, the domain if there is one, and the score
    escape: Callable[[str], str]
    has_domain: bool = True

    def render(self, results: Results) -> bytes:
        names = [results.names, results.domain_texts] if self.has_domain else [results.names]
        columns = [*(escaped(texts, self.escape) for texts in names), score_texts(results.millionths)]
        return join_rows(columns, joint_table(self.joints, results.rulings), results.outcomes)


@cache
def joint_table(joints: Callable[[Ruling], Joints], rulings: tuple[Ruling, ...]) -> Texts:
    return Texts.of(joint for ruling in rulings for joint in joints(ruling))


class Table(NamedTuple):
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
