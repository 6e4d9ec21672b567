"""The command that ranks a fleet."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

import rulcore
from rulcore.cli.model_options import class_option, dataset_option, given_model
from rulcore.cli.options import FILE, cache_option, json_option
from rulcore.cli.output import print_json, print_table

if TYPE_CHECKING:
    from rulcore.monitoring.status import Status

WIDEST = 120


@click.command()
@click.option("--model", type=FILE, metavar="FILE", help="Predict with this model.  [default: from the other bearings]")
@class_option
@dataset_option("Rank this data set alone.")
@json_option
@cache_option
@click.pass_context
def status(
    context: click.Context, model: Path | None, own: str | None, dataset: str | None, as_json: bool, cache: Path
) -> None:
    """Rank all bearings by urgency.

    The exit status is that of the most urgent one in service: 5 for an alarm, 4 for a watch, 3 if one cannot be
    judged (no signal, no data or a damaged cache entry), and otherwise 0. An error gives 1, and a usage mistake 2.
    """
    fleet = rulcore.fleet_status(cache, model=given_model(model, own), dataset=dataset)
    if as_json:
        print_json({"exit_status": fleet[0].exit_status, "bearings": list(map(asdict, fleet))})
    else:
        _print_fleet(fleet)
    context.exit(fleet[0].exit_status)


def _print_fleet(fleet: Sequence["Status"]) -> None:
    from rulcore.monitoring.status import headline

    click.echo(headline(fleet))
    if serving := [one for one in fleet if one.in_service]:
        click.echo()
        print_table(["bearing", "status", "fault", "time left", "90% interval"], map(_row, serving))
    _print_notes((f"{one.reason}\nNext step: {one.next_step}", one.bearing) for one in serving if one.status != "ok")
    _print_notes((one.basis_text, one.bearing) for one in serving if one.basis)
    _print_notes((f"Out of service: {one.status}.", one.bearing) for one in fleet if not one.in_service)


def _row(one: "Status") -> list[str]:
    return [one.bearing, f"{one.status} {one.since_text}", one.fault_text, one.time_left_text, one.interval_text]


def _print_notes(notes: Iterable[tuple[str, str]]) -> None:
    """Each note once, under the names of the bearings that share it."""
    names: dict[str, list[str]] = {}
    for note, name in notes:
        names.setdefault(note, []).append(name)
    width = min(shutil.get_terminal_size().columns, WIDEST)
    fill = partial(textwrap.fill, width=width, break_on_hyphens=False, break_long_words=False)
    for note, sharing in names.items():
        lines = [fill(line, initial_indent="  ", subsequent_indent="  ") for line in note.splitlines()]
        click.echo("\n".join(["", fill(", ".join(sharing)), *lines]))


COMMANDS = [status]
