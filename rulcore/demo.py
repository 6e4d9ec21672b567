"""Simulated bearings taken through the whole chain, from files on disk to the report."""

import io
import shlex
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import rulcore
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.fault_frequencies import fault_label
from rulcore.core.files import replacing
from rulcore.evaluation import rmse
from rulcore.reporting import save_prediction_plot, write_report


@dataclass(frozen=True)
class Run:
    """A simulated life of so many snapshots, of which a bearing that is still running has `recorded` the first."""

    fault: str | None
    life: int
    onset: int
    recorded: int | None = None


RUNS = {
    "Demo1": Run("outer_race", 46, 28),
    "Demo2": Run("inner_race", 38, 20),
    "Demo3": Run("ball", 56, 34),
    "Demo4": Run("cage", 32, 18),
    "Demo5": Run("outer_race", 50, 33),
    "Demo6": Run("inner_race", 44, 24, recorded=34),
    "Demo7": Run(None, 20, 1, recorded=20),
}
HELD_OUT = "Demo1"
FEATURE_SAMPLES = 1024
NETWORK = "cae-bilstm"
MARKER = ".rulcore-demo"
DATA, CACHE, PLOT, REPORT = "data", "data_cache", "prediction.png", "report.html"
OWN_NAMES = (DATA, CACHE, "default.h5", f"{NETWORK}.h5", PLOT, REPORT)


def run_demo(
    folder: str | Path, *, cache: str | Path | None = None, keras: bool = True, say: Callable[[str], object] = print
) -> Path:
    """Run the demo in `folder`, telling each step with the command that does the same, and return the report's path.

    Parameters
    ----------
    folder : path
    cache : path, optional
        By default ``data_cache`` in `folder`.
    keras : bool
        Train a network too, if the `models` extra is installed.
    say : callable
        Is given each line of the account.
    """
    folder = Path(folder)
    _claim(folder)
    store = rulcore.Cache(folder / CACHE if cache is None else cache)

    def step(title: str, *command: object) -> None:
        say(f"\n{title}\n  $ {shlex.join(['rulcore', *map(str, command), '--cache', str(store.folder)])}")

    say(f"Simulating {len(RUNS)} bearings into {folder / DATA}. Nothing below is measured data.")
    names = _write_data(folder / DATA)

    step("Extracting features", "extract", folder / DATA, "--samples", FEATURE_SAMPLES)
    rulcore.extract(folder / DATA, cache=store.folder, samples=FEATURE_SAMPLES)
    bearings = {name: store[full_name] for name, full_name in names.items()}

    step("Finding each onset of damage", "health", names[HELD_OUT])
    for name, run in RUNS.items():
        onset = rulcore.health_index(bearings[name]).onset
        found = "no alarm" if onset is None else f"alarm at snapshot {onset}"
        say(f"  {name}: {found} (simulated: {f'damage from {run.onset}' if run.fault else 'no damage'})")

    step("Naming each fault", "diagnose", names[HELD_OUT])
    for name, run in RUNS.items():
        fault = rulcore.diagnose(bearings[name]).fault
        say(f"  {name}: {fault_label(fault or 'no fault')} (simulated: {fault_label(run.fault or 'no fault')})")

    test = bearings[HELD_OUT]
    training = [bearing for bearing in bearings.values() if bearing.facts.failed and bearing is not test]
    listed = ",".join(bearing.facts.full_name for bearing in training)
    has_keras = keras and find_spec("keras") and any(map(find_spec, ("tensorflow", "jax")))
    for kind in ("default", NETWORK) if has_keras else ("default",):
        file = folder / f"{kind}.h5"
        step(f"Training the {kind} model without {HELD_OUT}", "train", file, "--model", kind, "--bearings", listed)
        model = rulcore.train(training, model=kind)
        model.save(file)
        plot = ("--plot", folder / PLOT) if kind == "default" else ()
        step(f"Predicting with the {kind} model", "predict", file, names[HELD_OUT], *plot)
        prediction = model.predict(test)
        say(f"  {HELD_OUT}: RMSE of the life fraction {rmse(test.fraction, prediction.fraction):.3f}")
        if plot:
            save_prediction_plot(folder / PLOT, test, prediction)
            for name, run in RUNS.items():
                if run.fault and run.recorded:
                    truth = (run.life - run.recorded) * test.facts.interval / 60
                    say(f"  {name}, running: {model.predict(bearings[name]).describe()}. Simulated: {truth:.0f} min.")
    if keras and not has_keras:
        say(f"\nWith the `models` extra installed, the demo also trains the {NETWORK} network.")

    step("Ranking the bearings by urgency", "status", "--dataset", test.facts.dataset)
    for one in rulcore.fleet_status(store, dataset=test.facts.dataset):
        if one.in_service:
            say(f"  {one.bearing}: {one.status}. {one.reason} Next step: {one.next_step}")

    step("Writing the report", "report", folder / REPORT, "--dataset", test.facts.dataset)
    write_report(folder / REPORT, store, dataset=test.facts.dataset)
    say(f"\nThe plot is {folder / PLOT}. Open the report in a browser: {folder / REPORT}")
    return folder / REPORT


def _claim(folder: Path) -> None:
    """Mark the folder as the demo's, unless something of the user's stands where the demo writes."""
    if (folder / MARKER).exists():
        return
    if taken := [name for name in OWN_NAMES if (folder / name).exists()]:
        raise RulcoreError(f"{folder} already holds {', '.join(taken)}, not made by the demo. Name another folder.")
    _write(folder / MARKER, f"`rulcore demo` writes these here, and may replace them: {' '.join(OWN_NAMES)}\n".encode())


def _write_data(folder: Path) -> dict[str, str]:
    """Write each run as a user's own recordings, a NumPy file per snapshot, and return the full names."""
    names = {}
    for seed, (name, run) in enumerate(RUNS.items()):
        bearing = rulcore.simulate_bearing(name=name, snapshots=run.life, onset=run.onset, fault=run.fault, seed=seed)
        for number, samples in enumerate(bearing.snapshots[: run.recorded], start=1):
            file = io.BytesIO()
            np.save(file, samples)
            _write(folder / name / f"{number:03}.npy", file.getvalue())
        names[name] = bearing.facts.full_name
    _write(folder / "rulcore.toml", _description(bearing.facts).encode())
    return names


def _description(facts: Facts) -> str:
    assert facts.geometry is not None
    keys = ("dataset", "sample_rate", "interval", "units", "speed_rpm")
    lines = ["# Simulated by `rulcore demo`.", *(f"{key} = {getattr(facts, key)!r}" for key in keys)]
    lines += [f"channels = {list(facts.channels)}", "failed = true", "\n[geometry]"]
    lines += [f"{key} = {value}" for key, value in asdict(facts.geometry).items()]
    lines += [f"\n[bearings.{name}]\nfailed = false" for name, run in RUNS.items() if run.recorded]
    return "\n".join(lines) + "\n"


def _write(path: Path, content: bytes) -> None:
    """An unchanged file is left alone, so that a second run finds the cache up to date."""
    if not path.is_file() or path.read_bytes() != content:
        with replacing(path) as partial:
            partial.write_bytes(content)
