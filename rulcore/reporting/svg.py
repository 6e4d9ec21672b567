"""The report's pictures, as SVG to set into its page. A browser takes 25 ms to open each that is a file of its own.

Matplotlib takes about 70 ms to build, lay out and paint a figure, nearly all of it for ticks and text. So one set of
axes serves picture after picture, matplotlib draws only its lines and areas, and the browser sets the text.
"""

import html
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_hex
from matplotlib.path import Path

from rulcore.reporting.canvas import GREY, GRID, INK, TEXT_SIZE, new_figure, plain_ticks

UNITS = 2
"""To a point. Coordinates are whole units."""
SMALL, LARGE = UNITS * (TEXT_SIZE - 1), UNITS * TEXT_SIZE
LETTER, DIGIT = 0.56, 0.66
"""Widths as shares of the font's size, which allow for a wider font than the one that is asked for."""
GAP, TICK, SWATCH, FAR = 6, 6, 22, 10_000
DEFINITIONS = (
    '<svg width="0" height="0" style="position:absolute">'
    '<pattern id="hatch" width="12" height="12" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">'
    f'<path d="M6 0v12" stroke="{GRID}" stroke-width="2"/></pattern></svg>'
)
"""What the pictures refer to. A page holds it once."""
_thread = threading.local()


