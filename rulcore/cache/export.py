"""Writing the cache's scalar features as a table."""

from pathlib import Path

import numpy as np

from rulcore.cache.catalogue import Cache
from rulcore.cache.layout import DEFAULT_FOLDER, Location
from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing


def export_table(out: Location, *, cache: Location = DEFAULT_FOLDER, dataset: str | None = None) -> int:
    """Write every scalar feature to a .csv or .parquet file, a row per snapshot, and return the number of rows."""
    import polars as pl

    out = Path(out)
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise RulcoreError(f"Cannot export to {out}: the name must end in .csv or .parquet.")
    bearings = Cache(cache).bearings(dataset, unfinished=True)
    for source in {Path(bearing.source) for bearing in bearings if bearing.source}:
        if source in (out.resolve(), out.resolve().parent):
            raise RulcoreError(f"Cannot export to {out}: the cache was filled from {source}. Choose another place.")
    frames = []
    for bearing in bearings:
        names = {"dataset": bearing.facts.dataset, "bearing": bearing.facts.name}
        scalars = {name: table.columns[name] for table in bearing.groups.values() for name in table.scalars}
        frames.append(
            pl.DataFrame(names | {"snapshot": bearing.snapshots, "age_minutes": bearing.age_minutes} | scalars)
        )
    frame = pl.concat(frames, how="diagonal_relaxed").fill_nan(None)
    frame = frame.with_columns(failed=np.repeat([b.facts.failed for b in bearings], [len(b) for b in bearings]))
    with replacing(out) as path:
        if out.suffix.lower() == ".parquet":
            frame.write_parquet(path)
        else:
            # A spreadsheet would run text that starts like a formula; an apostrophe keeps it text.
            formula, as_text = r"^([=+\-@\t\r])", "'$1"
            frame.columns = pl.Series(frame.columns).str.replace(formula, as_text).to_list()
            frame.with_columns(pl.col(pl.String).str.replace(formula, as_text)).write_csv(path)
    return len(frame)
