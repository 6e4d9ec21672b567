"""One self-contained HTML page on every bearing in a cache."""

from collections.abc import Sequence
from functools import partial
from importlib import metadata
from pathlib import Path

import jinja2
from tqdm import tqdm

from rulcore.cache import Cache
from rulcore.cache.layout import DEFAULT_FOLDER, Location
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing
from rulcore.core.selection import Selection
from rulcore.diagnosis.verdict import fault_label
from rulcore.prognosis.model import Model, load_model
from rulcore.prognosis.prediction import minutes_text
from rulcore.reporting import pictures
from rulcore.reporting.findings import STATES, examine
from rulcore.simulation import DATASET


def write_report(
    path: str | Path,
    cache: Cache | Location = DEFAULT_FOLDER,
    *,
    model: Model | str | Path | None = None,
    dataset: str | None = None,
) -> None:
    """Write one self-contained web page on the bearings of a cache.

    Parameters
    ----------
    path : path
        An .html file.
    cache : path or Cache
    model : Model or path, optional
        A trained model or its file. Without one, and for the bearings that it was trained on, each bearing is
        predicted by a default model that is trained on the other failed bearings of its data set.
    dataset : str, optional
        Report on this data set alone.

    Examples
    --------
    >>> rulcore.write_report("fleet.html", "data_cache", dataset="simulated")
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise RulcoreError(f"The report is a web page, so its name must end with .html, unlike {path}.")
    store = cache if isinstance(cache, Cache) else Cache(cache)
    model = load_model(model) if isinstance(model, str | Path) else model
    bearings = store.bearings(dataset)
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        runs = _failed_runs(bearings, store.bearings() if dataset else bearings)
        fleet = [examine(bearing, runs, store, model) for bearing in bearings]
        fleet.sort(key=lambda findings: list(STATES).index(findings.state))
        datasets = dict.fromkeys(bearing.facts.dataset for bearing in bearings)
        page.writelines(_template().generate(fleet=fleet, datasets=datasets))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"minutes": minutes_text, "fault_label": fault_label}
    environment.globals |= {
        "pictures": pictures,
        "state_names": STATES,
        "simulated": DATASET,
        "version": metadata.version("rulcore"),
        "with_progress": partial(tqdm, desc="Drawing", unit="bearing", disable=None, leave=False),
    }
    return environment.get_template("report.html")


def _failed_runs(bearings: Sequence[Bearing], known: Sequence[Bearing]) -> list[Bearing]:
    """What may train the held-out models, chosen once for each data set."""
    failed = [bearing for bearing in bearings if bearing.facts.failed]
    try:
        return [run for runs in Selection(failed, known).failed_runs_by_dataset(failed).values() for run in runs]
    except RulcoreError:  # Each bearing's section then says that there is nothing to train on.
        return []
