"""Options of the commands that train models."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import rulcore
from rulcore.cli.options import comma_separated
from rulcore.core.errors import RulcoreError

if TYPE_CHECKING:
    from rulcore import Bearing, Cache
    from rulcore.prognosis import Model


def key_values(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """The callback of a repeatable option that takes ``KEY=VALUE``."""
    result = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise click.BadParameter(f"{pair!r} is not of the form {parameter.metavar}.")
        if key in result:
            raise click.BadParameter(f"{key} is given twice.")
        result[key] = value
    return result


def bearings_option(purpose: str) -> Callable[..., Any]:
    return click.option("--bearings", metavar="A,B", callback=comma_separated, help=purpose)


def dataset_option(purpose: str) -> Callable[..., Any]:
    return click.option("--dataset", metavar="NAME", help=purpose)


preset_option = click.option(
    "--preset",
    default="compact",
    show_default=True,
    metavar="NAME",
    help="compact, or paper for a network's published sizes.",
)
own_class_option = click.option(
    "--model", "own", metavar="MODULE:NAME", help="Your own Estimator, if FILE was saved from one."
)
class_option = click.option(
    "--class", "own", metavar="MODULE:NAME", help="Your own Estimator, if the model was saved from one."
)
set_option = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=key_values, help="Change a setting; repeatable."
)


def given_model(file: Path | None, own: str | None) -> "Model | None":
    """The model that ``--model FILE`` and ``--class`` name."""
    if own and not file:
        raise click.UsageError("--class goes with --model, which names the file.")
    return rulcore.load_model(file, own) if file else None


def of_chosen_dataset(cache: "Cache", everyone: list["Bearing"], dataset: str | None) -> list["Bearing"]:
    """Those that ``--dataset`` names, without loading them again. If there is none, the cache says what it holds."""
    return [bearing for bearing in everyone if dataset in (None, bearing.facts.dataset)] or cache.bearings(dataset)


def find_bearings(cache: "Cache", names: list[str] | None, dataset: str | None) -> list["Bearing"]:
    """The bearings that ``--bearings`` names, if it was given. With ``--dataset``, bare names are looked up there."""
    if names == []:
        raise RulcoreError("--bearings names no bearing. Give some, as in --bearings Bearing1_2,Bearing1_3.")
    full_names = [name if dataset is None or "/" in name else f"{dataset}/{name}" for name in names or ()]
    found = [cache[name] for name in full_names]
    return list({bearing.facts.full_name: bearing for bearing in found}.values())
