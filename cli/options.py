"""Options that several commands share."""

import csv
from collections.abc import Callable
from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)
POSITIVE = click.FloatRange(min=0, min_open=True)


def comma_separated(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str] | None:
    """The callback of an option that takes ``A,B``. A name with a comma can be quoted as in a CSV file."""
    if text is None:
        return None
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


cache_option = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    default="data_cache",
    show_default=True,
    metavar="DIR",
    help="The cache folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on standard output.")
plot_option = click.option("--plot", type=FILE, help="Save a plot to this file (.png, .svg or .pdf).")
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The random seed.")


def recording_options(command: Callable[..., None]) -> Callable[..., None]:
    """The facts that a user's own recordings need, where no rulcore.toml gives them."""
    rate = click.option("--sample-rate", type=POSITIVE, metavar="HZ", help="The sample rate of your own recordings.")
    interval = click.option("--interval", type=POSITIVE, metavar="SECONDS", help="The time between their snapshots.")
    return rate(interval(command))
