"""The train and predict commands."""

from dataclasses import replace
from pathlib import Path

import click

import rulcore
from rulcore.cli.model_options import (
    bearings_option,
    dataset_option,
    find_bearings,
    of_chosen_dataset,
    own_class_option,
    preset_option,
    set_option,
)
from rulcore.cli.options import FILE, cache_option, json_option, plot_option, seed_option
from rulcore.cli.output import print_json, print_table
from rulcore.core.errors import RulcoreError


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--model", default="default", show_default=True, metavar="NAME", help="Such as gru, or your own as MODULE:NAME."
)
@bearings_option("Train on these. By default, on every bearing of the data set.")
@dataset_option("The data set to train on, if the cache has several.")
@preset_option
@set_option
@seed_option
@cache_option
@json_option
def train(
    file: Path,
    model: str,
    bearings: list[str] | None,
    dataset: str | None,
    preset: str,
    settings: dict[str, str],
    seed: int,
    cache: Path,
    as_json: bool,
) -> None:
    """Train a model of remaining life and save it to FILE."""
    from rulcore.core.selection import Selection, list_names
    from rulcore.prognosis.model import check_replaceable, check_savable
    from rulcore.prognosis.registry import as_estimator

    check_replaceable(file)
    check_savable(estimator := as_estimator(model, preset, settings))
    store = rulcore.Cache(cache)
    named = find_bearings(store, bearings, dataset)
    everyone = store.bearings()
    chosen = named or of_chosen_dataset(store, everyone, dataset)
    datasets = sorted({bearing.facts.dataset for bearing in chosen if bearing.facts.failed})
    datasets = datasets or sorted({bearing.facts.dataset for bearing in chosen if estimator.learns_from_running})
    if len(datasets) > 1 and not named:
        raise RulcoreError(f"The cache has several data sets: {', '.join(datasets)}. Choose one with --dataset.")
    chosen = named or [bearing for bearing in chosen if bearing.facts.dataset in datasets] or chosen
    selection = Selection(chosen, everyone)
    runs, running = selection.lives(chosen, censored=estimator.learns_from_running, required=named)
    trained = rulcore.train([*runs, *running], model=estimator, seed=seed)
    replace(trained, cache=str(cache.resolve())).save(file)
    if as_json:
        about = {
            "file": str(file),
            "model": trained.name,
            "preset": trained.preset,
            "settings": trained.settings,
            "seed": seed,
        }
        about |= {"bearings": trained.bearings, "running": [run.name for run in trained.running]}
        print_json(about | {"feature_settings": trained.feature_settings})
        return
    click.echo(f"Trained the {trained.name} model on {', '.join(trained.bearings) or 'no failed bearing'}.")
    if running:
        click.echo(f"Counted as still running (see `rulcore mark`): {list_names(running)}.")
    if not runs and trained.settings.get("expected_life_hours") is None:
        click.echo(
            "With no failure to learn from, it goes by a bearing's expected_life_hours or its rated life (L10), and "
            "else gives a time only once damage grows. To state a life for all, add --set expected_life_hours=HOURS."
        )
    click.echo(f"Saved it to {file}.")


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="[FILE] BEARING")
@own_class_option
@plot_option
@cache_option
@json_option
def predict(names: tuple[str, ...], own: str | None, plot: Path | None, cache: Path, as_json: bool) -> None:
    """Predict BEARING's remaining life at each snapshot with the model in FILE.

    Without FILE, the default model learns from the other bearings of the data set.
    """
    import numpy as np

    from rulcore.evaluation import held_out_prediction, rmse

    *files, bearing = names
    if len(files) > 1 or (not files and (own or Path(bearing).is_file())):
        raise click.UsageError("Give a model FILE and one BEARING, or a BEARING alone.")
    store = rulcore.Cache(cache)
    subject = store[bearing]
    if files:
        model = rulcore.load_model(files[0], own)
        if set(model.bearings) <= set(store.names()):  # A refusal's train command then names this cache.
            model = replace(model, cache=str(cache))
        name, prediction = model.name, model.predict(subject)
    else:
        name, prediction = "default", held_out_prediction(subject, store.bearings(subject.facts.dataset))
    columns = {"snapshot": prediction.snapshots, "age_minutes": subject.age_minutes}
    columns |= prediction.values
    error = None
    if subject.facts.failed:
        columns["true_fraction"] = subject.fraction
        error = None if np.isnan(prediction.fraction).any() else rmse(subject.fraction, prediction.fraction)
    if plot:
        from rulcore.reporting import save_prediction_plot

        save_prediction_plot(plot, subject, prediction)

    rows, notes = list(zip(*columns.values(), strict=True)), subject.signal_notes()
    if as_json:
        about = {"bearing": subject.facts.full_name, "model": name, "calibrated": prediction.calibrated}
        about |= {"basis": prediction.basis}
        named_rows = [dict(zip(columns, row, strict=True)) for row in rows]
        print_json(about | {"rmse": error, "notes": notes, "rows": named_rows})
        return
    if estimated := [row for row, fraction in zip(rows, prediction.fraction, strict=True) if not np.isnan(fraction)]:
        print_table(list(columns), estimated)
        click.echo()
    latest = prediction.describe()
    click.echo(f"{subject.facts.full_name} at snapshot {subject.snapshots[-1]}, by the {name} model: {latest}.")
    if error is not None:
        click.echo(f"RMSE of the life fraction: {error:.3f}")
    if not estimated:
        click.echo("For a time before damage shows, state expected_life_hours in rulcore.toml or in `train --set`.")
    for note in notes:
        click.echo(f"Note: {note}.")


COMMANDS = [train, predict]
