"""The command that follows a running bearing."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import rulcore
from rulcore.cli.caching import features_option, same_run_option, time_format_option
from rulcore.cli.model_options import own_class_option
from rulcore.cli.options import FILE, cache_option, json_option, recording_options
from rulcore.cli.output import print_json

if TYPE_CHECKING:
    from rulcore.monitoring import Reading


@click.command("monitor")
@click.argument("file", type=FILE)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--once", is_flag=True, help="Report what is there now, and stop.")
@click.option("--replay", is_flag=True, help="Start from the first snapshot, not after the last one reported.")
@own_class_option
@recording_options
@time_format_option
@same_run_option
@features_option("Your own feature functions that the model reads, as MODULE:NAME.")
@cache_option
@json_option
def monitor_command(file: Path, folder: Path, own: str | None, as_json: bool, **options: Any) -> None:
    """Print a line for each snapshot that arrives in a folder.

    FILE is a model from `rulcore train`, and FOLDER holds one bearing's snapshots.
    """
    for reading in rulcore.follow(rulcore.load_model(file, own), folder, **options):
        if as_json:
            print_json(asdict(reading))
        else:
            click.echo(_line(reading))


def _line(reading: "Reading") -> str:
    from rulcore.prognosis.prediction import in_words

    alarm = f"ALARM since {reading.onset}" if reading.alarm else "no alarm"
    fault = reading.fault.replace("_", " ") if reading.fault else "-"
    line = f"snapshot {reading.snapshot:<5} index {reading.index:<6.2f} {alarm:<16} fault: {fault:<10}"
    minutes = (reading.minutes_left, reading.minutes_low, reading.minutes_high)
    return f"{line} {in_words(reading.fraction, *minutes, reading.calibrated)}"


COMMANDS = [monitor_command]
