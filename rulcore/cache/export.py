"""Writing the cache's scalar features as a table."""

import re
from pathlib import Path

import numpy as np

from rulcore.cache.catalogue import Cache
from rulcore.cache.layout import DEFAULT_FOLDER, Location
from rulcore.cache.loading import unfinished_groups
from rulcore.core.bearing import Bearing
from rulcore.core.bearing_tables import Column, snapshot_columns
from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing
from rulcore.core.forks import uses_polars


def export_table(out: Location, *, cache: Location = DEFAULT_FOLDER, dataset: str | None = None) -> int:
    """Write every scalar feature to a .csv or .parquet file, a row per snapshot, and return the number of rows.

    Importing the file gives the same bearings, but for their spectra.

    Parameters
    ----------
    out : path
        The file to write.
    cache : path or Cache
    dataset : str, optional
        Export this data set alone.

    Examples
    --------
    >>> rulcore.export_table("features.csv", cache="data_cache") == sum(map(len, rulcore.Cache("data_cache")))
    True
    """
    out = Path(out)
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise RulcoreError(f"Cannot export to {out}: the name must end in .csv or .parquet.")
    bearings = Cache(cache).bearings(dataset, unfinished=True)
    for source in {Path(bearing.source) for bearing in bearings if bearing.source}:
        if source in (out.resolve(), out.resolve().parent):
            raise RulcoreError(f"Cannot export to {out}: the cache was filled from {source}. Choose another place.")
    _write(out, _columns(bearings))
    return sum(map(len, bearings))


def _columns(bearings: list[Bearing]) -> dict[str, Column]:
    from rulcore.recordings.feature_table.provenance import HEADING, Provenance

    provenances = [Provenance.of(bearing, unfinished_groups(bearing)).as_text() for bearing in bearings]
    return {
        **snapshot_columns(bearings, with_facts=False),
        "failed": np.repeat([b.facts.failed for b in bearings], list(map(len, bearings))),
        "condition": [b.facts.condition or None for b in bearings for _ in b.snapshots],
        HEADING: [
            None if row else text for b, text in zip(bearings, provenances, strict=True) for row in range(len(b))
        ],
    }


@uses_polars
def _write(out: Path, columns: dict[str, Column]) -> None:
    import polars as pl

    from rulcore.recordings.feature_table.sheets import FORMULA_START

    # Expressions take a name such as * or ^a$ for a pattern, so none is run on the frame.
    series = [
        pl.Series(name, values, pl.String if isinstance(values, list) else None, nan_to_null=True)
        for name, values in columns.items()
    ]
    with replacing(out) as path:
        if out.suffix.lower() == ".parquet":
            pl.DataFrame(series).write_parquet(path)
        else:
            formula = f"^({FORMULA_START})"
            series = [column.str.replace(formula, "'$1") if column.dtype == pl.String else column for column in series]
            pl.DataFrame([column.alias(re.sub(formula, r"'\1", column.name)) for column in series]).write_csv(path)
