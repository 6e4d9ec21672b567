"""Made-up bearings with statistics alone, quick enough to build by the dozen."""

from dataclasses import replace

import numpy as np

from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.facts import Facts
from rulcore.recordings import read_feature_table


def bearing_of(columns, name="A", *, snapshots=None, settings=None, **facts):
    columns = {column: np.asarray(values) for column, values in columns.items()}
    snapshots = np.arange(1, len(next(iter(columns.values()))) + 1) if snapshots is None else snapshots
    channels = tuple(dict.fromkeys(column.split("_")[0] for column in columns))
    facts = Facts(**{"dataset": "rig", "name": name, "interval": 60, "channels": channels, "failed": True} | facts)
    groups = {"statistics": FeatureTable(columns, settings or {})}
    return Bearing(facts, snapshots, (snapshots - 1) * facts.interval / 60, groups)


def worn_bearing(name, length, *, channel="x", **facts):
    """Steady for 60% of its life, then rising. The noise depends on the name and the length."""
    rng = np.random.default_rng([length, *name.encode()])
    wear = np.clip(np.linspace(-1.5, 1, length), 0, None)
    rms = 0.5 * np.exp(2.5 * wear + 0.02 * rng.standard_normal(length))
    kurtosis = 3 * wear + 0.05 * rng.standard_normal(length)
    return bearing_of({f"{channel}_rms": rms, f"{channel}_kurtosis": kurtosis}, name, **facts)


def noisy(length, seed=0, scatter=0.03):
    return np.exp(np.random.default_rng(seed).normal(0, scatter, length))


def wearing_out(length, seed, *, healthy_share=0.7, channels=("x",), **options):
    """RMS is level and then grows tenfold, exponentially."""
    damage = np.interp(np.linspace(0, 1, length), [healthy_share, 1], [0, 1])
    columns = {}
    for number, channel in enumerate(channels):
        columns[f"{channel}_rms"] = 10**damage * noisy(length, [seed, number, 0])
        columns[f"{channel}_kurtosis"] = (3 + damage) * noisy(length, [seed, number, 1]) - 3
    return bearing_of(columns, name=f"Bearing{seed}", channels=channels, **options)


def fleet(count, seed=0, *, typical=200, **options):
    random = np.random.default_rng(seed)
    lengths, shares = typical * random.lognormal(0, 0.5, count), random.uniform(0.4, 0.9, count)
    return [
        wearing_out(int(length), 1000 * seed + number, healthy_share=share, **options)
        for number, (length, share) in enumerate(zip(lengths, shares, strict=True))
    ]


def with_group(bearing, group, columns, **settings):
    return replace(bearing, groups={**bearing.groups, group: FeatureTable(columns, settings)})


def with_facts(bearing, **facts):
    return replace(bearing, facts=replace(bearing.facts, **facts))


def copy_of(bearing, name="Copy", *, rows=slice(None), change=lambda values: values, **facts):
    """Some rows of a bearing under another name, numbered from 1."""
    columns = bearing.group("statistics").columns
    facts = {"dataset": bearing.facts.dataset, "condition": bearing.facts.condition} | facts
    return bearing_of({column: change(values[rows]) for column, values in columns.items()}, name, **facts)


def write_table(path, bearings):
    """The bearings as a table for `rulcore import`."""
    columns = list(bearings[0].group("statistics").columns)
    lines = [",".join(["condition", "bearing", "snapshot", "failed", *columns])]
    for bearing in bearings:
        for row, snapshot in enumerate(bearing.snapshots):
            values = [bearing.facts.condition, bearing.facts.name, snapshot, bearing.facts.failed]
            values += [bearing[column][row] for column in columns]
            lines.append(",".join(map(str, values)))
    path.write_text("\n".join(lines) + "\n")
    return path


def xjtu_sy_table(real_data):
    """The 15 real bearings, all of which failed, though their table does not say so."""
    runs = read_feature_table(real_data / "xjtu-sy-statistics.csv", interval=60)
    return [with_facts(run.bearing, failed=True) for run in runs]
