"""The look that all plots share. Importing this needs the `plot` extra."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from dga.model.thresholds import MIN_FALSE_POSITIVES
from dga.reports.tables import rate_name
from dga.writers.escapes import one_line

# Told apart by colour-blind readers too.
COLOURS = BLUE, ORANGE, GREEN, PURPLE = "#1f5fa8", "#d9660f", "#1b8a6b", "#8a4fa3"
GREY = "#8793a1"
LONGEST_LABEL = 32
PERCENT = FuncFormatter(lambda share, _: rate_name(round(share, 10)))


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has more fonts than matplotlib
        matplotlib.rcdefaults()  # the user's own settings may send text through TeX
        matplotlib.rcParams.update(
            {
                "text.parse_math": False,
                "svg.fonttype": "none",
                "svg.hashsalt": "dga",
                "font.size": 9.5,
                "figure.constrained_layout.use": True,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.edgecolor": GREY,
                "axes.titlelocation": "left",
                "axes.titleweight": "bold",
                "axes.titlesize": 10,
                "axes.grid": True,
                "axes.axisbelow": True,
                "grid.color": "#e6eaee",
                "legend.frameon": False,
            }
        )
        yield


def label(text: str) -> str:
    """Fit a user's text into a plot. A leading underscore would hide it from a legend."""
    text = one_line(text)
    text = text if len(text) <= LONGEST_LABEL else f"…{text[1 - LONGEST_LABEL :]}"
    return f" {text}" if text.startswith("_") else text


def log_axis(axes: Axes, which: str, formatter: FuncFormatter | None = None) -> None:
    """Make an axis logarithmic, with plain numbers on it, since the default ones are mathtext."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(formatter or FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def draw_rocs(axes: Axes, curves: Mapping[str, Mapping[float, float]], benign_names: int) -> None:
    for (title, curve), colour in zip(curves.items(), COLOURS, strict=False):
        axes.plot(list(curve), list(curve.values()), color=colour, linewidth=2, label=label(title))
    log_axis(axes, "x", PERCENT)
    axes.yaxis.set_major_formatter(PERCENT)
    rates = list(next(iter(curves.values())))
    unmeasured = min(MIN_FALSE_POSITIVES / benign_names, rates[-1])
    axes.axvspan(rates[0], unmeasured, color=GREY, alpha=0.15, linewidth=0, label="too few benign names")
    axes.set(xlim=(rates[0], rates[-1]), xlabel="False-positive rate", ylabel="Detection, mean over families")
    axes.set_ylim(max(axes.get_ylim()[0], -0.01), 1.005)
    axes.legend(loc="lower right")


def rendered(figure: Figure, kind: str) -> bytes:
    """Return an SVG or a PNG that is the same on every run."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=130, metadata={"Date": None, "Creator": None})
    return file.getvalue()
