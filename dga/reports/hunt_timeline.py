"""A client's failed and answered look-ups over time, as a small SVG image."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from dga.hunt import Domain, Finding
from dga.hunt.signals.signal import count_of, span_of
from dga.reports.markup import Html, tag
from dga.writers.findings import plain_time

BARS, STEP, BAR_WIDTH = 60, 5, 4
WIDTH, HEIGHT = BARS * STEP, 44
AXIS = 16  # answered names stand on it, and the others hang from it
MIN_BAR = 6
MIN_SCALE = 3  # names in a bar of full height
# An outcome -> its CSS class.
CLASSES = {"unknown": "unknown", "other": "unknown", "nxdomain": "failed", "resolved": "answered"}
FIRST_REAL_YEAR = 1980  # a clock that was never set starts in 1970

Spans = Counter[tuple[int, int]]  # how many names have each first and last bar


def has_unset_clock(time: datetime | None) -> bool:
    return time is not None and time.year < FIRST_REAL_YEAR


def timeline(finding: Finding) -> Html:
    """Return a figure with a bar where names were first or last looked up, and a line between the two."""
    timed = [each for each in finding.domains if each.first_seen]
    # One record from an unset clock would press all the others into one bar.
    timed = [each for each in timed if not has_unset_clock(each.first_seen)] or timed
    firsts = [each.first_seen for each in timed if each.first_seen]
    lasts = [each.last_seen or first for each, first in zip(timed, firsts, strict=True)]
    if timed and (start := min(firsts)) < (end := max(lasts)):
        spans = [
            ((first - start) / (end - start), (last - start) / (end - start))
            for first, last in zip(firsts, lasts, strict=True)
        ]
        left_out = len(finding.domains) - len(timed)
        span = span_of((end - start).total_seconds())
        middle = f"{count_of(left_out, 'name')} not drawn" if left_out else span
        until = f"{end:%H:%M:%S}" if end.date() == start.date() else plain_time(end)
        return figure(timed, spans, [plain_time(start), middle, until])
    places = [number / max(len(finding.domains) - 1, 1) for number in range(len(finding.domains))]
    when = f"All at {plain_time(firsts[0])}" if timed else "No times"
    return figure(finding.domains, [(place, place) for place in places], [f"{when}: in the log's order"])


def figure(domains: Sequence[Domain], spans: Sequence[tuple[float, float]], captions: list[str]) -> Html:
    """Draw the domains, given where each was first and last looked up, from 0 to 1."""
    by_class: defaultdict[str, Spans] = defaultdict(Counter)
    for domain, (first, last) in zip(domains, spans, strict=True):
        by_class[CLASSES[domain.outcome]][round(first * (BARS - 1)), round(last * (BARS - 1))] += 1
    # Unknown outcomes are stacked on the failures: their bars count both, and are drawn first.
    below = by_class["failed"] + by_class["unknown"]
    paths = {
        "unknown": outline(below, below, is_upward=False),
        "failed": outline(by_class["failed"], below, is_upward=False),
        "answered": outline(by_class["answered"], by_class["answered"], is_upward=True),
    }
    styles = [style for style in paths if by_class[style]]
    image = tag(
        "svg",
        tag("path", d=f"M0 {AXIS}h{WIDTH}", class_="axis"),
        *(tag("path", d=paths[style], class_=style) for style in styles),
        viewBox=f"0 0 {WIDTH} {HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label="Names: " + ", ".join(f"{by_class[style].total():,} {style}" for style in styles),
    )
    return tag("figure", image, tag("figcaption", *(tag("span", text) for text in captions)))


def bar_counts(spans: Spans) -> Counter[int]:
    counts: Counter[int] = Counter()
    for bars, count in spans.items():
        counts.update(dict.fromkeys(bars, count))
    return counts


def outline(spans: Spans, whole: Spans, is_upward: bool) -> str:
    """Return an SVG path for some names, on the scale of the `whole` that they are a part of."""
    counts, repeated = bar_counts(spans), {bar for first, last in spans for bar in range(first, last)}
    sign, room = (-1, AXIS - 1) if is_upward else (1, HEIGHT - AXIS - 1)
    tallest, base = max([*bar_counts(whole).values(), MIN_SCALE]), AXIS + sign
    heights = {bar: max(MIN_BAR, math.ceil(room * count / tallest)) for bar, count in counts.items()}
    shapes = [(bar * STEP, BAR_WIDTH, height) for bar, height in sorted(heights.items())]
    for first in sorted(bar for bar in repeated if bar - 1 not in repeated):
        last = next(bar for bar in range(first, BARS) if bar not in repeated)
        shapes.append((first * STEP, (last - first) * STEP, 2))
    return "".join(f"M{x} {base}h{width}v{sign * height}h-{width}z" for x, width, height in shapes)
