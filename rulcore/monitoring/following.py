"""Following a folder of bearings, into which loggers write snapshots."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from rulcore.cache.layout import DEFAULT_FOLDER, Location
from rulcore.core.errors import RulcoreError
from rulcore.core.notes import each_note_once
from rulcore.extraction.choices import Features
from rulcore.monitoring.dispatch import Dispatcher
from rulcore.monitoring.follower import Delivery
from rulcore.monitoring.live import Reading, groups_for
from rulcore.monitoring.watched_folder import FollowOptions
from rulcore.prognosis import Model
from rulcore.recordings.description import checked_options
from rulcore.recordings.discovery import resolved_root


def follow(
    model: Model | None,
    folder: Location,
    *,
    cache: Location = DEFAULT_FOLDER,
    once: bool = False,
    changes: bool = False,
    replay: bool = False,
    sample_rate: float | None = None,
    interval: float | None = None,
    time_format: str | None = None,
    same_run: bool = False,
    features: Features = (),
) -> Iterator[Reading]:
    """Yield a reading for each snapshot of each bearing in a folder, and wait for more.

    A reading counts as given once you ask for the next, and a restart goes on behind it. Its file may be archived.

    Parameters
    ----------
    model : from `train` or `load_model`, or None
    folder : one bearing's, with a file per snapshot, or one above many
    cache : its folder ``.monitor`` keeps the monitor's state
    once : report what is there, and stop
    changes : yield only the readings whose state differs from the one before
    replay : start from the first snapshot
    sample_rate, interval, time_format : as for `extract`
    same_run : never take the files for a new bearing's
    features : your own feature functions, if the model reads any

    >>> from pathlib import Path
    >>> Path("plant/pump").mkdir(parents=True)
    >>> for number in (1, 2):
    ...     np.save(f"plant/pump/{number}.npy", np.random.default_rng(number).normal(size=1024))
    >>> readings = rulcore.follow(None, "plant", once=True, changes=True, sample_rate=12_000, interval=600)
    >>> [(reading.bearing, reading.snapshot, reading.state) for reading in readings]
    [('plant/pump', 1, 'learning')]
    """
    options: dict[str, Any] = {"sample_rate": sample_rate, "interval": interval, "time_format": time_format}
    options |= {"once": once, "replay": replay, "same_run": same_run, "features": features}
    with closing(deliveries(model, folder, cache=cache, changes=changes, **options)) as delivered:
        for reading, confirm in delivered:
            yield reading
            confirm()


def deliveries(
    model: Model | None, folder: Location, *, cache: Location, changes: bool, **options: Any
) -> Generator[Delivery]:
    """As `follow`, for a caller that confirms each reading itself."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise RulcoreError(f"{folder} is no folder. Give one that holds a bearing's snapshots, or many bearings.")
    root = resolved_root(root)
    flags = {name: options.pop(name) for name in ("once", "replay", "same_run", "features")}
    job = FollowOptions(model, root, Path(cache).resolve(), options=checked_options(failed=False, **options), **flags)
    if model:
        groups_for(model, job.features)  # What it refuses, it refuses for every bearing.
    with each_note_once():
        for reading, confirm in Dispatcher(job).run():
            if changes and reading.state == reading.previous_state:
                confirm()
            else:
                yield reading, confirm
