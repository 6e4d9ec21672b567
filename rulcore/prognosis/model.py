"""A trained model, and the one file that holds it."""

import csv
import io
import shlex
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rulcore.core.bearing import Bearing
from rulcore.core.copies import Fingerprint, find_copies
from rulcore.core.errors import RulcoreError
from rulcore.core.hdf5 import DamagedFileError, FileFormat
from rulcore.core.labels import label_columns
from rulcore.core.settings import setting_text
from rulcore.prognosis.archive import read_archive, write_archive
from rulcore.prognosis.blinding import predict_blind
from rulcore.prognosis.estimator import Estimator
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.prediction import Prediction
from rulcore.prognosis.registry import ESTIMATORS, as_estimator

MODEL_FORMAT = FileFormat("rulcore model", 2, "Make one with `rulcore train`.")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `train` and `load_model` return. `cache` held its training bearings, and `path` is its file, if known."""

    name: str
    preset: str
    seed: int
    estimator: Estimator
    inputs: Inputs
    runs: tuple[Fingerprint, ...]
    cache: str | None = None
    path: Path | None = None

    def __repr__(self) -> str:
        return f"<Model {self.name}, trained on {len(self.runs)} bearings>"

    @property
    def settings(self) -> dict[str, Any]:
        return self.estimator.setting_values()

    @property
    def feature_settings(self) -> dict[str, dict[str, Any]]:
        """The feature groups that it reads, each with the settings that it must be made with."""
        return self.inputs.feature_settings

    @property
    def bearings(self) -> list[str]:
        """The full names of the training bearings."""
        return [run.name for run in self.runs]

    def predict(self, bearing: Bearing) -> Prediction:
        """Predict at every snapshot. A training bearing is refused, and so are features made in another way."""
        self._check_unseen(bearing)
        self.inputs.check(bearing)
        if self.inputs.labels is None:
            self._check_reads_no_label(bearing)
        return predict_blind(self.estimator, bearing, self.inputs.labels or ())

    def training_run(self, bearing: Bearing) -> str | None:
        """The name of the training bearing of which this one is a copy, if there is one."""
        copies = find_copies([Fingerprint.of(bearing), *self.runs])
        return next((run.name for index, run in enumerate(self.runs, start=1) if (0, index) in copies), None)

    def _check_reads_no_label(self, bearing: Bearing) -> None:
        """A network of release 0.1.0 took a table whole if that had no usual statistic."""
        read = self.estimator.state().get("columns", ())
        if len(read) and (labels := [column for column in label_columns(bearing) if column in read]):
            raise RulcoreError(
                f"The model was trained on {', '.join(labels)}, which gives away the end of a life. Train it again."
            )

    def _check_unseen(self, bearing: Bearing) -> None:
        """Refuse a training bearing, with the command that trains without it."""
        if (seen := self.training_run(bearing)) is None:
            return
        name = bearing.facts.full_name
        which = name if seen == name else f"{seen}, and {name} is a copy of that run"
        remedy = "Train on another bearing that ran to failure."
        if others := [other for other in self.bearings if other != seen]:
            path = self.path or Path("model.h5")
            target = path.with_name(f"{path.stem}-held-out{path.suffix}")
            remedy = f"This trains a model that leaves it out:\n  {self._training_command(target, others)}"
        raise RulcoreError(f"The model was trained on {which}, so a prediction would prove nothing. {remedy}")

    def _training_command(self, path: Path, bearings: list[str]) -> str:
        csv.writer(names := io.StringIO(), lineterminator="").writerow(bearings)
        words = ["rulcore", "train", str(path), "--model", self.name, "--bearings", names.getvalue()]
        if self.preset != "compact":
            words += ["--preset", self.preset]
        preset = as_estimator(self.name, self.preset).setting_values()
        for key, value in self.settings.items():
            if value != preset[key]:
                words += ["--set", f"{key}={setting_text(value)}"]
        if self.seed:
            words += ["--seed", str(self.seed)]
        return shlex.join(words if self.cache is None else [*words, "--cache", self.cache])

    def save(self, path: str | Path) -> None:
        """Write the model to one HDF5 file. An existing file is replaced only if it is a rulcore model."""
        check_replaceable(Path(path))
        description = {"model": self.name, "preset": self.preset, "seed": self.seed, "settings": self.settings}
        description |= {"inputs": asdict(self.inputs), "bearings": self.bearings, "cache": self.cache}
        arrays = {"state": self.estimator.state()}
        for index, run in enumerate(self.runs):
            arrays[f"fingerprint_{index}"] = {"snapshots": run.snapshots, "trends": run.trends}
        write_archive(Path(path), MODEL_FORMAT, description, arrays)


def load_model(path: str | Path) -> Model:
    """Read a model that `Model.save` or ``rulcore train`` wrote. The file holds no code."""
    path = Path(path)
    if not path.is_file():
        raise RulcoreError(f"There is no model file {path}. {MODEL_FORMAT.remedy}")
    description, arrays = read_archive(path, MODEL_FORMAT)
    try:
        name, preset = description["model"], description["preset"]
        if name not in ESTIMATORS:
            raise RulcoreError(f"There is no model {name!r}.")
        estimator = as_estimator(name, preset, description["settings"])
        estimator.restore(arrays["state"])
        runs = [Fingerprint(run, **arrays[f"fingerprint_{i}"]) for i, run in enumerate(description["bearings"])]
        inputs = Inputs(**description["inputs"])
        return Model(name, preset, description["seed"], estimator, inputs, tuple(runs), description["cache"], path)
    except RulcoreError as error:
        raise RulcoreError(f"Cannot load {path}. {error}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise RulcoreError(f"{path} was made by another version of rulcore. {MODEL_FORMAT.remedy}") from error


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
