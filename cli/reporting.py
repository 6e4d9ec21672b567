"""The report and demo commands."""

from pathlib import Path

import click

import rulcore
from rulcore.cli.model_options import class_option, dataset_option, given_model
from rulcore.cli.options import FILE, cache_option

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("out", type=FILE, metavar="OUT.html")
@click.option("--model", type=FILE, metavar="FILE", help="Predict with this model.  [default: held-out predictions]")
@class_option
@dataset_option("Report on this data set alone.")
@cache_option
def report(out: Path, model: Path | None, own: str | None, dataset: str | None, cache: Path) -> None:
    """Write one self-contained web page on all bearings."""
    rulcore.write_report(out, cache, model=given_model(model, own), dataset=dataset)
    click.echo(f"Wrote {out}.")


@click.command()
@click.argument("folder", type=FOLDER, default="rulcore-demo", metavar="[DIR]")
@click.option("--keras/--no-keras", default=True, help="Also train a network, if the models extra is installed.")
@click.option("--cache", type=FOLDER, metavar="DIR", help="The cache folder.  [default: data_cache in the demo's DIR]")
def demo(folder: Path, keras: bool, cache: Path | None) -> None:
    """Take simulated bearings through the whole chain.

    Everything is written into DIR, which is rulcore-demo by default.
    """
    from rulcore.demo import run_demo

    run_demo(folder, cache=cache, keras=keras, say=click.echo)


COMMANDS = [report, demo]
