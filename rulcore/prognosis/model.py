"""A trained model, and the one file that holds it."""

import csv
import io
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.core.bearing import Bearing, as_bearings
from rulcore.core.copies import Fingerprint, find_copies
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.frames import html_table
from rulcore.core.hdf5 import DamagedFileError, FileFormat
from rulcore.core.labels import label_columns
from rulcore.core.released import completed_settings
from rulcore.core.settings import Positive, converted, setting_text
from rulcore.prognosis.archive import read_archive, write_archive
from rulcore.prognosis.blinding import predict_blind
from rulcore.prognosis.estimator import Estimator, Follower
from rulcore.prognosis.estimators.keras_regressor import KerasRegressor
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.prediction import Prediction
from rulcore.prognosis.registry import ESTIMATORS, as_estimator, registered_name
from rulcore.prognosis.scope import Scope

MODEL_FORMAT = FileFormat("rulcore model", 2, "Make one with `rulcore train`.")
KERAS = "KerasRegressor"
NAMES_OF_KINDS = {"survival": "default", "default": "similarity"}
"""Where a file's word for a model is not its name. The similarity model was the default of release 0.1.0."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model, which `train` and `load_model` return.

    Attributes
    ----------
    name, preset, seed
        How it was trained. `settings` has the rest.
    estimator : Estimator
        The fitted estimator.
    running : tuple
        The training bearings that had not failed. Each has a `name`.
    cache, path : optional
        The cache that held its training bearings, and its own file, if known.
    """

    name: str
    preset: str
    seed: int
    estimator: Estimator
    inputs: Inputs
    runs: tuple[Fingerprint, ...]
    cache: str | None = None
    path: Path | None = None
    scope: Scope = field(default_factory=Scope)
    running: tuple[Fingerprint, ...] = ()

    def __repr__(self) -> str:
        running = f" and {len(self.running)} running" if self.running else ""
        return f"<Model {self.name}, trained on {len(self.runs)} bearings{running}>"

    def _repr_html_(self) -> str:
        rows = {"Trained on": ", ".join(self.bearings), "Feature groups": ", ".join(self.feature_settings) or "none"}
        rows |= {"seed": str(self.seed)} | {key: setting_text(value) for key, value in self.settings.items()}
        return html_table(["", "value"], rows.items(), caption=f"Model {self.name}")

    @property
    def settings(self) -> dict[str, Any]:
        return self.estimator.setting_values()

    @property
    def feature_settings(self) -> dict[str, dict[str, Any]]:
        """The feature groups that it reads, each with the settings that it must be made with."""
        return self.inputs.feature_settings

    @property
    def bearings(self) -> list[str]:
        """The full names of the training bearings that ran to failure."""
        return [run.name for run in self.runs]

    def predict(self, bearing: Bearing) -> Prediction:
        """Predict at every snapshot. A failed training bearing is refused, and so are features made in another way.

        Parameters
        ----------
        bearing : Bearing
            Failed or still running. The estimator is not shown which.
        """
        self.check(*as_bearings([bearing]))
        return self.scope.qualified(predict_blind(self.estimator, bearing, self.inputs.labels or ()), bearing)

    def chance_to_last(self, bearing: Bearing, minutes: float) -> np.ndarray:
        """At each snapshot, the default model's chance of running so much longer. It is NaN where it has no estimate.

        Parameters
        ----------
        bearing : Bearing
            As for `predict`, whose interval comes from the same distribution.
        minutes : float
            The further running time, such as that until the next planned stop.

        Examples
        --------
        >>> subject, *others = rulcore.Cache("data_cache").bearings()
        >>> chance = rulcore.train(others).chance_to_last(subject, minutes=10)
        >>> bool(chance[0] > 0.5 > chance[-1])
        True
        """
        if not hasattr(self.estimator, "chance_to_last"):
            raise RulcoreError(f"The {self.name} model gives no distribution of the time left. Train the default one.")
        self.check(*as_bearings([bearing]))
        shown = bearing.without(self.inputs.labels or ())
        return np.asarray(self.estimator.chance_to_last(shown, converted("minutes", minutes, Positive)))

    def follow(self, facts: Facts) -> Follower | None:
        """A function that is given a bearing's next rows and predicts at them, if the model has one.

        Its answers are those of `predict`, at a cost that does not grow with the past. It cannot tell a training
        bearing, so `check` the bearing once it has some history.

        Parameters
        ----------
        facts : Facts
            Those of the bearing.
        """
        if (follower := self.estimator.follow(replace(facts, failed=False))) is None:
            return None

        def update(rows: Bearing) -> Prediction:
            self.inputs.check(rows)
            return self.scope.qualified(predict_blind(self.estimator, rows, self.inputs.labels or (), follower), rows)

        return update

    def check(self, bearing: Bearing) -> None:
        """Raise what `predict` would.

        Parameters
        ----------
        bearing : Bearing
            It takes about ten snapshots to tell a copy of a training bearing.
        """
        self._check_unseen(bearing)
        self.inputs.check(bearing)
        if self.inputs.labels is None:
            self._check_reads_no_label(bearing)

    def training_runs(self, bearings: Sequence[Bearing]) -> list[str | None]:
        """For each bearing, the name of the training bearing of which it is a copy, or None.

        Parameters
        ----------
        bearings : list of Bearing
        """
        runs, running = (*self.runs, *self.running), {run.name for run in self.running}
        copies, names = find_copies([*runs, *map(Fingerprint.of, bearings)]), []
        for place, bearing in enumerate(bearings, start=len(runs)):
            # A model leaves out by itself what it learnt from a running bearing of the same name.
            candidates = self.runs if bearing.facts.full_name in running else runs
            names.append(next((run.name for index, run in enumerate(candidates) if (place, index) in copies), None))
        return names

    def _check_reads_no_label(self, bearing: Bearing) -> None:
        """A network of release 0.1.0 took a table whole if that had no usual statistic."""
        read = self.estimator.state().get("columns", ())
        if len(read) and (labels := [column for column in label_columns(bearing) if column in read]):
            raise RulcoreError(
                f"The model was trained on {', '.join(labels)}, which gives away the end of a life. Train it again."
            )

    def _check_unseen(self, bearing: Bearing) -> None:
        """Refuse a training bearing, with the command that trains without it."""
        if not (self.runs or self.running) or (seen := self.training_runs([bearing])[0]) is None:
            return
        name = bearing.facts.full_name
        which = name if seen == name else f"{seen}, and {name} is a copy of that run"
        remedy = "Train on another bearing that ran to failure."
        if others := [other for other in self.bearings if other != seen]:
            remedy = f"Train it again on the others: {', '.join(others)}."
        if others and (registered := registered_name(self.estimator)):
            path = self.path or Path("model.h5")
            target = path.with_name(f"{path.stem}-held-out{path.suffix}")
            remedy = f"This trains a model that leaves it out:\n  {self._training_command(registered, target, others)}"
        raise RulcoreError(f"The model was trained on {which}, so a prediction would prove nothing. {remedy}")

    def _training_command(self, model: str, path: Path, bearings: list[str]) -> str:
        csv.writer(names := io.StringIO(), lineterminator="").writerow(bearings)
        words = ["rulcore", "train", str(path), "--model", model, "--bearings", names.getvalue()]
        if self.preset != "compact":
            words += ["--preset", self.preset]
        preset = as_estimator(model, self.preset).setting_values()
        for key, value in self.settings.items():
            if value != preset[key]:
                words += ["--set", f"{key}={setting_text(value)}"]
        if self.seed:
            words += ["--seed", str(self.seed)]
        return shlex.join(words if self.cache is None else [*words, "--cache", self.cache])

    def save(self, path: str | Path) -> None:
        """Write the model to one HDF5 file, which holds no code. A model that would need code in it is refused.

        Parameters
        ----------
        path : str or Path
            An existing file is replaced only if it is a rulcore model.
        """
        check_savable(self.estimator)
        check_replaceable(Path(path))
        description = {"model": _kind(self.estimator), "name": self.name, "preset": self.preset, "seed": self.seed}
        description |= {"settings": self.settings}
        description |= {"inputs": asdict(self.inputs), "bearings": self.bearings, "cache": self.cache}
        description |= {"scope": asdict(self.scope), "running": [run.name for run in self.running]}
        arrays = {"state": _state(self.estimator)}
        for index, run in enumerate((*self.runs, *self.running)):
            arrays[f"fingerprint_{index}"] = {"snapshots": run.snapshots, "trends": run.trends}
        write_archive(Path(path), MODEL_FORMAT, description, arrays)


