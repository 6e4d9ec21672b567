"""Ranking a fleet by urgency."""

from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from rulcore.cache.layout import DEFAULT_FOLDER, Location
from rulcore.core.notes import each_note_once
from rulcore.kernels.processes import on_all_cores
from rulcore.monitoring.advice import status_of
from rulcore.monitoring.assessment import Assessment, Assessor, Part
from rulcore.monitoring.roster import Entry, read_roster
from rulcore.monitoring.status import Status
from rulcore.prognosis.model import Model, load_model


def fleet_status(
    cache: Location = DEFAULT_FOLDER, *, model: Model | str | Path | None = None, dataset: str | None = None
) -> list[Status]:
    """The status of each bearing, the most urgent first, and those that have failed or been replaced last.

    Parameters
    ----------
    cache : path or Cache
        Bearings that monitors follow in it count too.
    model : Model or path, optional
        A trained model or its file. Without one, and for the bearings that it was trained on, each bearing is
        predicted by a default model that is trained on the others of its data set.
    dataset : str, optional
        Rank this data set alone.

    Examples
    --------
    >>> _ = rulcore.Cache("data_cache").mark("Bearing5", failed=False)
    >>> first, *others = rulcore.fleet_status("data_cache")
    >>> first.bearing, first.status, first.fault, others[0].status
    ('simulated/Bearing5', 'alarm', 'outer_race', 'failed')
    """
    return [status for status, *_ in ranked_fleet(cache, model, dataset, _nothing, predict_ended=False)]


def ranked_fleet(
    cache: Location,
    model: Model | str | Path | None,
    dataset: str | None,
    illustrate: Callable[[Assessment], Part],
    *,
    predict_ended: bool,
) -> list[tuple[Status, Assessment, Part]]:
    """`illustrate` is called for each bearing in the process that assessed it, while its spectra are in memory."""
    model = load_model(model) if isinstance(model, str | Path) else model
    entries = read_roster(Path(cache), dataset)
    now, newest = np.datetime64(datetime.now(), "s"), _newest_by_dataset(entries)
    with each_note_once():
        assessor = Assessor(entries, model, predict_ended=predict_ended)
        with closing(on_all_cores([partial(assessor.assess, entry, illustrate) for entry in entries])) as assessed:
            bar = tqdm(assessed, "Assessing", len(entries), unit="bearing", disable=None, leave=False, delay=1)
            fleet = [(status_of(found, now, newest[found.entry.dataset]), found, picture) for found, picture in bar]
    return sorted(fleet, key=lambda one: one[0].rank)


def _nothing(found: Assessment) -> None:
    return None


def _newest_by_dataset(entries: Sequence[Entry]) -> dict[str, np.datetime64]:
    newest: dict[str, np.datetime64] = {}
    for entry in entries:
        newest[entry.dataset] = np.fmax(entry.last_heard, newest.get(entry.dataset, entry.last_heard))
    return newest
