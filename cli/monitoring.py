"""The command that follows a running bearing."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import rulcore
from rulcore.cli.caching import same_run_option, time_format_option
from rulcore.cli.options import FILE, cache_option, json_option, recording_options
from rulcore.cli.output import print_json

if TYPE_CHECKING:
    from rulcore.monitoring import Reading


@click.command("monitor")
@click.argument("file", type=FILE)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--once", is_flag=True, help="Report what is there now, and stop.")
@click.option("--replay", is_flag=True, help="Start from the first snapshot, not after the last one reported.")
@recording_options
@time_format_option
@same_run_option
@cache_option
@json_option
def monitor_command(file: Path, folder: Path, as_json: bool, **options: Any) -> None:
    """Print a line for each snapshot that arrives in a folder.

    FILE is a model from `rulcore train`, and FOLDER holds one bearing's snapshots.
    """
    for reading in rulcore.follow(rulcore.load_model(file), folder, **options):
        if as_json:
            print_json(asdict(reading))
        else:
            click.echo(_line(reading))


def _line(reading: "Reading") -> str:
    alarm = f"ALARM since {reading.onset}" if reading.alarm else "no alarm"
    fault = reading.fault.replace("_", " ") if reading.fault else "-"
    line = f"snapshot {reading.snapshot:<5} index {reading.index:<6.2f} {alarm:<16} fault: {fault:<10}"
    line += f" life left: {reading.fraction:4.0%}"
    if reading.minutes_left is not None:
        line += f", {reading.minutes_left:.0f} min"
    if reading.minutes_low is not None:
        label = "90%" if reading.calibrated else "uncalibrated"
        line += f" ({label}: {reading.minutes_low:.0f} to {reading.minutes_high:.0f})"
    return line


COMMANDS = [monitor_command]
