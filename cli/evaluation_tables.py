"""An evaluation as tables for the terminal."""

from typing import TYPE_CHECKING, Any

import click

from rulcore.cli.output import print_table

if TYPE_CHECKING:
    from rulcore.evaluation import Evaluation

Summaries = dict[str, dict[str, Any]]
HEADER_WIDTH = 100
_FRACTION = {
    "MAE": "mae",
    "MSE": "mse",
    "MAPE": "mape",
    "MA": "ma",
    "R2": "r2",
    "Score": "score",
    "Score on %": "percent_score",
}
_MINUTES = {
    "error (min)": "minutes_error",
    "PHM 2012": "phm_score",
    "alpha-lambda": "alpha_lambda",
    "coverage": "coverage",
    "width (min)": "width_minutes",
    "interval score": "interval_score",
}


def print_evaluation(evaluation: "Evaluation") -> None:
    for index, (dataset, part) in enumerate(evaluation.by_dataset().items()):
        models = part.summary()
        click.echo(("\n\n" if index else "") + f"{dataset}, {part.protocol}.")
        if sum(len(label) + 2 for label in models) > HEADER_WIDTH:
            models = {f"[{number}] {label}": summary for number, (label, summary) in enumerate(models.items(), start=1)}
            headings = [label.split()[0] for label in models]
        else:
            headings = list(models)
        _print_bearings(models, headings, dataset, part.within_bearing)
        _print_means(models)
        _print_gains(models)
        contenders = [summary for summary in models.values() if summary["model"] not in ("constant", "age")]
        if not contenders or any("minutes_error" in summary for summary in contenders):
            _print_minutes(models)


def _print_bearings(models: Summaries, headings: list[str], dataset: str, within_bearing: bool) -> None:
    click.echo(
        "\nRMSE of the life fraction" + (", which is 1 at the first training snapshot" if within_bearing else "")
    )
    rows = [
        [name.removeprefix(f"{dataset}/"), *(summary["bearings"][name]["rmse"] for summary in models.values())]
        for name in next(iter(models.values()))["bearings"]
    ]
    rows.append(["mean", *(summary["rmse"] for summary in models.values())])
    rows.append(["seeds", *(summary["seeds"] for summary in models.values())])
    rows.append(["sd over seeds", *(summary["rmse_sd"] for summary in models.values())])
    print_table(["bearing", *headings], rows)


def _print_means(models: Summaries) -> None:
    click.echo("\nMeans over bearings (MAPE and MA leave out the last snapshot, where the truth is 0)")
    rows = [
        [label + suffix, *(summary[prefix + key] for key in ("rmse", *_FRACTION.values()))]
        for label, summary in models.items()
        for prefix, suffix in (("", ""), ("raw_", ", before smoothing"))
        if f"{prefix}rmse" in summary
    ]
    print_table(["model", "RMSE", *_FRACTION], rows, digits=4)


def _print_gains(models: Summaries) -> None:
    click.echo("\nRMSE minus that of age, with a 95% interval")
    rows = []
    for label, summary in models.items():
        if gain := summary.get("versus_age"):
            better = f"{gain['better_on']} of {len(summary['bearings'])}"
            cost = [summary["training_seconds"], summary["weights"]]
            rows.append([label, gain["difference"], gain["low"], gain["high"], better, summary["pool"], *cost])
    print_table(["model", "difference", "low", "high", "better on", "pool", "training (s)", "weights"], rows)


def _print_minutes(models: Summaries) -> None:
    click.echo("\nMinutes left, with 90% intervals (the interval score is on log minutes; lower is better)")
    rows = []
    for label, summary in models.items():
        for suffix, stage in (("", "all"), ("_after_onset", "after onset")):
            if f"minutes_error{suffix}" in summary:
                note = "uncalibrated" if summary["calibrated"] is False else ""
                rows.append([label, stage, *(summary.get(key + suffix) for key in _MINUTES.values()), note])
    print_table(["model", "snapshots", *_MINUTES, ""], rows)
