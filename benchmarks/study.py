"""What the parts of the accuracy suite work on, and the tables that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import rulcore
from rulcore import Bearing, Cache, RulcoreError
from rulcore.core.text_tables import markdown_text


@dataclass(frozen=True)
class Study:
    """The failed bearings of one data set, and how to train on them. `epochs` overrides every network's own."""

    cache: Cache
    bearings: Sequence[Bearing]
    seeds: int
    preset: str
    epochs: int | None

    def has(self, group: str) -> bool:
        return all(group in bearing.groups for bearing in self.bearings)

    def require(self, group: str) -> None:
        if not self.has(group):
            raise RulcoreError(f"It needs the {group} features of raw recordings.")

    def evaluate(self, **options: Any) -> dict[str, dict[str, Any]]:
        return rulcore.evaluate(self.bearings, cache=self.cache.folder, **options).summary()

    def evaluate_networks(self, settings: dict[str, Any], **options: Any) -> dict[str, dict[str, Any]]:
        settings = settings | ({"epochs": self.epochs} if self.epochs else {})
        return self.evaluate(seeds=self.seeds, preset=self.preset, settings=settings, **options)


@dataclass(frozen=True)
class Table:
    """Rows of column name to value. A column that holds only None is not printed."""

    title: str
    rows: Sequence[dict[str, Any]]
    note: str = ""

    def markdown(self) -> str:
        columns = list(dict.fromkeys(name for row in self.rows for name in row))
        columns = [name for name in columns if any(row.get(name) is not None for row in self.rows)]
        lines = [columns, ["---"] * len(columns), *([_cell(row.get(name)) for name in columns] for row in self.rows)]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines) if columns else ""
        return "\n\n".join(filter(None, [f"### {self.title}", table, self.note]))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        near_an_end = 1e-9 < abs(value) < 0.01 or 0.98 < value < 1 - 1e-9  # Where MSE and the Score lie.
        return f"{value:.{4 if near_an_end else 3 if abs(value) < 10 else 1}f}"
    return "" if value is None else markdown_text(str(value))
