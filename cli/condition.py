"""The command that follows a bearing's health."""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING

import click

import rulcore
from rulcore.cli.options import cache_option, json_option, plot_option, seed_option
from rulcore.cli.output import print_json, print_table

if TYPE_CHECKING:
    from rulcore.health import HealthIndex


@click.command()
@click.argument("name", metavar="BEARING")
@click.option(
    "--method",
    type=click.Choice(["statistics", "dae", "pca"]),
    default="statistics",
    show_default=True,
    help="The default alarm, or an index of six entropies that learns from the condition's other bearings.",
)
@seed_option
@plot_option
@json_option
@cache_option
def health(name: str, method: str, seed: int, plot: Path | None, as_json: bool, cache: Path) -> None:
    """Show BEARING's state, its episodes of watch and alarm, and its health index."""
    from rulcore.health.spectrum_checks import check_spectra
    from rulcore.monitoring.roster import latest_bearing, latest_neighbours

    bearing = latest_bearing(cache, name)
    others = () if method == "statistics" else rulcore.Cache(cache).bearings(bearing.facts.dataset)
    result = rulcore.health_index(bearing, method=method, others=others, seed=seed)
    checks, notes = check_spectra(bearing, result, others=latest_neighbours(cache, bearing)), bearing.signal_notes()
    if plot:
        from rulcore.reporting import save_health_plot

        save_health_plot(plot, bearing, result)
    if as_json:
        spectra = [vars(check) | {"diagnosis": check.diagnosis.as_dict()} for check in checks]
        print_json({"bearing": bearing.facts.full_name, **asdict(result), "spectrum_checks": spectra, "notes": notes})
        return
    states = [
        state if running else f"{state} (stopped)" for state, running in zip(result.states, result.running, strict=True)
    ]
    rows = zip(result.snapshots, bearing.age_minutes, result.index, result.smoothed, states, strict=True)
    print_table(["snapshot", "age_minutes", "index", "smoothed", "state"], rows)
    if result.episodes:
        click.echo()
        print_table(["episode", "from", "to", "reason at its start"], map(astuple, result.episodes))
    click.echo(f"\n{bearing.facts.full_name}: {result.state} since snapshot {result.since}. {result.reason}")
    click.echo(f"By the {method} index: {_verdict(result)}")
    for check in checks:
        line = f"{check.line_amplitude:.3g} {bearing.facts.units} at {check.line_frequency:.1f} Hz"
        click.echo(f"Snapshot {check.snapshot}: highest envelope line {line}. {check.diagnosis.summary}")
    for note in notes:
        click.echo(f"Note: {note}.")


def _verdict(result: "HealthIndex") -> str:
    latest = f"The index is {result.index[-1]:.3f} at snapshot {result.snapshots[-1]}"
    threshold = "" if result.threshold is None else f", and the threshold is {result.threshold:.3f}"
    onset = "no onset" if result.onset is None else f"onset at snapshot {result.onset}"
    return f"{onset}. {latest}{threshold}."


COMMANDS = [health]
