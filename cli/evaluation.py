"""The evaluate and measures commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import rulcore
from rulcore.cli.model_options import (
    bearings_option,
    dataset_option,
    find_bearings,
    key_values,
    of_chosen_dataset,
    preset_option,
    set_option,
)
from rulcore.cli.options import FILE, cache_option, comma_separated, json_option, plot_option, seed_option
from rulcore.cli.output import print_json, print_table
from rulcore.core.errors import RulcoreError

_COUNT = click.IntRange(min=1)


@click.command()
@click.option(
    "--model",
    "models",
    default="default",
    show_default=True,
    metavar="NAME,NAME",
    callback=comma_separated,
    help="The models to score beside the two baselines. Give your own as MODULE:NAME.",
)
@click.option(
    "--protocol",
    type=click.Choice(["leave-one-out", "holdout", "cross-dataset", "phm2012", "within-bearing"]),
    help="What trains and what is scored. By default leave-one-out, or holdout with --test.",
)
@click.option(
    "--train", metavar="A,B", callback=comma_separated, help="With --test: train on these bearings or data sets."
)
@click.option("--test", metavar="A,B", callback=comma_separated, help="Score these bearings or data sets. None trains.")
@click.option(
    "--label",
    type=click.Choice(["linear", "onset"]),
    default="linear",
    show_default=True,
    help="The life fraction falls from the start, or stays at 1 until the alarm.",
)
@click.option(
    "--pool",
    type=click.Choice(["condition", "dataset", "other-conditions"]),
    help="The bearings that train. By default, the condition for a network and the data set for other models.",
)
@click.option(
    "--seeds", type=_COUNT, default=1, show_default=True, metavar="N", help="Runs of each model, from --seed up."
)
@seed_option
@dataset_option("Evaluate only this data set.")
@bearings_option("Score only these. The others still train.")
@preset_option
@set_option
@click.option(
    "--sweep",
    multiple=True,
    metavar="KEY=A,B",
    callback=key_values,
    help="Try each value of a setting; repeat for a grid.",
)
@click.option("--shuffled", is_flag=True, help="Add a control whose features are shuffled in time.")
@click.option(
    "--lead-minutes", default="", metavar="A,B", help="Score replacing when minutes_low falls under these lead times."
)
@click.option("--within-bearing", is_flag=True, help="Train on one part of a life and test on the rest.")
@click.option("--train-from", type=_COUNT, metavar="N", help="The first training snapshot, within a bearing.")
@click.option("--train-until", type=_COUNT, metavar="N", help="The last training snapshot, within a bearing.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "csv", "markdown", "latex"]),
    default="text",
    show_default=True,
    help="How to print the tables.",
)
@click.option(
    "--table",
    type=click.Choice(["bearings", "means", "versus-age", "minutes", "decisions", "challenge", "cut-offs"]),
    help="Only this table. CSV holds one: by default means, or challenge under phm2012.",
)
@click.option(
    "--save",
    type=FILE,
    multiple=True,
    help="Save the scores with their data, settings, seeds and versions (.json), or tables (.csv, .md, .tex).",
)
@plot_option
@cache_option
@json_option
def evaluate(
    dataset: str | None,
    bearings: list[str] | None,
    protocol: str | None,
    train: list[str] | None,
    test: list[str] | None,
    sweep: dict[str, str],
    style: str,
    table: str | None,
    save: tuple[Path, ...],
    plot: Path | None,
    cache: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Score models on bearings that they have not seen."""
    from rulcore.evaluation.record import check_target
    from rulcore.evaluation.score_tables import check_table

    if as_json and (style != "text" or (table and not save)):
        raise click.UsageError("--json prints everything, so it goes with neither --format nor --table.")
    if test is not None and (bearings is not None or protocol in ("leave-one-out", "within-bearing")):
        raise click.UsageError(
            "Give either --test, whose bearings never train, or --bearings, which narrows the scoring."
        )
    if train is not None and test is None:
        raise click.UsageError("--train goes with --test, which names the bearings to score.")
    check_table(table, protocol == "phm2012")
    store = rulcore.Cache(cache)
    everyone = store.bearings()
    for path in save:
        check_target(path, everyone)
    offered = of_chosen_dataset(store, everyone, dataset)
    training, scored = offered, find_bearings(store, bearings, dataset)
    if test is not None:
        scored = _chosen("--test", test, store, offered, dataset, keep_running=protocol == "phm2012")
    if train is not None:
        names = {bearing.facts.full_name for bearing in scored if protocol != "phm2012"}
        training = [b for b in _chosen("--train", train, store, offered, dataset) if b.facts.full_name not in names]
        if not training:
            raise RulcoreError("--train names only bearings that --test names too, and those never train.")
    evaluation = rulcore.evaluate(
        training,
        protocol=protocol or (None if test is None else "holdout"),
        test=scored,
        known=everyone,
        sweep={key: [value.strip() for value in values.split(",")] for key, values in sweep.items()},
        cache=store.folder,
        **options,
    )
    for path in save:
        evaluation.save(path, table)
    if plot:
        from rulcore.reporting import save_evaluation_plot

        save_evaluation_plot(plot, evaluation)
    if as_json:
        print_json(evaluation.to_dict())
    else:
        click.echo(getattr(evaluation, f"to_{style}")(table).removesuffix("\n"))


def _chosen(
    option: str,
    names: list[str],
    store: "rulcore.Cache",
    offered: list["rulcore.Bearing"],
    dataset: str | None,
    *,
    keep_running: bool = False,
) -> list["rulcore.Bearing"]:
    """The bearings that an option names. The name of a data set stands for its failed bearings."""
    found = []
    for name in names:
        members = [bearing for bearing in offered if bearing.facts.dataset == name]
        found += (
            [b for b in members if keep_running or b.facts.failed] or members or find_bearings(store, [name], dataset)
        )
    if not found:
        raise RulcoreError(f"{option} names no bearing. Give some, as in {option} Bearing1_2,Bearing1_3.")
    return list({bearing.facts.full_name: bearing for bearing in found}.values())


@click.command()
@click.argument("features", nargs=-1)
@click.option(
    "--index",
    "methods",
    metavar="METHOD,METHOD",
    callback=comma_separated,
    help="Rate these health indices: statistics, dae, pca.",
)
@dataset_option("Rate only this data set.")
@cache_option
@json_option
def measures(
    features: tuple[str, ...], methods: list[str] | None, dataset: str | None, cache: Path, as_json: bool
) -> None:
    """Rate features by monotonicity, trendability and prognosability.

    FEATURES are columns such as horizontal_rms. With none and no --index, all are rated.
    """
    from rulcore.evaluation import rate_indicators

    ratings = rate_indicators(rulcore.Cache(cache).bearings(dataset), features=features, indices=methods or ())
    if as_json:
        print_json({"rows": [asdict(rating) for rating in ratings]})
    else:
        print_table(list(asdict(ratings[0])), [list(asdict(rating).values()) for rating in ratings])


COMMANDS = [evaluate, measures]
