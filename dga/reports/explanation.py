"""An explanation as text or JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby

from dga.explain import Explanation
from dga.writers.escapes import decodable, visible

EFFECTS_SHOWN = 6
LANGUAGES_SHOWN = 5
BAR_WIDTH = 20


def as_json(explanation: Explanation) -> str:
    document = asdict(explanation)
    return json.dumps(document.pop("result") | document | {"name": decodable(explanation.result.name)})


def as_text(explanation: Explanation) -> str:
    return "\n".join(lines(explanation))


def lines(explanation: Explanation) -> Iterator[str]:
    result = explanation.result
    detail = result.family or result.reason
    score = "" if result.score is None else f", score {result.score:.6f}"
    yield visible(f"{result.name}: {result.verdict}{f' ({detail})' if detail else ''}{score}")
    if explanation.label is None:
        return
    yield f"  Label {explanation.label}, under {explanation.suffix}"
    yield f"  Word entropy {explanation.word_entropy:.4g}, metric entropy {explanation.metric_entropy:.4g}"
    width = len(explanation.label) + 2
    for matched, run in groupby(explanation.words, lambda piece: bool(piece.languages)):
        pieces = list(run)
        if matched:
            for piece in pieces:
                languages = " ".join(piece.languages[:LANGUAGES_SHOWN])
                yield f"    {piece.text:{width}}{piece.entropy:<11.3g}{languages}"
        else:
            text, entropy = "".join(piece.text for piece in pieces), sum(piece.entropy for piece in pieces)
            yield f"    {text:{width}}{entropy:<11.3g}no word: {pieces[0].entropy:.3g} a character"
    if shown := explanation.effects[:EFFECTS_SHOWN]:
        yield f"  {'What moved the score':26}{'value':>8}{'typical':>9}{'log-odds':>10}"
        largest = max(abs(shown[0].effect), 1)
        for effect in shown:
            bar = ("+" if effect.effect > 0 else "-") * round(BAR_WIDTH * abs(effect.effect) / largest)
            figures = f"{effect.value:8.2f}{effect.typical:9.2f}{effect.effect:+10.2f}"
            yield f"    {effect.feature:24}{figures}  {bar}".rstrip()
    if explanation.families:
        likely = ", ".join(f"{each.family} {each.share:.0%}" for each in explanation.families)
        yield f"  Likely families: {visible(likely)}"
