"""``python -m benchmarks.survival_priors DATA``: fits the default model's priors, and scores them on other rigs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import click
import numpy as np
from scipy.optimize import minimize

import rulcore
from benchmarks.accuracy_targets import NOTE, score_targets
from benchmarks.study import Table
from rulcore import Bearing
from rulcore.cli.options import cache_option
from rulcore.health import GROUPS_READ
from rulcore.prognosis.estimators.survival.damage import DamageTracker
from rulcore.prognosis.estimators.survival.hazard import Priors, TimeLeft

Rigs = Mapping[str, Sequence[Bearing]]
START = {"age_weight": 1.0, "warning_weight": 0.2, "damage_weight": 150.0, "steepness": 3.0}
HORIZONS = np.geomspace(0.005, 30, 18)
"""As multiples of the model's clock."""
SAMPLES = 60
END_WEIGHT = 0.05
"""The last snapshot counts as this share of a life, since it is there that a late answer costs most."""
STIFFNESS = 1e-4
"""A slight pull toward the start, which keeps a prior that the rigs do not decide from running off."""


def load_rigs(data: Path, cache: Path, groups: Sequence[str] = GROUPS_READ) -> dict[str, list[Bearing]]:
    """From a folder laid out as for the tests on real recordings. PRONOSTIA gets the feature `groups`."""
    learning = rulcore.extract(data / "pronostia" / "Learning_set", features=groups, cache=cache)
    ims = sorted((data / "ims-test1").glob("*.csv"))
    return {
        "XJTU-SY": rulcore.import_table(data / "xjtu-sy-statistics.csv", interval=60, failed=True, cache=cache),
        "PRONOSTIA": [rulcore.Cache(cache)[name] for name in learning.bearings],
        "Paderborn": rulcore.import_table(data / "paderborn-lives.csv", cache=cache),
        "IMS test 1": [
            replace(bearing, facts=replace(bearing.facts, machine="shaft"))
            for number, table in enumerate(ims, start=1)
            for bearing in rulcore.import_table(table, dataset="ims-test1", failed=number > 2, cache=cache)
        ],
    }


def fit_priors(rigs: Rigs) -> dict[str, float]:
    """By the log score of "does it outlast this horizon?", with each life predicted from the others of its rig.

    A rig counts as the root of its number of failures.
    """
    rises = [np.nanmean(rulcore.train(bearings).estimator.lifetimes.last_rise) for bearings in rigs.values()]
    counts = [sum(bearing.facts.failed for bearing in bearings) for bearings in rigs.values()]
    level = {"failure_level": float(np.exp(np.average(rises, weights=np.sqrt(counts))))}
    cases = [
        _case(bearing, bearings, level, count**-0.5)
        for bearings, count in zip(rigs.values(), counts, strict=True)
        for bearing in bearings
        if bearing.facts.failed
    ]
    start = np.log(list(START.values()))

    def loss(logs: np.ndarray) -> float:
        priors, total = Priors(**dict(zip(START, np.exp(logs), strict=True))), 0.0
        for time_left, outlasts, weights in cases:
            hazard = replace(time_left, priors=priors).hazard(time_left.clock * HORIZONS)
            total += weights @ np.where(outlasts, hazard, -np.log(-np.expm1(-hazard))).mean(axis=1)
        return total / np.sqrt(counts).sum() + STIFFNESS * np.sum((logs - start) ** 2)

    fitted = np.exp(minimize(loss, start, method="L-BFGS-B", bounds=np.c_[start - 4, start + 1.8]).x)
    return {name: float(f"{value:.2g}") for name, value in (dict(zip(START, fitted, strict=True)) | level).items()}


def _case(
    bearing: Bearing, rig: Sequence[Bearing], settings: dict[str, float], weight: float
) -> tuple[TimeLeft, np.ndarray, np.ndarray]:
    """Some snapshots of a held-out life, the horizons that they outlast, and their weights."""
    model = rulcore.train([other for other in rig if other is not bearing], settings=settings)
    rows = ((np.arange(SAMPLES + 1) + 0.5) / SAMPLES * len(bearing)).astype(int).clip(max=len(bearing) - 1)
    time_left = model.estimator.outlook(bearing.facts)[0](DamageTracker().update(bearing)[rows])
    weights = weight * np.append(np.full(SAMPLES, 1 / SAMPLES), END_WEIGHT)
    return time_left, bearing.minutes_left[rows, None] > time_left.clock * HORIZONS, weights


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@cache_option
def main(data: Path, cache: Path) -> None:
    """Fit the priors on the four rigs under DATA, and on every three of them."""
    rigs = load_rigs(data, cache)
    apart = {name: fit_priors({other: rigs[other] for other in rigs if other != name}) for name in rigs}
    priors = {"shipped": asdict(Priors()), "all four": fit_priors(rigs)} | {f"without {k}": v for k, v in apart.items()}
    click.echo(Table("Priors", [{"rigs": name} | values for name, values in priors.items()]).markdown() + "\n")
    rows = []
    for name, bearings in rigs.items():
        shipped = score_targets(bearings, models=["default", "similarity"])
        unseen = {"default, rig left out": score_targets(bearings, settings=apart[name])["default"]}
        rows += [{"rig": name, "model": model} | row for model, row in (unseen | shipped).items()]
    click.echo(Table("Leaving one bearing out", rows, NOTE).markdown())


if __name__ == "__main__":
    main()
