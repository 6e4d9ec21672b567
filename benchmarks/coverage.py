"""``python -m benchmarks.coverage``: how often the 95% interval against `age` holds the truth, on simulated fleets."""

import click
import numpy as np

import rulcore
from benchmarks.study import Table
from tests.lives import fleet

MODELS = ("default", "exponential", "constant")
TYPICAL_SNAPSHOTS = 80


def coverage(bearings: int, fleets: int) -> dict[str, float]:
    """By model, over whole leave-one-out evaluations. The truth is the mean difference over all the fleets."""
    summaries = [
        rulcore.evaluate(fleet(bearings, seed, typical=TYPICAL_SNAPSHOTS), models=MODELS).summary()
        for seed in range(fleets)
    ]
    shares = {}
    for model in MODELS:
        gains = [summary[model]["versus_age"] for summary in summaries]
        truth = np.mean([gain["difference"] for gain in gains])
        shares[model] = float(np.mean([gain["low"] <= truth <= gain["high"] for gain in gains]))
    return shares


@click.command()
@click.option("--fleets", type=click.IntRange(min=2), default=400, show_default=True, help="Fleets of each size.")
def main(fleets: int) -> None:
    """Evaluate simulated fleets of 3, 6 and 15 bearings."""
    rows = [{"bearings": count} | coverage(count, fleets) for count in (3, 6, 15)]
    click.echo(Table(f"Coverage over {fleets} simulated fleets", rows).markdown())


if __name__ == "__main__":
    main()
