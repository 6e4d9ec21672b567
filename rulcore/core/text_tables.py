"""One table as plain text, Markdown, LaTeX or HTML. Users' text stays text in each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tabulate import LATEX_ESCAPE_RULES, tabulate

from rulcore.core.frames import html_table

# LaTeX takes a [ or * at the start of a row for an option of the line break before it.
_LATEX = str.maketrans(LATEX_ESCAPE_RULES | {"[": "{[}", "]": "{]}", "*": "{*}", "|": r"\textbar{}"})
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")  # An underscore inside a word is harmless.


@dataclass(frozen=True)
class Table:
    """Text is set to the left and numbers to the right, with `digits` decimals. None and NaN are a dash."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    title: str = ""
    digits: int = 3

    def text(self) -> str:
        # As a row, the header is not padded. Numbers are not parsed, so that a name such as 001 stays as it is.
        body = tabulate([self.header, *self._cells()], (), "plain", disable_numparse=True, colalign=self._aligns())
        return f"{self.title}\n{body}" if self.title else body

    def markdown(self) -> str:
        body = self._escaped("pipe", markdown_text)
        return f"{markdown_text(self.title)}\n\n{body}" if self.title else body

    def latex(self) -> str:
        caption, body = rf"\caption{{{latex_text(self.title)}}}", self._escaped("latex_raw", latex_text)
        return "\n".join([r"\begin{table}", r"\centering", caption, body, r"\end{table}"])

    def html(self) -> str:
        return html_table(self.header, self._cells(), caption=self.title)

    def _escaped(self, style: str, escape: Callable[[str], str]) -> str:
        header, *cells = ([escape(cell) for cell in row] for row in [self.header, *self._cells()])
        return str(tabulate(cells, header, style, disable_numparse=True, colalign=self._aligns() if cells else None))

    def _cells(self) -> list[list[str]]:
        return [[_cell(value, self.digits) for value in row] for row in self.rows]

    def _aligns(self) -> list[str]:
        columns = range(len(self.header))
        return ["left" if any(isinstance(row[index], str) for row in self.rows) else "right" for index in columns]


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _cell(value: Any, digits: int) -> str:
    if value is None or value != value:
        return "-"
    return f"{value:.{digits}f}" if isinstance(value, float | np.floating) else str(value)
