"""The style and helpers that all plots share. Importing this needs the `plot` extra."""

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

# Colour-blind readers can tell these apart.
COLOURS = BLUE, ORANGE, GREEN, PURPLE = "#1f5fa8", "#d9660f", "#1b8a6b", "#8a4fa3"
GREY = "#8793a1"
COLOUR_NAMES = {BLUE: "blue", ORANGE: "orange", GREEN: "green", PURPLE: "purple", GREY: "grey"}
MAX_TEXT_LENGTH = 32
PERCENT = FuncFormatter(lambda share, _: rate_name(round(share, 10)))


@contextmanager
def plot_style() -> Iterator[None]:
    """Apply the shared matplotlib settings, in place of the user's own."""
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


def plot_text(text: str) -> str:
    """Return a user's text, escaped and shortened for a title or legend."""
    text = one_line(text)
    text = text if len(text) <= MAX_TEXT_LENGTH else f"…{text[1 - MAX_TEXT_LENGTH :]}"
    return f" {text}" if text.startswith("_") else text  # a legend hides an entry with a leading underscore


def log_axis(axes: Axes, which: str, formatter: FuncFormatter | None = None) -> None:
    """Make an axis logarithmic, with plain numbers on it, since the default ones are mathtext."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(formatter or FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def draw_rocs(axes: Axes, curves: Mapping[str, Mapping[float, float]], benign_names: int) -> None:
    """Draw ROC curves, and shade the false-positive rates that the benign names are too few to measure."""
    for (title, curve), colour in zip(curves.items(), COLOURS, strict=False):
        axes.plot(list(curve), list(curve.values()), color=colour, linewidth=2, label=plot_text(title))
    log_axis(axes, "x", PERCENT)
    axes.yaxis.set_major_formatter(PERCENT)
    rates = list(next(iter(curves.values())))
    unmeasured = min(MIN_FALSE_POSITIVES / benign_names, rates[-1])
    axes.axvspan(rates[0], unmeasured, color=GREY, alpha=0.15, linewidth=0, label="too few benign names")
    axes.set(xlim=(rates[0], rates[-1]), xlabel="False-positive rate", ylabel="Detection, mean over families")
    axes.set_ylim(max(axes.get_ylim()[0], -0.01), 1.005)
    axes.legend(loc="lower right")


def figure_bytes(figure: Figure, file_format: str) -> bytes:
    """Return an SVG or a PNG that is the same on every run."""
    file = io.BytesIO()
    figure.savefig(file, format=file_format, dpi=130, metadata={"Date": None, "Creator": None})
    return file.getvalue()
