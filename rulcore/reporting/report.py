"""One self-contained HTML page on every bearing in a cache."""

from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path

from tqdm import tqdm

from rulcore.cache import Cache
from rulcore.cache.layout import DEFAULT_FOLDER, Location
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing
from rulcore.core.selection import Selection
from rulcore.prognosis.model import Model, load_model
from rulcore.reporting.findings import Findings, examine
from rulcore.reporting.markup import Markup, tag
from rulcore.reporting.sections import STATES, bearing_section, fleet_table, state
from rulcore.simulation import DATASET

TITLE = "Bearing condition report"
HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
"""
KEY = (
    "Fault, health index and minutes left are those of the last snapshots. The onset is where the index reached 1 and "
    "the alarm fired. RMSE is the error of the predicted life fraction over a whole life; always guessing one half "
    "scores 0.289. A held-out prediction is by a default model trained on the data set's other failed bearings. No "
    "bearing is predicted by a model that was trained on it, and each prediction uses only the snapshots up to its "
    "own."
)
UNCALIBRATED = " * Uncalibrated: too few bearings trained the model for the interval to be checked."


def write_report(
    path: str | Path,
    cache: Cache | Location = DEFAULT_FOLDER,
    *,
    model: Model | str | Path | None = None,
    dataset: str | None = None,
) -> None:
    """Write the report on all bearings of a cache, or on those of one data set.

    `model` is a trained model or its file. Without one, and for the bearings that it was trained on, each bearing is
    predicted by a default model that is trained on the other failed bearings of its data set.
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise RulcoreError(f"The report is a web page, so its name must end with .html, unlike {path}.")
    store = cache if isinstance(cache, Cache) else Cache(cache)
    model = load_model(model) if isinstance(model, str | Path) else model
    bearings = store.bearings(dataset)
    with replacing(path) as partial, partial.open("w", encoding="utf-8", errors="replace") as page:
        runs = _failed_runs(bearings, store.bearings() if dataset else bearings)
        fleet = [examine(bearing, runs, store, model) for bearing in bearings]
        fleet.sort(key=lambda findings: list(STATES).index(state(findings)))
        style = resources.files(__package__).joinpath("report.css").read_text()
        page.write(f"{HEAD}{tag('title', TITLE)}<style>{style}</style></head><body>{_overview(fleet)}")
        for index, findings in enumerate(tqdm(fleet, "Drawing", unit="bearing", disable=None, leave=False)):
            page.write(f"\n{bearing_section(findings, index)}")
        page.write(f"\n{tag('footer', 'Made with rulcore ', metadata.version('rulcore'))}</body></html>\n")


def _failed_runs(bearings: Sequence[Bearing], known: Sequence[Bearing]) -> list[Bearing]:
    """What may train the held-out models, chosen once for each data set."""
    failed = [bearing for bearing in bearings if bearing.facts.failed]
    try:
        return [run for runs in Selection(failed, known).failed_runs_by_dataset(failed).values() for run in runs]
    except RulcoreError:  # Each bearing's section then says that there is nothing to train on.
        return []


def _overview(fleet: Sequence[Findings]) -> Markup:
    states = [state(findings) for findings in fleet]
    running = len(fleet) - states.count("failed")
    counts = f"{states.count('failed')} failed, {running} running"
    counts += f", {states.count('alarm')} of those with an alarm" if running else ""
    datasets = dict.fromkeys(findings.bearing.facts.dataset for findings in fleet)
    simulated = tag("p", f'The bearings of the data set "{DATASET}" are simulated, not measured.', class_="note")
    uncalibrated = any(getattr(findings.prediction, "calibrated", None) is False for findings in fleet)
    return tag(
        "header",
        tag("h1", TITLE),
        tag("p", f"Data: {', '.join(datasets)}. Bearings: {counts}.", class_="quiet"),
        simulated if DATASET in datasets else "",
        tag("h2", "Fleet"),
        fleet_table(fleet),
        tag("p", KEY, UNCALIBRATED if uncalibrated else "", class_="quiet"),
    )
