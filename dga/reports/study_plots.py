"""A study's result as one picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dga._util.files import StrPath, atomic_write
from dga.reports.plots import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PERCENT,
    draw_rocs,
    figure_bytes,
    log_axis,
    plot_style,
)
from dga.reports.tables import rate_name
from dga.study import StudyResult
from dga.study.complexity import Complexity, ForestResult
from dga.study.ensemble import Ensembles
from dga.study.features import Features


def features_figure(found: Features) -> Figure:
    figure = Figure((12, 4.2 + 0.21 * len(found.features)))
    heights = [1 + 0.21 * len(found.features), 3.2]
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=heights).ravel()
    rows = found.features[::-1]
    columns = {
        "Shuffled: added loss": [each.loss_added for each in rows],
        "Shuffled: lost detection": [each.detection_lost for each in rows],
        "Mutual information, bits": [each.mutual_information for each in rows],
        "Pearson correlation": [each.pearson for each in rows],
        "Distance correlation": [each.distance_correlation for each in rows],
    }
    panels = top.subplots(1, len(columns), sharey=True)
    colours = [ORANGE if each.is_dead_weight else BLUE for each in rows]
    for axes, (title, values) in zip(panels, columns.items(), strict=True):
        axes.barh([each.name for each in rows], values, color=colours)
        axes.set(title=title, ymargin=0.01)
        axes.grid(axis="y", visible=False)
    for axes in panels[:2]:
        axes.set_xscale("symlog", linthresh=0.01, linscale=0.6)
        axes.xaxis.set_major_formatter(PERCENT)
    top.suptitle("Which features carry signal? Dead weight is orange", weight="bold")

    variance, projection = bottom.subplots(1, 2)
    variance.bar(
        range(1, len(found.components) + 1), [each.variance_share for each in found.components], color=BLUE
    )
    variance.set(title="Variance that each principal component explains", xlabel="Component")
    variance.yaxis.set_major_formatter(PERCENT)
    for side, title, colour in ("benign", "benign", GREY), ("dga", "DGA", BLUE):
        projection.scatter(
            *np.transpose(found.projection[side]), s=7, color=colour, alpha=0.5, linewidths=0, label=title
        )
    projection.set(title="Names on the first two components", xlabel="Component 1", ylabel="Component 2")
    projection.legend(markerscale=2)
    return figure


def draw_fits(axes: Axes, places: list[int], fits: list[ForestResult]) -> None:
    axes.plot(places, [fit.training_error for fit in fits], "o--", color=GREY, label="training")
    axes.plot(places, [fit.validation_error for fit in fits], "o-", color=BLUE, label="validation")
    axes.yaxis.set_major_formatter(PERCENT)
    axes.set_ylim(0, 1.15 * max(0.001, *(max(fit.training_error, fit.validation_error) for fit in fits)))
    axes.legend()


def complexity_figure(found: Complexity, fpr: float) -> Figure:
    figure = Figure((11, 9.6))
    (depth, size), losses, detections = figure.subplots(3, 2)
    draw_fits(depth, list(range(len(found.by_depth))), found.by_depth)
    depth.set_xticks(range(len(found.by_depth)), [str(fit.depth or "any") for fit in found.by_depth])
    depth.set(title="forest, by depth", xlabel="Depth", ylabel=f"DGA names missed at FPR {rate_name(fpr)}")
    draw_fits(size, [fit.names for fit in found.by_size], found.by_size)
    size.set(title="forest, by data size", xlabel="Names learned from")
    log_axis(size, "x")
    size.set_xticks([fit.names for fit in found.by_size])

    for loss, detection, (learner, curve) in zip(losses, detections, found.by_trees.items(), strict=True):
        trees = [stage.trees for stage in curve.stages]
        loss.plot(trees, [stage.training_loss for stage in curve.stages], "--", color=GREY, label="training")
        loss.plot(trees, [stage.validation_loss for stage in curve.stages], color=BLUE, label="validation")
        for (rate, first), colour in zip(curve.stages[0].detection.items(), (GREEN, ORANGE), strict=True):
            title = f"FPR {rate_name(rate)}" + ": too few benign names" * (first is None)
            found_at = np.array([stage.detection[rate] for stage in curve.stages], float)
            detection.plot(trees, found_at, ".-", color=colour, label=title)
        detection.yaxis.set_major_formatter(PERCENT)
        for axes, measure in (loss, "log loss"), (detection, "detection"):
            if curve.zero_error_trees:
                axes.axvline(
                    curve.zero_error_trees, color="black", linestyle=":", label="zero training error"
                )
            log_axis(axes, "x")
            axes.set(title=f"{learner}, {measure}", xlabel="Trees")
            axes.legend()
    for left, right in (depth, size), losses, detections:
        left.set_ylim(min(left.get_ylim() + right.get_ylim()), max(left.get_ylim() + right.get_ylim()))
        right.sharey(left)
    figure.suptitle("Is it under- or overfit?", weight="bold")
    return figure


def ensemble_figure(found: Ensembles, fpr: float, benign_names: int) -> Figure:
    figure = Figure((11, 4.4))
    rocs, errors = figure.subplots(1, 2, width_ratios=[3, 2])
    draw_rocs(rocs, {name: each.roc for name, each in found.learners.items()}, benign_names)
    rocs.set_title("The members and the stack")
    errors.grid(axis="x", visible=False)
    places = np.arange(len(found.pairs))
    for shift, title, colour, values in (
        (-0.2, "misses", BLUE, [pair.miss_correlation for pair in found.pairs]),
        (0.2, "false positives", GREY, [pair.false_positive_correlation for pair in found.pairs]),
    ):
        errors.bar_label(errors.bar(places + shift, values, 0.38, color=colour, label=title), fmt="%.2f")
    errors.set_xticks(places, ["\n".join(pair.members) for pair in found.pairs])
    errors.set_ylim(top=1.15)
    errors.set_title(f"Correlation of their errors at FPR {rate_name(fpr)}")
    errors.legend(ncols=2, loc="upper right")
    figure.suptitle("Does combining help?", weight="bold")
    return figure


def draw(result: StudyResult, path: StrPath) -> None:
    with plot_style(), atomic_write(path) as file:
        match result.details:
            case Features() as found:
                figure = features_figure(found)
            case Complexity() as found:
                figure = complexity_figure(found, result.fpr)
            case Ensembles() as found:
                figure = ensemble_figure(found, result.fpr, result.held_out["benign"])
        file.write(figure_bytes(figure, "png"))