def load_model(path: str | Path, model: str | Estimator | type[Estimator] | None = None) -> Model:
    """Read a model that `Model.save` or ``rulcore train`` wrote. No code is run or imported on the file's word.

    Parameters
    ----------
    path : str or Path
        The model file.
    model : Estimator, its class or "module:name", optional
        Needed only if the file was saved from your own subclass of `Estimator`.

    Examples
    --------
    >>> rulcore.train(rulcore.Cache("data_cache").bearings()).save("model.h5")
    >>> rulcore.load_model("model.h5")
    <Model default, trained on 5 bearings>
    """
    path = Path(path)
    if not path.is_file():
        raise RulcoreError(f"There is no model file {path}. {MODEL_FORMAT.remedy}")
    description, arrays = read_archive(path, MODEL_FORMAT)
    try:
        name, preset = description.get("name", description["model"]), description["preset"]
        name = "similarity" if name == description["model"] == "default" else name
        estimator = _unfitted(description["model"], model)
        present = estimator.setting_values()
        estimator = estimator.with_settings(
            {k: v for k, v in description["settings"].items() if v != present.get(k, ...)}
        )
        vars(estimator).update(name=name, preset=preset)
        vars(estimator)["_before_fit"] = estimator.unfitted()
        estimator.restore(arrays["state"])
        failed, running = description["bearings"], description.get("running", [])
        runs = tuple(Fingerprint(run, **arrays[f"fingerprint_{i}"]) for i, run in enumerate([*failed, *running]))
        scope = Scope(**description.get("scope", {"datasets": [run.partition("/")[0] for run in failed]}))
        inputs = Inputs(**description["inputs"])
        if inputs.labels is None:
            completed = {group: completed_settings(group, own) for group, own in inputs.feature_settings.items()}
            inputs = replace(inputs, feature_settings=completed)
        model_of = partial(Model, name, preset, description["seed"], estimator, inputs, runs[: len(failed)])
        return model_of(description["cache"], path, scope, runs[len(failed) :])
    except RulcoreError as error:
        raise RulcoreError(f"Cannot load {path}. {error}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise RulcoreError(f"{path} was made by another version of rulcore. {MODEL_FORMAT.remedy}") from error


def _kind(estimator: Estimator) -> str:
    """What a file calls the estimator's class. It is looked up or compared, never imported."""
    kind, name = type(estimator), registered_name(estimator)
    return "survival" if name == "default" else name or (KERAS if kind is KerasRegressor else f"class {kind.__name__}")


def _unfitted(kind: str, given: str | Estimator | type[Estimator] | None) -> Estimator:
    if kind == KERAS:
        return KerasRegressor.awaiting_restore()
    if (name := NAMES_OF_KINDS.get(kind, kind)) in ESTIMATORS:
        return as_estimator(name)
    if given is None or _kind(estimator := as_estimator(given)) != kind:
        raise RulcoreError(
            f"It holds a model of {kind}, whose code is not in the file. Supply that, as in "
            "load_model(path, model=YourClass), `rulcore predict --model MODULE:NAME`, or --class MODULE:NAME in "
            "`status` and `report`."
        )
    return estimator


def _state(estimator: Estimator) -> dict[str, np.ndarray]:
    try:
        state = {key: np.asarray(value) for key, value in estimator.state().items()}
        for key, values in state.items():
            if values.dtype.kind not in "biufcSU" and not all(isinstance(item, str) for item in values.flat):
                raise RulcoreError(f"Its `state` may hold only arrays of numbers or text, and {key!r} is neither.")
    except RulcoreError as error:
        raise RulcoreError(f"The {estimator.name} model cannot be saved. {error}") from error
    return state


def check_savable(estimator: Estimator) -> None:
    """Refuse a model that could be kept only as a pickle, since loading one can run any code."""
    if type(estimator).state is Estimator.state or type(estimator).restore is Estimator.restore:
        raise RulcoreError(
            f"The {estimator.name} model cannot be saved: a model file holds arrays and no pickled code, so it takes "
            "only the built-in models, a KerasRegressor of standard layers, or an Estimator with `state` and "
            "`restore`. Train it with `rulcore.train` in the program that uses it, or score it with `evaluate`."
        )


def check_replaceable(path: Path) -> None:
    """Refuse to write a model over anything but a model or an empty file."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    refusal = f"{path} exists and is not a rulcore model, so it is left alone. Choose another name or delete it."
    if not path.is_file():
        raise RulcoreError(refusal)
    try:
        with MODEL_FORMAT.reading(path):
            return
    except DamagedFileError:
        raise RulcoreError(refusal) from None
