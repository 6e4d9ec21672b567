"""Finished folds on disk, so that an interrupted evaluation resumes. A key covers all that a result depends on."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.hdf5 import FileFormat
from rulcore.evaluation.digests import bearing_digest, code_digest
from rulcore.prognosis.archive import checksum, read_archive, write_archive
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.memoization import once_per_life
from rulcore.prognosis.prediction import Grounds, Prediction

log = logging.getLogger("rulcore")

FOLDER = ".evaluations"
MAX_BYTES = 64 * 2**20
FOLD_FORMAT = FileFormat("rulcore fold", 1, "It will be computed again.")
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "keras", "tensorflow", "jax")


@dataclass(frozen=True)
class Outcome:
    """What one fit gave: its prediction of the test bearing, its training time and its size."""

    prediction: Prediction
    seconds: float
    weights: int | None


class FoldStore:
    """The folds under a cache folder. `trim` drops the least recently used, down to `MAX_BYTES`."""

    def __init__(self, cache_folder: Path) -> None:
        self.folder = cache_folder / FOLDER
        self.writable = True
        self._digests: dict[tuple[Bearing, bool], str] = {}

    def key(
        self, estimator: Estimator, seed: int, lives: Sequence[LabelledLife], test: Bearing, running: Sequence[Bearing]
    ) -> str:
        spectra = estimator.reads_spectra
        for bearing in running:
            if (bearing, spectra) not in self._digests:
                self._digests[bearing, spectra] = bearing_digest(bearing, spectra=spectra)
        facts = [code_digest(), _libraries(), repr(type(estimator)), estimator.setting_values(), seed]
        facts += [[_life_digest(life, spectra) for life in lives], [self._digests[one, spectra] for one in running]]
        return checksum(json.dumps([*facts, bearing_digest(test, spectra=spectra)]), {})[:32]

    def remember(self, key: str, compute: Callable[[], Outcome]) -> Outcome:
        """The outcome kept under `key`, which is computed if it is missing or damaged."""
        path = self.folder / f"{key}.h5"
        if (outcome := self._load(path)) is None:
            outcome = compute()
            if self.writable:
                self._save(path, outcome)
        return outcome

    def _load(self, path: Path) -> Outcome | None:
        try:
            about, arrays = read_archive(path, FOLD_FORMAT)
        except (OSError, RulcoreError):
            return None
        with suppress(OSError):
            os.utime(path)
        values: dict[str, Any] = {**arrays["prediction"], "calibrated": about.pop("calibrated")}
        if wordings := about.pop("wordings"):
            values["grounds"] = Grounds(
                np.array(wordings, object)[arrays["grounds"]["words"]], arrays["grounds"]["calibrated"]
            )
        return Outcome(Prediction(**values), **about)

    def _save(self, path: Path, outcome: Outcome) -> None:
        prediction = outcome.prediction
        about = {"seconds": outcome.seconds, "weights": outcome.weights, "calibrated": prediction.calibrated}
        arrays, wordings = {"prediction": {"snapshots": prediction.snapshots} | prediction.values}, dict[str, int]()
        if grounds := prediction.grounds:
            words = np.array([wordings.setdefault(text, len(wordings)) for text in grounds.words], np.uint16)
            arrays["grounds"] = {"words": words, "calibrated": grounds.calibrated}
        try:
            write_archive(path, FOLD_FORMAT, about | {"wordings": list(wordings)}, arrays)
        except RulcoreError:
            log.info(f"Cannot write to {self.folder}, so finished folds are not kept.")
            self.writable = False

    def trim(self) -> None:
        with suppress(OSError):  # The folder may be read-only, or another evaluation may be trimming it.
            files = sorted((entry.stat().st_mtime, entry.stat().st_size, entry) for entry in self.folder.glob("*.h5"))
            excess = sum(size for _, size, _ in files) - MAX_BYTES
            for _, size, entry in files:
                if excess > 0:
                    entry.unlink()
                    excess -= size


@once_per_life
def _life_digest(life: LabelledLife, spectra: bool) -> str:
    labels = {"labels": {"fraction": life.fraction, "minutes_left": life.minutes_left}}
    return checksum(f"{bearing_digest(life.bearing, spectra=spectra)} {life.first_row}", labels)


@cache
def _libraries() -> list[str]:
    versions = [os.environ.get("KERAS_BACKEND", "")]
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(metadata.version(library))
    return versions
