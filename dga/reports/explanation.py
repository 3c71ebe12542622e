"""An explanation as text or JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby

from dga.explain import Explanation
from dga.writers.align import align_row
from dga.writers.escapes import decodable, visible

MAX_EFFECTS_SHOWN = 6
MAX_LANGUAGES_SHOWN = 5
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
    for row in word_rows(explanation):
        yield "    " + align_row(row, (len(explanation.label), 9, 0), "<<<")
    for row in effect_rows(explanation):
        yield "  " + align_row(row, (26, 8, 9, 10, 0), "<>>><", gap="")
    if explanation.families:
        likely = ", ".join(f"{each.family} {each.share:.0%}" for each in explanation.families)
        yield f"  Likely families: {visible(likely)}"


def word_rows(explanation: Explanation) -> Iterator[tuple[str, ...]]:
    """Yield a row for each word, and one for each run of characters that are in no word."""
    for is_word, run in groupby(explanation.words, lambda piece: bool(piece.languages)):
        pieces = list(run)
        if is_word:
            for piece in pieces:
                yield piece.text, f"{piece.entropy:.3g}", " ".join(piece.languages[:MAX_LANGUAGES_SHOWN])
        else:
            text, entropy = "".join(piece.text for piece in pieces), sum(piece.entropy for piece in pieces)
            yield text, f"{entropy:.3g}", f"no word: {pieces[0].entropy:.3g} a character"


def effect_rows(explanation: Explanation) -> Iterator[tuple[str, ...]]:
    """Yield a header and a row for each of the largest effects, or nothing if there are none."""
    if shown := explanation.effects[:MAX_EFFECTS_SHOWN]:
        yield "What moved the score", "value", "typical", "log-odds", ""
        largest = max(abs(shown[0].effect), 1)
        for effect in shown:
            bar = ("+" if effect.effect > 0 else "-") * round(BAR_WIDTH * abs(effect.effect) / largest)
            figures = f"{effect.value:.2f}", f"{effect.typical:.2f}", f"{effect.effect:+.2f}"
            yield f"  {effect.feature}", *figures, f"  {bar}"
