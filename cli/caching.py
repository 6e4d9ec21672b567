"""The commands that fill the cache and show what it holds."""

import os
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import rulcore
from rulcore.cli.model_options import key_values
from rulcore.cli.options import FILE, POSITIVE, cache_option, comma_separated, json_option, recording_options
from rulcore.cli.output import print_json, print_table
from rulcore.core.group_names import BUILT_IN_GROUPS, DEFAULT_GROUPS

outcome_option = click.option("--failed/--running", default=None, help="Whether the runs ended in failure.")
same_run_option = click.option(
    "--same-run", is_flag=True, help="Take this for the cached run of that name, though its values do not show it."
)
time_format_option = click.option(
    "--time-format", metavar="FORMAT", help="How dates are written, such as %d-%m-%y_%H-%M, where that is not clear."
)


def features_option(purpose: str) -> Callable[..., Any]:
    return click.option("--features", callback=comma_separated, metavar="G,G", help=purpose)


@click.command("extract")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@features_option(
    f"Groups beside statistics: {', '.join(BUILT_IN_GROUPS[1:])}, tagged ones, or your own as MODULE:NAME. "
    f"At first {', '.join(DEFAULT_GROUPS[1:])}; later the cached ones."
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="GROUP.KEY=VALUE",
    callback=key_values,
    help="Change a group's setting, as in entropy.m=3. With entropy_m3.m=3 the variant is kept beside it. Repeatable.",
)
@click.option(
    "--samples",
    metavar="N|all",
    help="Samples of each snapshot for the entropies and decompositions. At first all, but 2048 for ceemdan.",
)
@click.option("--workers", type=click.IntRange(min=1), help="Threads to use; all cores by default.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers see DATA.")
@recording_options
@time_format_option
@click.option("--dataset", metavar="NAME", help="The name to file the bearings under.")
@click.option("--snapshot-samples", type=click.IntRange(min=1), help="Cut a long recording into snapshots this long.")
@outcome_option
@same_run_option
@click.option("--skip-bad", is_flag=True, help="Record bad files as missing instead of failing.")
@cache_option
@json_option
def extract_command(data: Path, as_json: bool, **options: Any) -> None:
    """Compute the features of recordings into the cache.

    DATA is a data set's root, any folder on the way down, or one bearing. A rerun computes only what is missing or
    changed, and keeps the options that it does not name.
    """
    if options["workers"]:
        threads = min(options["workers"], os.cpu_count() or 1)
        os.environ.setdefault("POLARS_MAX_THREADS", str(threads))  # It parses large files on its own pool.
    started = time.perf_counter()
    extraction = rulcore.extract(data, **options)
    seconds = time.perf_counter() - started
    if as_json:
        print_json(asdict(extraction) | {"seconds": seconds})
        return
    for problem in extraction.skipped:
        click.echo(f"Recorded as missing: {problem}", err=True)
    click.echo(
        f"Bearings: {len(extraction.bearings)}. Snapshots: {extraction.snapshots}, of which {extraction.computed} "
        f"computed now, in {seconds:.1f} s. Cache: {options['cache']}"
    )


@click.command("import")
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--interval", type=POSITIVE, metavar="SECONDS", help="The time between snapshots, if the table has no times."
)
@time_format_option
@click.option("--dataset", metavar="NAME", help="The name to file the bearings under; the table's by default.")
@outcome_option
@same_run_option
@cache_option
@json_option
def import_command(table: Path, as_json: bool, **options: Any) -> None:
    """Put a table of per-snapshot features into the cache."""
    bearings = rulcore.import_table(table, **options)
    snapshots = sum(map(len, bearings))
    if as_json:
        print_json({"bearings": [bearing.facts.full_name for bearing in bearings], "snapshots": snapshots})
    else:
        click.echo(f"Bearings: {len(bearings)}. Snapshots: {snapshots}. Cache: {options['cache']}")


@click.command("join")
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--group", default="joined", show_default=True, metavar="NAME", help="The group that holds the columns.")
@click.option("--dataset", metavar="NAME", help="The bearings' data set, where their names are not unique.")
@time_format_option
@cache_option
def join_command(table: Path, **options: Any) -> None:
    """Add a table's columns to bearings in the cache."""
    for bearing in rulcore.join_table(table, **options):
        click.echo(f"{bearing.facts.full_name}: {', '.join(bearing.group(options['group']).columns)}")


