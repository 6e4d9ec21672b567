"""Results as data frames, and as tables in a notebook."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def to_frame(columns: Mapping[str, Sequence | np.ndarray]) -> "pd.DataFrame":
    """A pandas frame of columns of one length. It holds copies, so editing it changes no result."""
    import pandas as pd  # Slow to load, and most commands never need it.

    return pd.DataFrame(dict(columns), copy=True)


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, caption: str = "") -> str:
    """A table for ``_repr_html_``, in which all is text. A float gets four digits, and None an empty cell."""
    from tabulate import tabulate

    table = tabulate([[_text(cell) for cell in row] for row in rows], header, "html", disable_numparse=True)
    title = f"<p>{html.escape(caption)}</p>" if caption else ""
    # The classes keep a notebook from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}{table}</div>'


def _text(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        return f"{cell:,.0f}" if 1e3 <= abs(float(cell)) < 1e9 else f"{cell:.4g}"
    return "" if cell is None else str(cell)
