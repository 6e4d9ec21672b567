"""The command that names a bearing's fault."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import rulcore
from rulcore.cli.options import POSITIVE, cache_option, comma_separated, json_option, plot_option
from rulcore.cli.output import print_json, print_table

if TYPE_CHECKING:
    from rulcore.diagnosis import Diagnosis


def _speeds(context: click.Context, parameter: click.Parameter, text: str | None) -> float | tuple[float, ...] | None:
    if text is None:
        return None
    try:
        speeds = tuple(map(float, re.split(r"(?<=\d)\s*(?:-|:|\.\.)", text, maxsplit=1)))
    except ValueError:
        raise click.BadParameter(f"{text!r} is neither a speed nor a range such as 1400-1800.") from None
    return speeds[0] if len(speeds) == 1 else speeds


@click.command()
@click.argument("name", metavar="FILE|BEARING")
@click.option("--rpm", callback=_speeds, metavar="N|LOW-HIGH", help="The shaft's speed, or a range to search.")
@click.option(
    "--geometry",
    metavar="BALLS,BALL_MM,PITCH_MM[,DEGREES]",
    help="The bearing's dimensions, or its fault orders as in bpfo=3.585,bpfi=5.415,bsf=2.357.",
)
@click.option("--sample-rate", type=POSITIVE, metavar="HZ", help="That of a FILE which does not state it.")
@click.option("--columns", callback=comma_separated, metavar="A,B", help="A FILE's channels.  [default: all]")
@click.option("--tachometer", metavar="COLUMN", help="The column of a FILE with the shaft's pulses.")
@click.option("--pulses-per-turn", type=click.IntRange(min=1), metavar="N", help="The tachometer's.  [default: 1]")
@click.option("--snapshot", type=int, metavar="N", help="Judge this snapshot of a BEARING.  [default: the latest ones]")
@plot_option
@json_option
@cache_option
def diagnose(
    name: str, geometry: str | None, snapshot: int | None, plot: Path | None, as_json: bool, cache: Path, **given: Any
) -> None:
    """Name the fault in one recording, or that of a cached bearing."""
    from rulcore.core.geometry import parse_geometry
    from rulcore.diagnosis.verdict import span_of

    known = {"speed_rpm": given.pop("rpm"), "geometry": geometry and parse_geometry(geometry)}
    if snapshot is None and Path(name).is_file():
        source, title, diagnosis = "file", name, _diagnose_file(Path(name), plot, **known, **given)
    elif any(value is not None for value in given.values()) or (geometry and not _is_held(cache, name)):
        raise click.UsageError(f"There is no file {name}." if snapshot is None else "--snapshot is for a BEARING.")
    else:
        from rulcore.monitoring.roster import latest_bearing, latest_neighbours

        bearing = latest_bearing(cache, name)
        diagnosis = rulcore.diagnose(bearing, snapshot=snapshot, others=latest_neighbours(cache, bearing), **known)
        source, name = "bearing", bearing.facts.full_name
        title = f"{name}, {span_of(diagnosis.snapshots)}"
        if plot:
            from rulcore.reporting import save_diagnosis_plot

            save_diagnosis_plot(plot, bearing, diagnosis)
    if as_json:
        print_json({source: name, **diagnosis.as_dict()})
        return
    click.echo(f"{title}\n{diagnosis.summary}\n")
    print_table(*diagnosis.table(), digits=1)


def _is_held(cache: Path, name: str) -> bool:
    from rulcore.cache.layout import folders_called, monitor_caches

    return any(folders_called(place, name) for place in (cache, *monitor_caches(cache)))


def _diagnose_file(
    path: Path,
    plot: Path | None,
    speed_rpm: Any,
    geometry: Any,
    sample_rate: float | None,
    columns: list[str] | None,
    tachometer: str | None,
    pulses_per_turn: int | None,
) -> "Diagnosis":
    from rulcore.recordings.signal_file import read_signal_file

    def column(text: str) -> str | int:
        return int(text) if text.isdecimal() else text

    if not geometry:
        raise click.UsageError(f"Diagnosing {path} needs --geometry BALLS,BALL_MM,PITCH_MM[,DEGREES], or fault orders.")
    chosen = [column(text) for text in columns or ()]
    file = read_signal_file(path, sample_rate=sample_rate, columns=chosen, tachometer=tachometer and column(tachometer))
    if speed_rpm is None:
        speed_rpm = file.speed_rpm if file.speeds_rpm is None or file.tachometer is not None else file.speeds_rpm
    if file.tachometer is None and (speed_rpm is None or pulses_per_turn):
        raise click.UsageError(
            f"{path} has no speed or tachometer. Give --rpm N, --rpm LOW-HIGH or --tachometer COLUMN."
        )
    judge = partial(rulcore.diagnose_signal, file.samples, file.sample_rate, geometry=geometry, channels=file.channels)
    try:
        diagnosis = judge(speed_rpm=speed_rpm, tachometer=file.tachometer, pulses_per_turn=pulses_per_turn or 1)
    except rulcore.RulcoreError as error:
        if file.tachometer is None or tachometer or pulses_per_turn or speed_rpm is None:
            raise click.ClickException(f"{path}: {error}") from error
        diagnosis = judge(speed_rpm=speed_rpm)  # Nobody asked for that column, so it must not cost the verdict.
        click.echo(f"{path}: its tachometer is not used. {error}", err=True)
    if plot:
        from rulcore.reporting.canvas import save_figure
        from rulcore.reporting.diagnosis_plots import plot_signal_diagnosis

        save_figure(plot, plot_signal_diagnosis(file.samples, file.sample_rate, diagnosis, name=path.name))
    return diagnosis


COMMANDS = [diagnose]
