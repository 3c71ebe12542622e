"""The plots of the HTML evaluation report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from dga._util.strings import StringArray
from dga.evaluation.metrics import Evaluation
from dga.model.features import FEATURES
from dga.model.thresholds import roc
from dga.reports.plots import COLOURS, GREY, PERCENT, PURPLE, draw_rocs, log_axis, plot_text

BENIGN_COLOUR, DGA_COLOUR = GREY, PURPLE
WIDTH = 9.6
PANELS_ACROSS = 4
MAX_BENIGN_DOTS = 6000
MAX_FAMILY_DOTS = 600


def roc_figure(evaluation: Evaluation) -> Figure:
    names, figure = evaluation.names, Figure((WIDTH, 3.8))
    axes = figure.subplots()
    for model, colour in zip(evaluation.models, COLOURS, strict=False):
        rate = max(model.at_own_threshold.false_positive_rate.rate, 1 / len(names.benign))
        axes.plot(
            rate,
            model.at_own_threshold.mean.rate,
            "o",
            color=colour,
            markersize=9,
            markeredgecolor="white",
            zorder=3,
        )
    curves = {
        model.title: roc(model.dga.millionths, names.family_numbers, model.benign.millionths)
        for model in evaluation.models
    }
    draw_rocs(axes, curves, len(names.benign))
    return figure


def scores_figure(evaluation: Evaluation) -> Figure:
    figure = Figure((WIDTH, 3.1))
    panels = figure.subplots(1, len(evaluation.models), sharey=True, squeeze=False)[0]
    for axes, model in zip(panels, evaluation.models, strict=True):
        for title, results, colour in ("benign", model.benign, BENIGN_COLOUR), ("DGA", model.dga, DGA_COLOUR):
            counts, edges = np.histogram(np.nan_to_num(results.scores), 50, (0, 1))
            axes.stairs(counts / len(results), edges, fill=True, color=colour, alpha=0.35, label=title)
            axes.stairs(counts / len(results), edges, color=colour, linewidth=1.2)
        axes.axvline(
            model.at_own_threshold.threshold,
            color="black",
            linestyle="--",
            linewidth=1,
            label="own threshold",
        )
        log_axis(axes, "y", PERCENT)
        axes.set(xlim=(0, 1), xlabel="Score", title=plot_text(model.title) if len(panels) > 1 else "")
    panels[0].set_ylabel("Share of names")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def entropy_figure(evaluation: Evaluation, families: Sequence[str]) -> Figure:
    """Return a scatter plot of metric entropy against length for each family, over the benign names."""
    names, rng = evaluation.names, np.random.default_rng(0)

    def dots(texts: StringArray, limit: int) -> tuple[NDArray[Any], NDArray[Any]]:
        features = evaluation.models[0].detector.features(texts.take(rng.permutation(len(texts))[:limit]))
        jitter = rng.uniform(-0.35, 0.35, len(features))  # lengths are whole numbers
        return features[:, FEATURES.index("length")] + jitter, features[:, FEATURES.index("metric_entropy")]

    columns = min(len(families), PANELS_ACROSS)
    rows = -(-len(families) // columns)
    figure = Figure((WIDTH, 0.4 + 2.6 * rows))
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    benign = dots(names.benign, MAX_BENIGN_DOTS)
    for axes, family in zip(panels, families, strict=False):
        members = dots(names.dga.take(names.family_numbers == names.families.index(family)), MAX_FAMILY_DOTS)
        for (lengths, entropies), colour in (benign, BENIGN_COLOUR), (members, DGA_COLOUR):
            axes.scatter(lengths, entropies, s=7, color=colour, alpha=0.4, linewidths=0, rasterized=True)
        axes.set_title(plot_text(family))
    for axes in panels[len(families) :]:
        axes.set_visible(False)
    # Ordinary words lie orders of magnitude below random letters.
    panels[0].set_yscale("symlog", linthresh=0.01)
    panels[0].yaxis.set_major_formatter("{x:g}")
    panels[0].set_ylim(bottom=-0.001)
    figure.supxlabel("Length of the label", size="medium")
    figure.supylabel("Metric entropy", size="medium")
    return figure
