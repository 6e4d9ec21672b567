"""Size cases of the commands and functions that read or change a cache."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

import rulcore
from benchmarks.sizes_case import Call, Case, case, command, copy_of, fleet, shared_folder

_BEARINGS = 20


def _reading(name: str, read: Callable[[rulcore.Cache], object]) -> Case:
    return Case(name, _BEARINGS, "bearings", lambda bearings: partial(read, rulcore.Cache(fleet(bearings))))


READING = [
    _reading("Cache.names", rulcore.Cache.names),
    _reading("Cache.bearings", rulcore.Cache.bearings),
    _reading("Cache.to_frame", rulcore.Cache.to_frame),
    _reading("Cache.__getitem__, each in turn", lambda store: [store[name] for name in store.names()]),
]


def _table(bearings: int, rows: int, *columns: str) -> pl.DataFrame:
    names = np.repeat([f"Bearing{number + 1}" for number in range(bearings)], rows)
    values = np.random.default_rng(0).uniform(1, 2, (len(columns), len(names)))
    keys = {"bearing": names, "snapshot": np.tile(np.arange(1, rows + 1), bearings)}
    return pl.DataFrame(keys | dict(zip(columns, values, strict=True)))


@cache
def _feature_file(bearings: int, rows: int) -> Path:
    columns = [f"{channel}_{name}" for channel in ("horizontal", "vertical") for name in ("rms", "peak", "kurtosis")]
    _table(bearings, rows, *columns).write_csv(path := shared_folder() / "features.csv")
    return path


@case("rulcore import", _BEARINGS, "bearings", "import_table")
def import_fleet(bearings: int) -> Call:
    return command("import", _feature_file(bearings, 200), "--interval", 60, "--failed")


@case("import_table, one long life", 10_000, "rows")
def import_life(rows: int) -> Call:
    return partial(rulcore.import_table, _feature_file(1, rows), interval=60, failed=True)


@case("rulcore join", _BEARINGS, "bearings", "join_table")
def join(bearings: int) -> Call:
    _table(bearings, 20, "oil_temperature").write_csv("oil.csv")
    return command("join", "oil.csv", "--cache", copy_of(fleet(bearings)))


@case("rulcore info", _BEARINGS, "bearings", "Cache.summary")
def info(bearings: int) -> Call:
    return command("info", "--cache", fleet(bearings))


@case("rulcore export", _BEARINGS, "bearings", "export_table")
def export(bearings: int) -> Call:
    return command("export", "features.csv", "--cache", fleet(bearings))


@case("rulcore mark, each by name", _BEARINGS, "bearings", "Cache.mark")
def mark(bearings: int) -> Call:
    return command("mark", *rulcore.Cache(copy_of(fleet(bearings))).names(), "--running")


@case("Cache.mark, a replacement", 200, "snapshots")
def mark_replaced(snapshots: int) -> Call:
    return partial(rulcore.Cache(copy_of(fleet(1, snapshots))).mark, "Bearing1", replaced=True, at=snapshots // 2)


@case("rulcore rename", _BEARINGS, "bearings", "Cache.rename")
def rename(bearings: int) -> Call:
    return command("rename", "Bearing1", "Pump", "--cache", copy_of(fleet(bearings)))


@case("rulcore remove, each by name", _BEARINGS, "bearings", "Cache.remove")
def remove(bearings: int) -> Call:
    return command("remove", *rulcore.Cache(copy_of(fleet(bearings))).names())
