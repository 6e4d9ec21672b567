"""The train and predict commands."""

from dataclasses import replace
from pathlib import Path

import click

import rulcore
from rulcore.cli.model_options import (
    bearings_option,
    dataset_option,
    find_bearings,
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
@bearings_option("Train on these. By default, on every failed bearing of the data set.")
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
    from rulcore.core.selection import failed_runs
    from rulcore.prognosis.model import check_replaceable, check_savable
    from rulcore.prognosis.registry import as_estimator

    check_replaceable(file)
    check_savable(estimator := as_estimator(model, preset, settings))
    store = rulcore.Cache(cache)
    named = find_bearings(store, bearings, dataset)
    chosen = named or store.bearings(dataset)
    datasets = sorted({bearing.facts.dataset for bearing in chosen if bearing.facts.failed})
    if len(datasets) > 1 and not named:
        raise RulcoreError(f"The cache has several data sets: {', '.join(datasets)}. Choose one with --dataset.")
    runs = failed_runs(chosen, store.bearings() if named or dataset else (), required=named)
    trained = rulcore.train(runs, model=estimator, seed=seed)
    replace(trained, cache=str(cache.resolve())).save(file)
    if as_json:
        about = {
            "file": str(file),
            "model": trained.name,
            "preset": trained.preset,
            "settings": trained.settings,
            "seed": seed,
        }
        print_json(about | {"bearings": trained.bearings, "feature_settings": trained.feature_settings})
    else:
        click.echo(f"Trained the {trained.name} model on {', '.join(trained.bearings)}.\nSaved it to {file}.")


@click.command()
@click.argument("file", type=FILE)
@click.argument("bearing")
@own_class_option
@plot_option
@cache_option
@json_option
def predict(file: Path, bearing: str, own: str | None, plot: Path | None, cache: Path, as_json: bool) -> None:
    """Predict BEARING's remaining life at each snapshot with the model in FILE."""
    from rulcore.evaluation.metrics import rmse

    store = rulcore.Cache(cache)
    subject = store[bearing]
    model = rulcore.load_model(file, own)
    if set(model.bearings) <= set(store.names()):  # A refusal's train command then names this cache, not the old one.
        model = replace(model, cache=str(cache))
    prediction = model.predict(subject)
    columns = {"snapshot": prediction.snapshots, "age_minutes": subject.age_minutes}
    columns |= prediction.values
    error = None
    if subject.facts.failed:
        columns["true_fraction"] = subject.fraction
        error = rmse(subject.fraction, prediction.fraction)
    if plot:
        from rulcore.reporting import save_prediction_plot

        save_prediction_plot(plot, subject, prediction)

    rows, notes = list(zip(*columns.values(), strict=True)), subject.signal_notes()
    if as_json:
        about = {"bearing": subject.facts.full_name, "model": model.name, "calibrated": prediction.calibrated}
        named_rows = [dict(zip(columns, row, strict=True)) for row in rows]
        print_json(about | {"rmse": error, "notes": notes, "rows": named_rows})
        return
    print_table(list(columns), rows)
    latest = prediction.describe()
    click.echo(f"\n{subject.facts.full_name} at snapshot {subject.snapshots[-1]}, by the {model.name} model: {latest}.")
    if error is not None:
        click.echo(f"RMSE of the life fraction: {error:.3f}")
    for note in notes:
        click.echo(f"Note: {note}.")


COMMANDS = [train, predict]
