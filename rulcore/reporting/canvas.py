"""Figures that share one look and touch none of pyplot's state, and their files."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing

INK, GREY, GRID = "#1f2933", "#7b8794", "#e4e7eb"
BLUE, ORANGE, GREEN, PURPLE, RED = "#1f6fb2", "#e08214", "#2a9d6f", "#8659b5", "#c8372d"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, RED, "#17a2b8")
TEXT_SIZE = 9
DPI = 150
LARGEST_DRAWN = 1e300
LEGEND_STYLE: dict[str, Any] = {
    "fontsize": TEXT_SIZE - 1,
    "labelcolor": INK,
    "frameon": False,
    "borderaxespad": 0.2,
    "borderpad": 0.1,
    "handlelength": 1.4,
    "handletextpad": 0.5,
    "columnspacing": 1.2,
}
SUFFIXES = (".png", ".svg", ".pdf")
GivenAxes = Axes | Sequence[Axes] | np.ndarray


class OwnFigure(Figure):
    """A figure that pyplot does not know of, so it needs no display and no closing. It shows itself in a notebook."""

    has_legends = True
    """Not where `svg_of` sets them."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return render(self), {"width": round(100 * self.get_figwidth())}


def plain(text: str) -> str:
    """A user's text, which matplotlib would otherwise read as a formula, or leave out of a legend."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def drawable(values: np.ndarray) -> np.ndarray:
    """Values within the range in which matplotlib can work out margins and ticks without overflow."""
    return np.clip(values, -LARGEST_DRAWN, LARGEST_DRAWN)


def new_figure(
    width: float, height: float, rows: int = 1, columns: int = 1, **grid: Any
) -> tuple[OwnFigure, list[Axes]]:
    """A figure of that size in inches, with its axes row by row."""
    figure = OwnFigure((width, height), dpi=DPI, layout="constrained", facecolor="white")
    panels = list(figure.subplots(rows, columns, squeeze=False, **grid).flat)
    for axes in panels:
        axes.set_facecolor("white")
        for label in (axes.xaxis.label, axes.yaxis.label):
            label.set(fontsize=TEXT_SIZE, color=INK)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(which="both", labelsize=TEXT_SIZE - 1, color=GREY, labelcolor=INK, length=3)
        plain_ticks(axes)
        axes.grid(axis="y", color=GRID, linewidth=0.7)
        axes.set_axisbelow(True)
        axes.margins(x=0.01)
    return figure, panels


def plain_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(9, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:z.6g}")
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter("{x:z.9g}")  # A common factor would be written where the legend is.


def given_panels(ax: GivenAxes) -> list[Axes]:
    """The user's axes as a list, row by row."""
    panels = list(np.ravel(np.array(ax, object)))
    if not panels or not all(isinstance(axes, Axes) for axes in panels):
        raise RulcoreError(f"ax must be a matplotlib Axes or a sequence of them, not {ax!r}.")
    return panels


def titled(axes: Axes, title: str) -> Figure:
    """The whole figure, with the title over all of it if it is our own, else over these axes if they have none."""
    figure = cast(Figure, axes.figure.figure)  # The first may be a subfigure.
    if isinstance(figure, OwnFigure):
        figure.suptitle(plain(title), fontsize=TEXT_SIZE + 2, fontweight="bold", color=INK, wrap=True)
    elif not axes.get_title():
        axes.set_title(_wrapped(axes, title), fontsize="medium")
    return figure


def _wrapped(axes: Axes, text: str) -> str:
    """Matplotlib would wrap at the figure's edge, across the axes beside these."""
    points = 72 * axes.bbox.width / axes.figure.dpi
    return plain(textwrap.fill(text, max(20, int(points / (0.55 * rcParams["font.size"])))))


def label_axes(axes: Axes, x: str, y: str) -> None:
    axes.set_xlabel(plain(x))
    axes.set_ylabel(plain(y))


def add_legend(axes: Axes) -> None:
    """A legend above our own axes, where it hides no data. A user's may be too narrow for that."""
    if not (labels := axes.get_legend_handles_labels()[1]):
        return
    if not isinstance(axes.figure, OwnFigure):
        axes.legend(fontsize="x-small")
    elif axes.figure.has_legends:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=_columns(labels, axes.figure), **LEGEND_STYLE)


def add_shared_legend(figure: Figure, axes: Axes) -> None:
    """The legend of one of the axes, at the foot of the figure, to serve them all."""
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=_columns(labels, figure), **LEGEND_STYLE)


def _columns(labels: Sequence[str], figure: Figure) -> int:
    """How many columns of a legend fit beside one another."""
    room = 72 * (figure.get_figwidth() - 0.7) / LEGEND_STYLE["fontsize"]
    widths = np.array([3.1 + 0.55 * len(label) for label in labels])  # In units of the font's size.
    counts = range(len(labels), 1, -1)
    return next((count for count in counts if sum(map(max, np.array_split(widths, count))) <= room), 1)


def save_figure(path: str | Path, figure: Figure) -> None:
    """Write a figure in the format that the suffix names."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise RulcoreError(f"Cannot save a plot as {path}. End its name with one of: {', '.join(SUFFIXES)}.")
    with replacing(path) as partial:
        partial.write_bytes(render(figure, path.suffix[1:].lower()))


def render(figure: Figure, file_format: str = "png") -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A name in another script shows as boxes.
        figure.savefig(file, format=file_format, dpi="figure")
    return file.getvalue()
