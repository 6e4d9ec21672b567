"""The outcome of an evaluation, and the forms in which it can be had."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.files import replacing
from rulcore.core.frames import to_frame
from rulcore.core.text_tables import latex_text, markdown_text
from rulcore.evaluation.decisions import score_decisions
from rulcore.evaluation.record import check_target, record_json
from rulcore.evaluation.score_tables import LABELS, as_csv, as_text, titled_tables
from rulcore.evaluation.summaries import grouped, mean_scores, summarise
from rulcore.evaluation.variants import Variant
from rulcore.prognosis.prediction import Prediction

if TYPE_CHECKING:
    import pandas as pd

PHM_SCORE_NOTE = "phm_score is a mean over all snapshots. It is not the challenge's score, which phm2012 gives."


@dataclass(frozen=True, eq=False)
class Trial:
    """One model's prediction of one test bearing with one seed. `fraction` is the truth at the same snapshots."""

    variant: Variant
    seed: int
    bearing: Bearing
    prediction: Prediction
    fraction: np.ndarray
    scores: Mapping[str, float]
    trained_on: Sequence[str]
    seconds: float
    weights: int | None
    protocol: str
    notes: Sequence[str] = ()

    @property
    def model(self) -> str:
        return self.variant.row_name


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` returns: a `Trial` for each model, test bearing and seed, and the `label` that they were given.

    Examples
    --------
    >>> evaluation = rulcore.evaluate(rulcore.Cache("data_cache").bearings())
    >>> evaluation.protocol, evaluation.label, len(evaluation.trials)
    ('leave one bearing out', 'linear', 15)
    """

    trials: Sequence[Trial]
    within_bearing: bool = False
    label: str = "linear"
    training: Sequence[Bearing] = ()
    data_notes: Sequence[str] = ()
    lead_minutes: Sequence[float] = ()

    def __repr__(self) -> str:
        summaries = self.summary()
        key = next(
            key for key in ("partial_score", "challenge_score", "rmse") if key in summaries[self.trials[0].model]
        )
        means = ", ".join(f"{model} {summary[key]:.3f}" for model, summary in summaries.items())
        score = "mean RMSE" if key == "rmse" else key.replace("_", " ")
        return f"<Evaluation, {self.protocol.partition(':')[0]}; {score}: {means}>"

    def _repr_html_(self) -> str:
        notes = [f"<p>{html.escape(note)}</p>" for note in self.notes]
        return "\n".join([*(table.html() for table in titled_tables(self, None)), *notes])

    @property
    def protocol_name(self) -> str:
        names = list(dict.fromkeys(trial.protocol.partition(":")[0] for trial in self.trials))
        return names[0] if len(names) == 1 else "partly " + ", partly ".join(names)

    @property
    def protocol(self) -> str:
        """Its name, with the onset label if that was used, and after a colon what it means."""
        meanings = {"".join(trial.protocol.partition(":")[1:]) for trial in self.trials}
        label = f", {LABELS[self.label]}" if self.label == "onset" else ""
        return self.protocol_name + label + (meanings.pop() if len(meanings) == 1 else "")

    @property
    def is_challenge(self) -> bool:
        return "challenge_score" in self.trials[0].scores

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores must know."""
        return list(dict.fromkeys([*self.data_notes, *(note for trial in self.trials for note in trial.notes)]))

    def by_dataset(self) -> dict[str, "Evaluation"]:
        """The trials of each data set apart. The challenge stays whole, wherever its bearings are filed."""
        datasets = grouped(self.trials, lambda trial: trial.bearing.facts.dataset)
        if self.is_challenge:
            return {" and ".join(datasets): self}
        return {dataset: replace(self, trials=trials) for dataset, trials in datasets.items()}

    def summary(self) -> dict[str, dict[str, Any]]:
        """By model: each score's mean over bearings, and under "bearings" each bearing's mean over seeds.

        ``rmse_sd`` is the standard deviation over seeds, and ``versus_age`` the paired difference in RMSE. Only the
        phm2012 protocol gives ``challenge_score``. ``phm_score`` is the same formula as a mean over all snapshots.
        ``decisions`` scores replacing by a model's interval, for each lead time.

        Examples
        --------
        >>> summary = rulcore.evaluate(rulcore.Cache("data_cache").bearings()).summary()
        >>> summary["default"]["rmse"] < summary["constant"]["rmse"]
        True
        """
        summaries = {model: summary | {"label": self.label} for model, summary in summarise(self.trials).items()}
        if not (self.within_bearing or self.is_challenge):  # Those score parts of lives.
            lives = {run.facts.full_name: run.age_minutes[0] + run.minutes_left[0] for run in self.training}
            for model, trials in grouped(self.trials, lambda trial: trial.model).items():
                if all(trial.prediction.minutes_low is not None for trial in trials):
                    summaries[model]["decisions"] = score_decisions(trials, lives, self.lead_minutes)
        return summaries

    def to_dict(self) -> dict[str, Any]:
        """What ``rulcore evaluate --json`` prints. With several data sets, "datasets" has the models of each apart."""
        datasets = self.by_dataset()
        result = {"protocol": self.protocol, "label": self.label, "within_bearing": self.within_bearing}
        result |= {"notes": [*self.notes, PHM_SCORE_NOTE], "models": self.summary()}
        if len(datasets) > 1:
            return result | {"datasets": {name: {"models": part.summary()} for name, part in datasets.items()}}
        return result | {"dataset": next(iter(datasets))}

    def to_frame(self, *, predictions: bool = False, labels: bool = False) -> "pd.DataFrame":
        """A pandas frame with a row of scores, as means over seeds, for each model and bearing.

        Parameters
        ----------
        predictions : bool
            Give instead a row for each model, bearing, seed and snapshot.
        labels : bool
            Give those rows with the truth, as `true_fraction` and `true_minutes_left`.

        Examples
        --------
        >>> evaluation = rulcore.evaluate(rulcore.Cache("data_cache").bearings())
        >>> evaluation.to_frame().pivot(index="bearing", columns="model", values="rmse").shape
        (5, 3)
        >>> list(evaluation.to_frame(labels=True).columns[-2:])
        ['true_fraction', 'true_minutes_left']
        """
        if not (predictions or labels):
            trials = grouped(self.trials, lambda trial: (trial.model, trial.bearing)).values()
            rows = [self._names(own[0]) | _score_columns(own) for own in trials]
            keys = dict.fromkeys(key for row in rows for key in row)
            return to_frame({key: [row.get(key, np.nan) for row in rows] for key in keys})
        import pandas as pd  # Slow to load, and most commands never need it.

        parts = [own.prediction.to_frame(labels).assign(**self._names(own), seed=own.seed) for own in self.trials]
        frame, first = pd.concat(parts, ignore_index=True), [*self._names(self.trials[0]), "seed"]
        return frame[first + sorted(frame.columns.drop(first), key=lambda column: column.startswith("true_"))]

    def to_text(self, table: str | None = None) -> str:
        """The tables that ``rulcore evaluate`` prints.

        Parameters
        ----------
        table : {"bearings", "means", "versus-age", "minutes", "decisions", "challenge", "cut-offs"}, optional
            Only this one. The last two belong to the phm2012 protocol.

        Examples
        --------
        >>> rulcore.evaluate(rulcore.Cache("data_cache").bearings()).to_text().splitlines()[0]
        'simulated, leave one bearing out.'
        """
        return as_text(self, table)

    def to_csv(self, table: str | None = None) -> str:
        """One table as CSV text, with all digits and with columns for the data set, protocol and label.

        Parameters
        ----------
        table : str, optional
            As for `to_text`. By default "means", or "challenge" under phm2012.

        Examples
        --------
        >>> rulcore.evaluate(rulcore.Cache("data_cache").bearings()).to_csv("bearings").splitlines()[0]
        'dataset,protocol,label,bearing,default,constant,age'
        """
        return as_csv(self, table)

    def to_markdown(self, table: str | None = None) -> str:
        """The tables as Markdown, each under a line that names the protocol and label.

        Parameters
        ----------
        table : str, optional
            As for `to_text`.

        Examples
        --------
        >>> rulcore.evaluate(rulcore.Cache("data_cache").bearings()).to_markdown("bearings").splitlines()[0]
        'simulated, leave one bearing out, linear label. RMSE of the life fraction'
        """
        return "\n\n".join([*(own.markdown() for own in titled_tables(self, table)), *map(markdown_text, self.notes)])

    def to_latex(self, table: str | None = None) -> str:
        r"""The tables as LaTeX that needs no package, each with a caption that names the protocol and label.

        Parameters
        ----------
        table : str, optional
            As for `to_text`.

        Examples
        --------
        >>> print(rulcore.evaluate(rulcore.Cache("data_cache").bearings()).to_latex("means").splitlines()[0])
        \begin{table}
        """
        return "\n\n".join([*(own.latex() for own in titled_tables(self, table)), *map(latex_text, self.notes)])

    def save(self, path: str | Path, table: str | None = None) -> None:
        """Write a record of the scores with the data, settings, seeds and versions behind them, or write tables.

        Parameters
        ----------
        path : path
            A .json file for the record, or a .csv, .md or .tex file for tables.
        table : str, optional
            As for `to_text`. The record always holds everything.

        Examples
        --------
        >>> import json, pathlib
        >>> rulcore.evaluate(rulcore.Cache("data_cache").bearings(), seeds=2).save("evaluation.json")
        >>> json.loads(pathlib.Path("evaluation.json").read_text())["seeds"]
        [0, 1]
        """
        check_target(path := Path(path), [*self.training, *(trial.bearing for trial in self.trials)])
        writers = {".csv": self.to_csv, ".md": self.to_markdown, ".tex": self.to_latex}
        text = writers[suffix](table) if (suffix := path.suffix.lower()) in writers else record_json(self)
        with replacing(path) as partial:
            partial.write_text(text.removesuffix("\n") + "\n", encoding="utf-8")

    def _names(self, trial: Trial) -> dict[str, Any]:
        facts, protocol = trial.bearing.facts, trial.protocol.partition(":")[0]
        names = {"model": trial.model, "dataset": facts.dataset, "bearing": facts.name}
        return names | {"protocol": protocol, "label": self.label}


def _score_columns(trials: Sequence[Trial]) -> dict[str, Any]:
    scores = {"seeds": len(trials)} | mean_scores(trial.scores for trial in trials)
    return {key.replace("phm_score", "phm_over_snapshots"): value for key, value in scores.items()}