def svg_of(size: tuple[float, float], draw: Callable[[Axes], None]) -> str:
    """What `draw` puts in a set of axes, as a picture of that size in inches."""
    axes = _blank_axes(size)
    draw(axes)
    width, height = axes.figure.bbox.size
    x_ticks, y_ticks, y_label = _ticks(axes.xaxis), _ticks(axes.yaxis), axes.get_ylabel().splitlines()
    x_width, y_width = (DIGIT * SMALL * max(map(len, own.values()), default=0) for own in (x_ticks, y_ticks))
    left, right = round(len(y_label) * (LARGE + 2) + y_width + TICK + 2 * GAP), round(width - x_width / 2 - GAP)
    bottom = round(height - LARGE - SMALL - TICK - 3 * GAP)
    legend = list(_legend_places(axes, left, width))
    top = 2 * GAP + max((y + SMALL // 2 for _, _, y in legend), default=0)
    plot_area = left, top, right - left, bottom - top
    axes.set_position((left / width, 1 - bottom / height, (right - left) / width, (bottom - top) / height))

    xs = axes.get_xaxis_transform().transform(np.outer(list(x_ticks), (1, 0)))[:, 0]
    ys = height - axes.get_yaxis_transform().transform(np.outer(list(y_ticks), (0, 1)))[:, 1]
    grid = "".join(f"M{left} {y:.0f}H{right}" for y in ys)
    marks = [f"M{x:.0f} {bottom}v{TICK}" for x in xs] + [f"M{left} {y:.0f}h-{TICK}" for y in ys]
    renderer, styles = _Renderer(height), dict[Any, str | None]()
    for artist in sorted([*axes.collections, *axes.lines], key=lambda artist: artist.zorder):
        renderer.style = None
        artist.draw(renderer)
        styles[artist] = renderer.style
    parts = [
        f'<svg viewBox="0 0 {width:.0f} {height:.0f}" font-family="Helvetica,Arial,sans-serif" font-size="{SMALL}" '
        f'fill="{INK}">',
        f'<g fill="none" stroke-linejoin="round"><path d="{grid}" stroke="{GRID}" stroke-width="1.4"/>',
        f'<path d="M{left} {top}V{bottom}H{right}{"".join(marks)}" stroke="{GREY}" stroke-width="1.6"/>',
        '<svg x="{0}" y="{1}" width="{2}" height="{3}" viewBox="{0} {1} {2} {3}">'.format(*plot_area),  # It clips.
        *renderer.shapes,
        "</svg>",
    ]
    parts += [_swatch(artist, styles[artist] or "", x, y) for artist, x, y in legend]
    parts += ["</g>", *(_text(artist.get_label(), x + SWATCH + GAP, y) for artist, x, y in legend)]
    parts += ['<g text-anchor="end">', *map(_text, y_ticks.values(), [left - TICK - 4] * len(ys), ys), "</g>"]
    parts += ['<g text-anchor="middle">', *map(_text, x_ticks.values(), xs, [bottom + TICK + SMALL * 0.7] * len(xs))]
    parts += [f'<g font-size="{LARGE}">', _text(axes.get_xlabel(), (left + right) / 2, height - LARGE)]
    parts.append('<g transform="rotate(-90)">')
    parts += [_text(line, -(top + bottom) / 2, (row + 0.6) * (LARGE + 2)) for row, line in enumerate(y_label)]
    return "".join(parts) + "</g></g></g></svg>"


def _blank_axes(size: tuple[float, float]) -> Axes:
    """This thread's axes, as if they were new. `Axes.clear` would build their ticks again."""
    if not hasattr(_thread, "axes"):
        figure, (_thread.axes,) = new_figure(*size)
        figure.set(layout_engine="none", dpi=72 * UNITS)
        figure.has_legends = False
    axes: Axes = _thread.axes
    for artist in (*axes.lines, *axes.collections):
        artist.remove()
    axes.get_figure(root=True).set_size_inches(size)  # type: ignore[union-attr]
    axes.set_position((0.125, 0.11, 0.775, 0.77))
    if axes.get_yscale() != "linear":
        axes.set_yscale("linear")
    axes.relim()
    axes.set_xlim(0, 1, auto=True)
    axes.set_ylim(0, 1, auto=True)
    plain_ticks(axes)
    return axes


def _ticks(axis: Axis) -> dict[float, str]:
    low, high = sorted(axis.get_view_interval())
    places, slack = axis.get_majorticklocs(), 1e-10 * (high - low)
    labels = axis.get_major_formatter().format_ticks(list(places))
    return {at: label for at, label in zip(places, labels, strict=True) if low - slack <= at <= high + slack}


def _legend_places(axes: Axes, left: int, width: float) -> Iterator[tuple[Any, int, int]]:
    """Each labelled artist with its place above the axes, in as many rows as it takes."""
    x, y = left, SMALL
    for artist, label in zip(*axes.get_legend_handles_labels(), strict=True):
        length = SWATCH + GAP + round(LETTER * SMALL * len(label))
        if x > left and x + length > width:
            x, y = left, y + SMALL + 4
        yield artist, x, y
        x += length + 2 * GAP


def _swatch(artist: Any, style: str, x: int, y: int) -> str:
    """A ring for markers, a box for an area, or a dash."""
    if artist.get_linestyle() == "None":
        return f'<path d="M{x + 5} {y}a6 6 0 0 0 12 0a6 6 0 0 0-12 0"{style}/>'
    shape = f"M{x} {y - 5}h{SWATCH}v10h-{SWATCH}z" if "fill=" in style else f"M{x} {y}h{SWATCH}"
    return f'<path d="{shape}"{style}/>'


def _text(text: Any, x: float, y: float) -> str:
    """Centred on `y`. A control character is left out, and a dollar sign comes escaped for matplotlib."""
    shown = "".join(filter(str.isprintable, text.replace(r"\$", "$")))
    return f'<text x="{x:.0f}" y="{y + SMALL / 3:.0f}">{html.escape(shown)}</text>'


class _Renderer(RendererBase):
    """Collects `shapes`. `style` is that of the first one since it was cleared."""

    def __init__(self, height: float) -> None:
        super().__init__()
        self.height, self.shapes = height, list[str]()
        self.style: str | None = None

    def points_to_pixels(self, points: Any) -> Any:
        return UNITS * points

    def draw_path(self, gc: Any, path: Path, transform: Any, rgbFace: Any = None) -> None:
        style, (*colour, alpha), width = "", gc.get_rgb(), gc.get_linewidth()
        if gc.get_hatch():
            style = ' fill="url(#hatch)"'
        elif rgbFace is not None and (opacity := gc.get_alpha() if len(rgbFace) < 4 else rgbFace[3]):
            style = f' fill="{to_hex(rgbFace)}" fill-opacity="{opacity:g}"'
        if width and alpha:
            style += f' stroke="{to_hex(tuple(colour))}" stroke-width="{UNITS * width:g}"'
            style += f' stroke-opacity="{alpha:g}"' * bool(alpha < 1)
            if (dashes := gc.get_dashes()[1]) is not None:
                style += f' stroke-dasharray="{" ".join(f"{UNITS * dash:g}" for dash in dashes)}"'
        self.style = self.style or style
        path = Path(path.vertices, path.codes)
        path.simplify_threshold = 0.5
        path = path.cleaned(transform, remove_nans=True, simplify=path.should_simplify)
        points = np.clip(np.asarray(path.vertices) * (1, -1) + (0, self.height), -FAR, FAR).round().astype(int)
        kept = np.isin(codes := np.asarray(path.codes), (Path.MOVETO, Path.LINETO))
        pieces = np.split(points[kept], np.flatnonzero(codes[kept] == Path.MOVETO)[1:])
        if outline := "".join(_outline(piece) for piece in pieces if len(piece) > 1):
            self.shapes.append(f'<path d="{outline}"{style}/>')


def _outline(points: np.ndarray) -> str:
    """A line through the points, in steps. Of those in a row that share a column, the two extremes are enough."""
    x, y = points.T
    starts = np.flatnonzero(np.diff(x, prepend=x[0] - 1))
    low, high = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
    rises = y[starts] <= y[np.append(starts[1:], len(y)) - 1]
    columns = np.column_stack([x[starts], np.where(rises, low, high), x[starts], np.where(rises, high, low)])
    steps = np.diff(columns.reshape(-1, 2), axis=0)
    steps = steps[steps.any(axis=1)]
    if not len(steps):
        return ""
    turns = np.flatnonzero(np.diff(steps, axis=0, prepend=0).any(axis=1))
    numbers = " ".join(map(str, np.add.reduceat(steps, turns).ravel().tolist()))
    return f"M{x[0]} {columns[0, 1]}l{numbers.replace(' -', '-')}"