@click.command("info")
@cache_option
@json_option
def info_command(cache: Path, as_json: bool) -> None:
    """Show what the cache holds."""
    bearings = rulcore.Cache(cache).summary()
    if as_json:
        print_json({"cache": str(cache), "bearings": bearings})
    elif not bearings:
        click.echo(f"{cache} holds no bearings. Run `rulcore extract DATA`.")
    else:
        header = ("dataset", "bearing", "condition", "snapshots", "outcome", "MB", "features")
        print_table(header, map(_info_row, bearings), digits=1)
        for bearing in bearings:
            for note in filter(None, [*bearing["notes"], bearing["error"]]):
                click.echo(f"{bearing['dataset']}/{bearing['name']}: {note}")


def _info_row(bearing: dict[str, Any]) -> tuple[Any, ...]:
    groups = []
    for name, group in bearing["groups"].items():
        remarks = [f"{group['settings']['samples']} samples"] if "samples" in group["settings"] else []
        if group["snapshots"] < bearing["snapshots"]:
            remarks.append(f"only {group['snapshots']} snapshots")
        groups.append(f"{name} ({', '.join(remarks)})" if remarks else name)
    names = (bearing["dataset"], bearing["name"], bearing.get("condition") or None)
    return (*names, bearing["snapshots"], bearing.get("outcome"), bearing["bytes"] / 1e6, ", ".join(groups))


@click.command("export")
@click.argument("out", type=FILE)
@click.option("--dataset", metavar="NAME", help="Only this data set.")
@cache_option
def export_command(out: Path, **options: Any) -> None:
    """Write the scalar features to OUT.csv or OUT.parquet."""
    click.echo(f"Wrote {rulcore.export_table(out, **options)} rows to {out}")


@click.command("mark")
@click.argument("bearings", nargs=-1, required=True)
@outcome_option
@click.option(
    "--replaced/--not-replaced", default=None, help="Keep the life so far apart and start a new one; or undo that."
)
@click.option(
    "--at", metavar="DATE|N", help="When it was replaced, or the new one's first snapshot; else after the last."
)
@cache_option
def mark_command(bearings: tuple[str, ...], cache: Path, **words: Any) -> None:
    """Say that bearings have failed, are running or were replaced.

    For the outcome, a data set's name stands for all its bearings. With --replaced, the outcome is the old bearing's.
    """
    if words["failed"] is None and words["replaced"] is None:
        raise click.UsageError("Give --failed, --running or --replaced.")
    if words["at"] is not None and not words["replaced"]:
        raise click.UsageError("--at goes with --replaced.")
    store = rulcore.Cache(cache)
    for name in bearings:
        for marked in store.mark(name, **words):
            if words["replaced"] is None:
                click.echo(f"{marked}: {'failed' if words['failed'] else 'running'}")
            else:
                life = store[marked]
                sequel = " Later ones make a new life." if words["replaced"] else ""
                click.echo(f"{marked}: {life.facts.outcome}, with {len(life)} snapshots.{sequel}")


@click.command("rename")
@click.argument("bearing")
@click.argument("new_name")
@cache_option
def rename_command(bearing: str, new_name: str, cache: Path) -> None:
    """Keep a cached bearing under another name.

    This frees its name for a new bearing that is recorded in the same folder.
    """
    click.echo(f"{bearing} is now {rulcore.Cache(cache).rename(bearing, new_name)}")


@click.command("remove")
@click.argument("bearings", nargs=-1, required=True)
@features_option("Delete only these feature groups.")
@cache_option
def remove_command(bearings: tuple[str, ...], features: list[str] | None, cache: Path) -> None:
    """Delete bearings from the cache.

    Their recordings are not touched, but the features of archived ones are gone for good.
    """
    if features == []:
        raise click.UsageError("--features names no group.")
    for name in rulcore.Cache(cache).remove(*bearings, groups=features or ()):
        click.echo(f"Removed {', '.join(features)} of {name}" if features else f"Removed {name}")


COMMANDS = [
    extract_command,
    import_command,
    join_command,
    info_command,
    export_command,
    mark_command,
    rename_command,
    remove_command,
]
