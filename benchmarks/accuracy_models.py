"""The parts of the accuracy suite that score models of remaining life."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import published
from benchmarks.published import xjtu_name
from benchmarks.study import Study, Table
from rulcore import Bearing
from rulcore.health import GROUPS_READ

Summary = dict[str, Any]
PROPOSED, *RIVALS = published.PAPER_2_SCORES
PAPER_2_METRICS = {"MAE": "mae", "MSE": "mse", "RMSE": "rmse", "MAPE": "mape", "R2": "r2", "MA": "ma"}
MINUTES = {
    "coverage": "coverage",
    "width (min)": "width_minutes",
    "interval score": "interval_score",
    "error (min)": "minutes_error",
}
WITHIN_BEARING = (
    "The training labels give away the time of failure, so `age` is exact and this says nothing of a new bearing."
)


def paper_1(study: Study) -> Iterator[Table]:
    """Its table 2, and the control on time-shuffled spectra."""
    study.require("envelope")
    proposed, *rivals = published.PAPER_1_MODELS
    models = _baselines_last(
        study.evaluate_networks({}, models=proposed, shuffled=True) | study.evaluate_networks({}, models=rivals)
    )
    papers = {
        name: published.PAPER_1_SCORES[name]
        for name in map(xjtu_name, study.bearings)
        if name in published.PAPER_1_SCORES
    }
    rows = _rmse_by_bearing(study, {label: summary for label, summary in models.items() if label != "constant"})
    for row in rows:
        row["paper 1"] = ", ".join(f"{scores[0]:.3f}" for scores in papers.get(row["bearing"], ())) or None
    note = (
        f"Paper 1's figures are for {', '.join(published.PAPER_1_MODELS)}, each trained on four bearings."
        if papers
        else ""
    )
    if {"Bearing2_4", "Bearing2_5"} & papers.keys():
        note += " They stand as printed, though its list of lives swaps Bearing2_4 and Bearing2_5."
    yield Table("Paper 1, leave one bearing out: RMSE", rows, note)

    means = dict(zip(published.PAPER_1_MODELS, np.mean(list(papers.values()), axis=0), strict=True)) if papers else {}
    columns = {"MAE": "mae", "Score": "score", "Score on %": "percent_score"}
    columns |= {"raw RMSE": "raw_rmse", "raw MAE": "raw_mae", "raw Score": "raw_score"}
    rows = [_headline(label, summary) | _pick(summary, columns) for label, summary in models.items()]
    for row in rows:
        row["paper 1: RMSE, MAE, Score"] = ", ".join(f"{mean:.3f}" for mean in means.get(row["model"], ())) or None
    yield Table("Paper 1: means over bearings", rows, "Raw figures are before the EWMA.")


def paper_2(study: Study) -> Iterator[Table]:
    """Its five models and two ablations, on bearings that they have not seen."""
    decomposition = _decomposition(study)
    models = _paper_2_models(study, decomposition, {})
    rows = [_headline(label, summary) | _pick(summary, PAPER_2_METRICS) for label, summary in models.items()]
    yield Table("Paper 2, leave one bearing out", rows, f"CEEMDAN is of the {decomposition}.")


def within_bearing(study: Study) -> Iterator[Table]:
    """Paper 2's table 6: on its bearing if that is here, and else on every bearing in the same proportions."""
    test = _paper_2_bearing(study)
    decomposition = "trend" if test else _decomposition(study)
    models = _paper_2_models(study, decomposition, {"start": 1}, within_bearing=True, test=test and [test])
    rows = []
    for label, summary in models.items():
        paper = ", ".join(map(str, published.PAPER_2_SCORES.get(label, ()))) if test else ""
        rows.append({"model": label} | _pick(summary, PAPER_2_METRICS) | {"sd of RMSE": summary["rmse_sd"]})
        rows[-1]["paper 2: MAE, MSE, RMSE, MAPE, R2"] = paper or None
    split = "Bearing3_1, snapshots 2284 to 2484 train" if test else "Each bearing is split in Bearing3_1's proportions"
    yield Table("Paper 2, within-bearing", rows, f"{split}; CEEMDAN is of the {decomposition}. {WITHIN_BEARING}")


