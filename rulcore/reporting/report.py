"""One self-contained HTML page on every bearing in a cache."""

import html
import re
from importlib import metadata
from pathlib import Path

import jinja2
import numpy as np

from rulcore.cache import Cache
from rulcore.cache.layout import DEFAULT_FOLDER, Location
from rulcore.core.bearing import Bearing
from rulcore.core.durations import duration_text
from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing
from rulcore.evaluation import rmse
from rulcore.monitoring.assessment import Assessment, Missing
from rulcore.monitoring.fleet import ranked_fleet
from rulcore.monitoring.status import headline, time_text
from rulcore.prognosis.model import Model
from rulcore.reporting.pictures import draw_pictures
from rulcore.reporting.svg import DEFINITIONS
from rulcore.simulation import DATASET


def write_report(
    path: str | Path,
    cache: Cache | Location = DEFAULT_FOLDER,
    *,
    model: Model | str | Path | None = None,
    dataset: str | None = None,
) -> None:
    """Write one self-contained web page on the bearings of a cache. It opens with their `fleet_status`.

    Parameters
    ----------
    path : path
        An .html file.
    cache : path or Cache
    model : Model or path, optional
        A trained model or its file. Without one, and for the bearings that it was trained on, each bearing is
        predicted by a default model that is trained on the others of its data set.
    dataset : str, optional
        Report on this data set alone.

    Examples
    --------
    >>> rulcore.write_report("fleet.html", "data_cache", dataset="simulated")
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise RulcoreError(f"The report is a web page, so its name must end with .html, unlike {path}.")
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        fleet = ranked_fleet(cache, model, dataset, draw_pictures, predict_ended=True)
        page.writelines(_template().generate(fleet=fleet, headline=headline([status for status, *_ in fleet])))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"duration": duration_text, "prose": _prose}
    environment.globals |= {
        "when": _when,
        "score": _score,
        "simulated": DATASET,
        "svg_definitions": DEFINITIONS,
        "version": metadata.version("rulcore"),
    }
    return environment.get_template("report.html")


def _prose(text: str) -> str:
    """As HTML, with commands set as code, and with dates and options kept from breaking at their hyphens."""
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))
    return re.sub(r"\d{4}-\d\d-\d\d|--[a-z]+", r'<span class="whole">\g<0></span>', marked)


def _when(bearing: Bearing, snapshot: int) -> str:
    row = np.searchsorted(bearing.snapshots, snapshot)
    time = bearing.operation.time[row]
    return f"age {duration_text(bearing.age_minutes[row])}" if np.isnat(time) else time_text(str(time))


def _score(found: Assessment) -> float | None:
    """The RMSE of the life fraction, if the bearing failed and each snapshot has an estimate."""
    bearing, prediction = found.entry.bearing, found.prediction
    if bearing is None or not bearing.facts.failed or isinstance(prediction, Missing):
        return None
    return None if np.isnan(prediction.fraction).any() else rmse(bearing.fraction, prediction.fraction)
