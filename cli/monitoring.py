"""The command that follows running bearings."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import rulcore
from rulcore.cli.caching import features_option, same_run_option, time_format_option
from rulcore.cli.model_options import own_class_option
from rulcore.cli.options import cache_option, json_option, recording_options
from rulcore.cli.output import print_json

if TYPE_CHECKING:
    from rulcore.monitoring.live import Reading


@click.command("monitor")
@click.argument("paths", metavar="[FILE] FOLDER", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--once", is_flag=True, help="Report what is there now, and stop.")
@click.option("--changes", is_flag=True, help="Print a line only when a bearing's state changes.")
@click.option("--replay", is_flag=True, help="Start from the first snapshot, not after the last one reported.")
@own_class_option
@recording_options
@time_format_option
@same_run_option
@features_option("Your own feature functions that the model reads, as MODULE:NAME.")
@cache_option
@json_option
def monitor_command(paths: tuple[Path, ...], own: str | None, as_json: bool, **options: Any) -> None:
    """Print a line for each snapshot that arrives in a folder.

    FOLDER holds one bearing's snapshots, or many bearings. FILE is a model from `rulcore train`.
    """
    from rulcore.monitoring.following import deliveries

    *files, folder = paths
    if len(files) > 1 or (files and files[0].is_dir()):
        raise click.UsageError("Give one FOLDER, after the model's FILE if you have one. It may hold many bearings.")
    bases: dict[str, str] = {}
    for reading, confirm in deliveries(rulcore.load_model(files[0], own) if files else None, folder, **options):
        with _undisturbed():
            if as_json:
                print_json(asdict(reading))
            else:
                click.echo(_line(reading, bases))
            confirm()


@contextmanager
def _undisturbed() -> Iterator[None]:
    """A stop between a line and the note of it would repeat the line, so a first signal waits."""
    caught: list[int] = []

    def defer(number: int, frame: object) -> None:
        caught.append(number)
        restore()

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in usual:
        signal.signal(number, defer)
    try:
        yield
    finally:
        restore()
    if caught:
        signal.raise_signal(caught[0])


def _line(reading: "Reading", bases: dict[str, str]) -> str:
    """What an estimate rests on is said only when it differs from the bearing's last in `bases`."""
    from rulcore.core.fault_frequencies import fault_label
    from rulcore.prognosis.prediction import in_words

    basis, bases[reading.bearing] = "" if bases.get(reading.bearing) == reading.basis else reading.basis, reading.basis
    minutes = (reading.minutes_left, reading.minutes_low, reading.minutes_high)
    life = in_words(reading.fraction, *minutes, reading.calibrated, basis)
    clock = f"{reading.time[:19].replace('T', ' ')}  " if reading.time else ""
    state = reading.state.upper() if reading.state in ("watch", "alarm") else reading.state
    fault = fault_label(reading.fault) if reading.fault else reading.heard_from and f"hears {reading.heard_from}"
    return (
        f"{clock}{reading.bearing}  snapshot {reading.snapshot:<5} {state:<8} index {reading.index:<5.2f} "
        f"fault: {fault or '-':<11} {reading.reason} {life[0].upper()}{life[1:]}."
    )


COMMANDS = [monitor_command]
