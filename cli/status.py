"""The command that ranks a fleet."""

import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

import rulcore
from rulcore.cli.options import FILE, cache_option, json_option
from rulcore.cli.output import print_json, print_table

if TYPE_CHECKING:
    from rulcore.monitoring.status import Status

WIDEST = 120


@click.command()
@click.option("--model", type=FILE, metavar="FILE", help="Predict with this model.  [default: from the other bearings]")
@click.option("--dataset", metavar="NAME", help="Rank this data set alone.")
@json_option
@cache_option
@click.pass_context
def status(context: click.Context, model: Path | None, dataset: str | None, as_json: bool, cache: Path) -> None:
    """Rank all bearings by urgency.

    The exit status is that of the most urgent one in service: 5 for an alarm, 4 for a watch, 3 if one cannot be
    judged (no signal, no data or a damaged cache entry), and otherwise 0. An error gives 1, and a usage mistake 2.
    """
    fleet = rulcore.fleet_status(cache, model=model, dataset=dataset)
    if as_json:
        print_json({"exit_status": fleet[0].exit_status, "bearings": list(map(asdict, fleet))})
    else:
        _print_fleet(fleet)
    context.exit(fleet[0].exit_status)


def _print_fleet(fleet: Sequence["Status"]) -> None:
    from rulcore.monitoring.status import headline

    click.echo(f"{headline(fleet)}\n")
    header = ["bearing", "status", "", "fault", "time left", "90% interval"]
    rows = [
        [one.bearing, one.status, one.since_text, one.fault_text, one.time_left_text, one.interval_text]
        for one in fleet
    ]
    print_table(header, rows)
    notes: dict[str, list[str]] = {}
    for one in (one for one in fleet if one.in_service):
        parts = [one.basis_text] if one.status == "ok" else [one.reason, one.basis_text, f"Next step: {one.next_step}"]
        notes.setdefault("\n".join(filter(None, parts)), []).append(one.bearing)
    width = min(shutil.get_terminal_size().columns, WIDEST)
    for note, names in notes.items():
        click.echo("\n" + textwrap.fill(", ".join(names), width, break_on_hyphens=False))
        for line in note.splitlines():
            click.echo(
                textwrap.fill(line, width, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
            )


COMMANDS = [status]
