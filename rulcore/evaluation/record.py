"""What a saved evaluation holds besides its scores: the data, settings, seeds and versions behind them."""

import hashlib
import inspect
import platform
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from rulcore.cache.loading import release_spectra
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.evaluation.digests import bearing_digest, code_digest
from rulcore.evaluation.variants import Variant

if TYPE_CHECKING:
    from rulcore.evaluation.results import Evaluation

SUFFIXES = (".json", ".csv", ".md", ".tex")


def check_target(path: Path, bearings: list[Bearing]) -> None:
    """Refuse a file that an evaluation cannot be saved to, or one that its data came from."""
    if path.suffix.lower() not in SUFFIXES:
        raise RulcoreError(f"Cannot save the evaluation to {path}: the name must end in one of {', '.join(SUFFIXES)}.")
    for source in {Path(bearing.source) for bearing in bearings if bearing.source}:
        if source in (path.resolve(), path.resolve().parent):
            raise RulcoreError(f"Cannot save to {path}: the bearings came from {source}. Choose another place.")


def record_json(evaluation: "Evaluation") -> str:
    trials = evaluation.trials
    trained_on = {name for trial in trials for name in trial.trained_on}
    training = [run for run in evaluation.training if run.facts.full_name in trained_on]
    test = [trial.bearing for trial in trials]
    spectra = any(trial.variant.estimator.reads_spectra for trial in trials)
    described = {bearing: _described(bearing, spectra) for bearing in {*training, *test}}
    record = evaluation.to_dict() | {
        "saved": datetime.now(UTC).isoformat(timespec="seconds"),
        "data": {
            "training": {bearing.facts.full_name: described[bearing] for bearing in training},
            "test": {bearing.facts.full_name: described[bearing] for bearing in test},
        },
        "settings": {variant.row_name: _settings(variant) for variant in dict.fromkeys(t.variant for t in trials)},
        "seeds": sorted({trial.seed for trial in trials}),
        "versions": _versions(),
        "code_digest": code_digest(),
        "trials": [
            {"model": trial.model, "bearing": trial.bearing.facts.full_name, "seed": trial.seed, **trial.scores}
            for trial in trials
        ],
    }
    return msgspec.json.format(msgspec.json.encode(record, enc_hook=lambda value: value.tolist())).decode()


def _described(bearing: Bearing, spectra: bool) -> dict[str, Any]:
    """`digest` is the same whichever models ran. If one of them may have read spectra, a second covers those too."""
    digests = {"digest": bearing_digest(bearing)}
    if spectra:
        digests["digest_with_spectra"] = bearing_digest(bearing, spectra=True)
        release_spectra(bearing)
    settings = {name: dict(table.settings) for name, table in bearing.groups.items()}
    return digests | {"snapshots": len(bearing), "facts": asdict(bearing.facts), "feature_settings": settings}


def _settings(variant: Variant) -> dict[str, Any]:
    estimator, kind = variant.estimator, type(variant.estimator)
    return {
        "class": f"{kind.__module__}:{kind.__qualname__}",
        "source_digest": _source_digest(kind),
        "preset": estimator.preset,
        "settings": estimator.setting_values(),
        "split": asdict(variant.split),
        "shuffled": variant.shuffled,
    }


def _source_digest(kind: type) -> str | None:
    try:
        return hashlib.sha256(inspect.getsource(kind).encode()).hexdigest()
    except (OSError, TypeError):  # A class that was typed into a notebook has no file.
        return None


def _versions() -> dict[str, str]:
    """Those of every library that is loaded, which takes in whatever a user's model is built on."""
    owners = metadata.packages_distributions()
    loaded = {name for module in sys.modules.keys() & owners.keys() for name in owners[module] if name}
    names = ["rulcore", *sorted(loaded, key=str.lower)]
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}
