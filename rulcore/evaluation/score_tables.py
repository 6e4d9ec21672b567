"""The tables of an evaluation, each defined once for the terminal, CSV, Markdown, LaTeX and notebooks."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rulcore.core.errors import RulcoreError
from rulcore.core.text_tables import Table
from rulcore.prognosis.estimators.baselines import BASELINES

if TYPE_CHECKING:
    from rulcore.evaluation.results import Evaluation

Summaries = dict[str, dict[str, Any]]
HEADER_WIDTH = 100
LABELS = {
    "linear": "linear label",
    "onset": "onset label (1 until the alarm)",
    "within-bearing": "label of 1 at the first training snapshot",
}
_FRACTION = {
    "RMSE": "rmse",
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
    "PHM over snapshots": "phm_score",
    "alpha-lambda": "alpha_lambda",
    "coverage": "coverage",
    "width (min)": "width_minutes",
    "interval score": "interval_score",
}
DECISIONS = {
    "lead (min)": "lead_minutes",
    "prevented": "prevented",
    "in time": "in_time",
    "life used": "life_used",
    "fixed age: prevented": "fixed_age_prevented",
    "fixed age: life used": "fixed_age_life_used",
}
_CUT_OFF = {
    "true (s)": "true_seconds",
    "predicted (s)": "predicted_seconds",
    "error (%)": "percent_error",
}


def _bearings(models: Summaries) -> Table:
    names = list(next(iter(models.values()))["bearings"])
    rows = [
        [short, *(summary["bearings"][name]["rmse"] for summary in models.values())]
        for name, short in zip(names, _short(names), strict=True)
    ]
    for heading, key in (("mean", "rmse"), ("seeds", "seeds"), ("sd over seeds", "rmse_sd")):
        rows.append([heading, *(summary[key] for summary in models.values())])
    return Table(["bearing", *models], rows, "RMSE of the life fraction")


def _means(models: Summaries) -> Table:
    rows = [
        [model + suffix, *(summary[prefix + key] for key in _FRACTION.values())]
        for model, summary in models.items()
        for prefix, suffix in (("", ""), ("raw_", ", before smoothing"))
        if f"{prefix}rmse" in summary
    ]
    title = "Means over bearings (MAPE and MA leave out the last snapshot, where the truth is 0)"
    title += ". Score is paper 1's, and not that of the PHM 2012 challenge"
    return Table(["model", *_FRACTION], rows, title, digits=4)


def _versus_age(models: Summaries) -> Table:
    rows = []
    for model, summary in models.items():
        if gain := summary.get("versus_age"):
            better = f"{gain['better_on']} of {len(summary['bearings'])}"
            cost = [summary["training_seconds"], summary["weights"]]
            rows.append([model, gain["difference"], gain["low"], gain["high"], better, summary["pool"], *cost])
    header = ["model", "difference", "low", "high", "better on", "pool", "training (s)", "weights"]
    return Table(header, rows, "RMSE minus that of age, with a 95% interval")


def _minutes(models: Summaries) -> Table:
    rows = []
    for model, summary in models.items():
        for suffix, stage in (("", "all"), ("_after_onset", "after onset")):
            if f"minutes_error{suffix}" in summary:
                note = "uncalibrated" if summary["calibrated"] is False else ""
                rows.append([model, stage, *(summary.get(key + suffix) for key in _MINUTES.values()), note])
    title = (
        "Minutes left, with 90% intervals (the interval score is on log minutes; lower is better).\n"
        '"PHM over snapshots" is a mean over all snapshots, and not the challenge\'s score'
    )
    return Table(["model", "snapshots", *_MINUTES, "note"], rows, title)


def _decisions(models: Summaries) -> Table:
    rows = [
        [model, *(scores[key] for key in DECISIONS.values())]
        for model, summary in models.items()
        for scores in summary.get("decisions", ())
    ]
    if not rows:
        raise RulcoreError("Decisions are scored on whole lives, so under neither within-bearing nor phm2012.")
    title = "Replacing when minutes_low falls under the lead time: the shares of failures prevented and of life used"
    return Table(["model", *DECISIONS], rows, title)


def _challenge(models: Summaries) -> Table:
    key = "partial_score" if "partial_score" in next(iter(models.values())) else "challenge_score"
    rows = [
        [model, summary[key], summary["seeds"], summary[f"{key}_sd"], len(summary["bearings"]), summary["minutes_from"]]
        for model, summary in models.items()
    ]
    header = ["model", key.replace("_", " "), "seeds", "sd over seeds", "test bearings", "time left from"]
    what = "The PHM 2012 challenge's score" if key == "challenge_score" else "A partial score, not the challenge's"
    return Table(header, rows, f"{what}, from 0 to 1 (higher is better)", digits=4)


def _cut_offs(models: Summaries) -> Table:
    rows = [
        [model, name, own["scored_snapshots"][1], *map(own.get, _CUT_OFF.values()), own["challenge_score"], own["note"]]
        for model, summary in models.items()
        for name, own in zip(_short(list(summary["bearings"])), summary["bearings"].values(), strict=True)
    ]
    title = "The prediction at each cut-off (a negative error is late)"
    return Table(["model", "bearing", "cut-off", *_CUT_OFF, "score", "note"], rows, title)


TABLES: dict[str, Callable[[Summaries], Table]] = {
    "bearings": _bearings,
    "means": _means,
    "versus-age": _versus_age,
    "minutes": _minutes,
    "decisions": _decisions,
    "challenge": _challenge,
    "cut-offs": _cut_offs,
}
CHALLENGE_TABLES = ("challenge", "cut-offs")


def check_table(table: str | None, is_challenge: bool) -> None:
    choices = [name for name in TABLES if is_challenge or name not in CHALLENGE_TABLES]
    if table not in (None, *choices):
        raise RulcoreError(
            f"This evaluation has no table {table!r}. Choose from: {', '.join(choices)}. For a file, use save."
        )


def titled_tables(evaluation: "Evaluation", table: str | None) -> Iterator[Table]:
    """Each with the data set, protocol and label in its title, since it may be shown alone."""
    for dataset, part in evaluation.by_dataset().items():
        for own in _tables(part, part.summary(), table):
            yield replace(own, title=f"{dataset}, {part.protocol_name}, {LABELS[part.label]}. {own.title}")


def as_text(evaluation: "Evaluation", table: str | None) -> str:
    blocks = []
    for dataset, part in evaluation.by_dataset().items():
        models = part.summary()
        blocks.append(f"{dataset}, {part.protocol}.")
        is_wide = table is None and not part.is_challenge and sum(len(model) + 2 for model in models) > HEADER_WIDTH
        if is_wide:
            models = {f"[{number}] {model}": own for number, (model, own) in enumerate(models.items(), start=1)}
        for own in _tables(part, models, table):
            header = [heading.split()[0] if is_wide and heading in models else heading for heading in own.header]
            title = own.title if part.label == "linear" else f"{own.title}; {LABELS[part.label]}"
            blocks.append(replace(own, header=header, title=title).text())
    return "\n\n".join(blocks + ["\n".join(evaluation.notes)] * bool(evaluation.notes))


def as_csv(evaluation: "Evaluation", table: str | None) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\r\n")  # With this ending, a lone \r is quoted too.
    for index, (dataset, part) in enumerate(evaluation.by_dataset().items()):
        (own,) = _tables(part, part.summary(), table or ("challenge" if part.is_challenge else "means"))
        rows = [[dataset, part.protocol_name, part.label, *row] for row in own.rows]
        if not index:
            rows.insert(0, ["dataset", "protocol", "label", *own.header])
        writer.writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue().replace("\r\n", "\n")


def _csv_cell(value: Any) -> Any:
    from rulcore.recordings.feature_table.sheets import FORMULA_START  # It loads every reader.

    if isinstance(value, str):
        return re.sub(f"^({FORMULA_START})", r"'\1", value)
    return None if value != value else value


def _tables(part: "Evaluation", models: Summaries, table: str | None) -> Iterator[Table]:
    check_table(table, part.is_challenge)
    contenders = [summary for summary in models.values() if summary["model"] not in BASELINES]
    has_minutes = not contenders or any("minutes_error" in summary for summary in contenders)
    usual = CHALLENGE_TABLES if part.is_challenge else ("bearings", "means", "versus-age", *["minutes"] * has_minutes)
    for name in [table] if table else (*usual, *["decisions"] * bool(part.lead_minutes)):
        yield TABLES[name](models)


def _short(names: Sequence[str]) -> Sequence[str]:
    """Full names without their data set, if they share one."""
    datasets, _, own = zip(*(name.partition("/") for name in names), strict=True)
    return own if len(set(datasets)) == 1 else names
