"""The accuracy suite: ``python -m benchmarks.accuracy DATA...`` prints our figures beside the papers'."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import rulcore
from benchmarks import accuracy_diagnosis, accuracy_models, accuracy_onsets, accuracy_targets, accuracy_warnings
from benchmarks.study import Study, Table
from rulcore import RulcoreError
from rulcore.cli.options import POSITIVE, cache_option, comma_separated
from rulcore.cli.output import print_json
from rulcore.core.selection import Selection

PARTS: dict[str, Callable[[Study], Iterator[Table]]] = {
    "diagnosis": accuracy_diagnosis.last_verdicts,
    "onsets": accuracy_onsets.onsets,
    "warnings": accuracy_warnings.warnings,
    "rated-life": accuracy_onsets.rated_lives,
    "default": accuracy_models.default_model,
    "targets": accuracy_targets.targets,
    "paper-1": accuracy_models.paper_1,
    "paper-2": accuracy_models.paper_2,
    "within-bearing": accuracy_models.within_bearing,
    "sweeps": accuracy_models.sweeps,
}


@click.command()
@click.argument("data", nargs=-1, type=click.Path(exists=True, path_type=Path))
@cache_option
@click.option(
    "--parts",
    default=",".join(part for part in PARTS if part != "sweeps"),
    show_default=True,
    callback=comma_separated,
    metavar="A,B",
)
@click.option("--sweeps", is_flag=True, help="Add paper 2's tables 3, 4 and 7. The last wants a GPU.")
@click.option("--preset", type=click.Choice(["compact", "paper"]), default="compact", show_default=True)
@click.option("--seeds", type=click.IntRange(min=1), default=3, show_default=True, help="Runs of each network.")
@click.option("--epochs", type=click.IntRange(min=1), help="Train every network this long, for a quick trial.")
@click.option("--interval", type=POSITIVE, default=60, show_default=True, help="Seconds between the rows of a table.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of Markdown.")
def main(
    data: tuple[Path, ...],
    cache: Path,
    parts: list[str],
    sweeps: bool,
    preset: str,
    seeds: int,
    epochs: int | None,
    interval: float,
    as_json: bool,
) -> None:
    """Run every experiment that DATA allows: folders of recordings, tables of runs to failure, or labelled faults.

    With none, it uses all that is cached.

    Features and finished folds are kept in the cache, so a second run resumes.
    """
    if unknown := [part for part in parts if part not in PARTS]:
        raise click.BadParameter(f"There is no part {unknown[0]!r}. Choose from: {', '.join(PARTS)}.")
    chosen = [part for part in PARTS if part in parts or (sweeps and part == "sweeps")]
    training = f"{preset} preset, seeds: {seeds}" + (f", cut to {epochs} epochs" if epochs else "")
    results: dict[str, list[dict[str, Any]]] = {}

    def show(name: str, heading: str, tables: Iterator[Table]) -> None:
        results[name] = []
        if not as_json:
            click.echo(f"## {name}\n\n{heading}\n")
        for table in tables:
            results[name].append(asdict(table))
            if not as_json:
                click.echo(table.markdown() + "\n")

    labelled = [path for path in data if (path / accuracy_diagnosis.LABELS).is_file()]
    runs = tuple(path for path in data if path not in labelled)
    try:
        for path in labelled if "diagnosis" in chosen else ():
            show(path.name, "One recording of each bearing.", accuracy_diagnosis.labelled_faults(path))
        for dataset, bearings in _load(runs, cache, interval).items() if runs or not data else ():
            study = Study(rulcore.Cache(cache), bearings, seeds, preset, epochs)
            show(dataset, f"{len(bearings)} failed bearings. Networks: {training}.", _run(study, chosen))
    except RulcoreError as error:
        raise click.ClickException(str(error)) from error
    if as_json:
        print_json({"preset": preset, "seeds": seeds, "epochs": epochs, "datasets": results})


def _load(data: tuple[Path, ...], cache: Path, interval: float) -> dict[str, list[rulcore.Bearing]]:
    """The distinct failed runs of each data set."""
    names = []
    for path in data:
        if path.is_dir():
            names += rulcore.extract(path, cache=cache).bearings
        else:
            runs = rulcore.import_table(path, interval=interval, failed=True, cache=cache)
            names += [run.facts.full_name for run in runs]
    everyone = rulcore.Cache(cache).bearings()
    given = [rulcore.Cache(cache)[name] for name in dict.fromkeys(names)] or everyone
    return Selection(given, everyone).failed_runs_by_dataset(given)


def _run(study: Study, parts: list[str]) -> Iterator[Table]:
    """The tables of each part that the data allows, and last the reasons for the others."""
    skipped = []
    for part in parts:
        try:
            yield from PARTS[part](study)
        except RulcoreError as error:
            skipped.append(f"- `{part}`: {error}")
    if skipped:
        yield Table("Not run", [], "\n".join(skipped))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("rulcore").setLevel(logging.INFO)
    main()
