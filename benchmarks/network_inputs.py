"""Paper 1's networks on envelope spectra and on Hilbert-Huang marginal spectra, leaving one bearing out."""

from pathlib import Path

import click

import rulcore
from benchmarks.published import PAPER_1_MODELS
from benchmarks.study import Table
from rulcore.cli.options import cache_option

SPECTRA = ["envelope", "hht"]


@click.command(help=f"{__doc__}\n\nEach DATA is a folder with the recordings of one data set.")
@click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@cache_option
@click.option("--seeds", type=click.IntRange(min=2), default=5, show_default=True, help="Runs of each network.")
def main(data: tuple[Path, ...], cache: Path, seeds: int) -> None:
    for folder in data:
        try:
            names = rulcore.extract(folder, cache=cache, features=SPECTRA).bearings
            bearings = [rulcore.Cache(cache)[name] for name in names]
            result = rulcore.evaluate(
                bearings, models=PAPER_1_MODELS, sweep={"spectrum": SPECTRA}, seeds=seeds, cache=cache
            )
        except rulcore.RulcoreError as error:
            raise click.ClickException(str(error)) from error
        rows = [
            {"model": label, "RMSE": summary["rmse"], "sd over seeds": summary["rmse_sd"]}
            | {name.partition("/")[2]: scores["rmse"] for name, scores in summary["bearings"].items()}
            for label, summary in result.summary().items()
        ]
        click.echo(Table(f"{bearings[0].facts.dataset}, {seeds} seeds", rows).markdown() + "\n")


if __name__ == "__main__":
    main()
