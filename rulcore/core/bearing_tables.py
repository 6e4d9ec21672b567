"""Bearings as tables: a row per snapshot for frames and exports, and a row per group for a notebook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.frames import html_table, to_frame
from rulcore.core.labels import has_label_name
from rulcore.core.notes import logger
from rulcore.core.operation import CONDITIONS, Operation

if TYPE_CHECKING:
    import pandas as pd

Column = np.ndarray | list[str | None]
LABELS = ("minutes_left", "fraction")


def snapshot_columns(bearings: Sequence[Bearing], *, with_facts: bool = True) -> dict[str, Column]:
    """What names each snapshot, its operation, and every scalar feature, which is NaN for a bearing that lacks it.

    `with_facts` fills in the bearing's speed and load where a snapshot has none of its own.
    """
    operations = [b.operation if with_facts else b.logged or Operation.of(len(b)) for b in bearings]
    logged = [
        name
        for name in ("time", *CONDITIONS)
        if any(b.logged and not np.isnan(getattr(b.logged, name)).all() for b in bearings)
    ]
    features = dict.fromkeys(name for bearing in bearings for name in bearing.scalars if name not in logged)
    return {
        "dataset": [b.facts.dataset for b in bearings for _ in b.snapshots],
        "bearing": [b.facts.name for b in bearings for _ in b.snapshots],
        "snapshot": np.concatenate([b.snapshots for b in bearings]),
        "age_minutes": np.concatenate([b.age_minutes for b in bearings]),
        **{name: np.concatenate([getattr(one, name) for one in operations]) for name in logged},
        **{name: np.concatenate([b[name] if name in b else _unknown(b) for b in bearings]) for name in features},
    }


def snapshot_frame(bearings: Sequence[Bearing], labels: bool) -> "pd.DataFrame":
    columns = snapshot_columns(bearings)
    if labels:
        for name in LABELS:
            if name in columns:
                columns[f"imported_{name}"] = columns.pop(name)
            columns[name] = np.concatenate([getattr(b, name) if b.facts.failed else _unknown(b) for b in bearings])
    elif imported := {name: None for b in bearings for name in b.scalars if has_label_name(b, name)}:
        logger.warning("Left out as labels, unless labels=True: %s.", ", ".join(imported))
        columns = {name: values for name, values in columns.items() if name not in imported}
    return to_frame(columns)


def groups_html(bearing: Bearing) -> str:
    caption = f"Bearing {bearing.facts.full_name}, {bearing.facts.outcome}: {bearing.description()}"
    rows = [(name, len(table.columns), _features(bearing, name)) for name, table in bearing.groups.items()]
    return html_table(("group", "columns", "features"), rows, caption=caption)


def _features(bearing: Bearing, group: str) -> str:
    return ", ".join(dict.fromkeys(map(bearing.feature_of, bearing.groups[group].columns)))


def _unknown(bearing: Bearing) -> np.ndarray:
    return np.full(len(bearing), np.nan)