def sweeps(study: Study) -> Iterator[Table]:
    """Paper 2's tables 3, 4 and 7: on its bearing, or else on the longest one with the starts in proportion."""
    test = _paper_2_bearing(study) or max(study.bearings, key=len)

    def start(snapshot: int) -> dict[str, int]:
        return {"train_from": min(round(snapshot * len(test) / published.PAPER_2_LIFE), len(test) - 4)}

    starts = [
        (start(first), {"RMSE": rmse, "MAPE": mape, "s": time}) for first, rmse, mape, time in published.START_SWEEP
    ]
    depths = [
        ({"convolutions": n}, {"MA": ma, "weights": size, "s": time}) for n, ma, size, time in published.DEPTH_SWEEP
    ]
    sizes = [
        (
            {"window": window, "epochs": study.epochs or epochs, "filters": filters, "units": units} | start(first),
            {"s": time},
        )
        for window, epochs, filters, units, first, time in published.SIZE_SWEEP
    ]
    options = {"models": PROPOSED, "within_bearing": True, "test": [test]}
    columns = {"RMSE": "rmse", "MAPE": "mape", "MA": "ma", "weights": "weights", "training (s)": "training_seconds"}
    for title, cases in (("start point", starts), ("convolution depth", depths), ("sizes", sizes)):
        rows = []
        for combination, paper in cases:
            models = study.evaluate_networks({"decomposition": "trend", "start": 1}, sweep=[combination], **options)
            theirs = {
                f"paper 2: {name}": value
                for name, value in paper.items()
                if xjtu_name(test) == published.PAPER_2_BEARING
            }
            rows.append(combination | _pick(next(iter(models.values())), columns) | theirs)
        yield Table(f"Paper 2, within {test.facts.name}: sweep of the {title}", rows)


def default_model(study: Study) -> Iterator[Table]:
    """The default model against the classic baselines, and what the earlier warning of each group adds."""
    models = study.evaluate(models=["default", "similarity", "exponential"])  # None draws random numbers.
    rows = _rmse_by_bearing(study, models)
    yield Table(
        "The default model, leave one bearing out: RMSE",
        [*rows, {"bearing": "mean"} | {label: summary["rmse"] for label, summary in models.items()}],
    )

    rows = []
    for label, summary in models.items():
        if "minutes_error" in summary:
            name = label + (" (uncalibrated)" if summary["calibrated"] is False else "")
            scores = {"PHM over snapshots": "phm_score", "alpha-lambda": "alpha_lambda"}
            rows.append(_headline(name, summary) | _pick(summary, MINUTES | scores))
            if "rmse_after_onset" in summary:
                late = {column: f"{key}_after_onset" for column, key in ({"RMSE": "rmse"} | MINUTES | scores).items()}
                rows.append({"model": f"{label}, after onset"} | _pick(summary, late))
    note = "The interval score is on log minutes; lower is better. PHM over snapshots is not the challenge's score."
    yield Table("Minutes left, with 90% intervals", rows, note)

    if groups := [group for group in GROUPS_READ[1:] if study.has(group)]:
        ablation = study.evaluate(sweep=[{"features": features} for features in ("statistics", *groups, groups)])
        rows = [
            _headline(label.removeprefix("default features="), summary) | _pick(summary, MINUTES)
            for label, summary in ablation.items()
            if summary["model"] == "default"
        ]
        note = "The groups from which a warning may come, beside the statistics."
        yield Table("The default model, by feature group", rows, note)


def _paper_2_models(study: Study, decomposition: str, settings: dict[str, Any], **options: Any) -> dict[str, Summary]:
    proposed = settings | {"decomposition": decomposition}
    ablations = [{}, {"decomposition": "none"}, {"attention": False}]
    models = study.evaluate_networks(proposed, models=PROPOSED, sweep=ablations, **options)
    return _baselines_last(models | study.evaluate_networks(settings, models=RIVALS, **options))


def _decomposition(study: Study) -> str:
    return "snapshot" if study.has("ceemdan") else "trend"


def _paper_2_bearing(study: Study) -> Bearing | None:
    return next((bearing for bearing in study.bearings if xjtu_name(bearing) == published.PAPER_2_BEARING), None)


def _baselines_last(models: dict[str, Summary]) -> dict[str, Summary]:
    return dict(sorted(models.items(), key=lambda item: item[0] in ("constant", "age")))


def _rmse_by_bearing(study: Study, models: dict[str, Summary]) -> list[dict[str, Any]]:
    return [
        {"bearing": bearing.facts.name}
        | {label: summary["bearings"][bearing.facts.full_name]["rmse"] for label, summary in models.items()}
        for bearing in study.bearings
    ]


def _headline(label: str, summary: Summary) -> dict[str, Any]:
    gain = summary.get("versus_age")
    versus = gain and "{difference:+.3f} ({low:+.3f} to {high:+.3f})".format(**gain)
    return {"model": label, "RMSE": summary["rmse"], "sd": summary["rmse_sd"], "minus age (95%)": versus}


def _pick(summary: Summary, columns: dict[str, str]) -> dict[str, Any]:
    return {column: summary.get(key) for column, key in columns.items()}
