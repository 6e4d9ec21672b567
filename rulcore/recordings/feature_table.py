"""A user's own table of features, with a row per snapshot."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.recordings.datasets import xjtu_sy
from rulcore.recordings.description import checked_options
from rulcore.recordings.folder import logger
from rulcore.recordings.formats.delimited import SEPARATORS, Cells, Head, read_decoded, reading, split
from rulcore.recordings.formats.samples import TIME_NAME
from rulcore.recordings.numbering import natural_order
from rulcore.recordings.recording import UNKNOWN_UNITS

_STATISTICS = (
    "peak_to_peak", "crest_factor", "shape_factor", "impulse_factor",
    "rms", "peak", "kurtosis", "skewness", "std", "mean", "variance", "clipped",
)  # fmt: skip
_STATISTIC = re.compile(f"(?:(.+?)[ _])??({'|'.join(_STATISTICS).replace('_', '[ _]')})", re.IGNORECASE)
_ONLY_CHANNEL = "channel1"
_TRUTH = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)
_TEXT_COLUMNS: tuple[str, ...] = ("dataset", "condition", "bearing", "failed")
_KEY_COLUMNS = (*_TEXT_COLUMNS, "snapshot", "age_minutes")
_LARGEST_SNAPSHOT = 10**9


@dataclass(frozen=True)
class TableRun:
    """One bearing of a table, with what the table itself states about it.

    `times` holds each row's Unix seconds, if the table has clock times. `numbered` says that it has snapshot numbers,
    `aged` that the ages are its own, not worked out from numbers or clock times, and `outcome_known` that it says
    whether this bearing failed.
    """

    bearing: Bearing
    times: np.ndarray | None
    numbered: bool
    aged: bool
    outcome_known: bool


def read_feature_table(
    path: Path | str, *, interval: float | None = None, dataset: str | None = None, time_format: str | None = None
) -> list[TableRun]:
    """Read CSV or Parquet with the columns ``bearing``, ``snapshot`` and features, into the group ``statistics``.

    ``dataset``, ``condition``, ``age_minutes`` and ``failed`` are optional. `interval` is in seconds.
    """
    path = Path(path)
    if interval is None:
        raise RulcoreError(f"{path} does not say when its snapshots were taken. Give the interval, in seconds.")
    interval = checked_options(interval=interval, dataset=dataset)["interval"]
    headings, cells = _read_parquet(path) if path.suffix.lower() == ".parquet" else _read_csv(path)
    if not len(cells.lines):
        raise RulcoreError(f"{path} has a header but no rows.")
    keys, features = _sort_columns(cells, headings)
    values = dict(zip(features, cells.numbers(list(features.values()), allow_missing=True), strict=True))
    snapshots = _snapshots(cells, keys["snapshot"])
    ages = cells.numbers([keys["age_minutes"]])[0] if "age_minutes" in keys else None
    text = {key: _text(cells, keys[key]) for key in _TEXT_COLUMNS if key in keys}

    runs = []
    for (own_dataset, name), rows in _runs(cells, text, snapshots, dataset or path.stem, bool(dataset)).items():
        numbers = snapshots[rows] + (snapshots[rows[0]] == 0)
        if ages is not None and (backwards := np.flatnonzero(np.diff(ages[rows]) <= 0)).size:
            raise cells.error(rows[backwards[0] + 1], f"age_minutes of {name} does not rise with its snapshots")
        columns = {feature: column[rows] for feature, column in values.items() if not np.isnan(column[rows]).all()}
        if not columns:
            raise cells.error(rows[0], f"{name} has no value for any feature")
        channels, columns = _name_by_channel(path, columns)
        facts = Facts(
            dataset=own_dataset,
            name=name,
            interval=interval,
            channels=channels,
            condition=_only_value(cells, text, "condition", rows),
            units=UNKNOWN_UNITS,
            failed=_failed(cells, text, rows),
        )
        age_minutes = (numbers - 1) * interval / 60 if ages is None else ages[rows]
        bearing = Bearing(facts, numbers, age_minutes, {"statistics": FeatureTable(columns)}, str(path.resolve()))
        runs.append(TableRun(bearing, None, True, ages is not None, bool(_only_value(cells, text, "failed", rows))))
    return runs


def _key(heading: str) -> str:
    return heading.lower().replace(" ", "_")


def _read_csv(path: Path) -> tuple[list[str], Cells]:
    data = read_decoded(path).encode()
    head = Head.of(path, data)
    for row, line in enumerate(head.lines):
        for separator in SEPARATORS:
            headings = split(line, separator)
            if {"bearing", "snapshot"} <= set(map(_key, headings)) and not _is_title(head.lines[row:], separator):
                dialect = head.dialect(separator, len(headings), row + 1)
                cells = Cells.parse(path, data[len(dialect.preamble) :], dialect, dialect.first_line)
                cells.refuse_short_rows(data, dialect)
                return list(map(_unescaped, headings)), cells
    raise _no_header(path, head.lines[0].strip())


def _is_title(lines: list[str], separator: str) -> bool:
    """Whether the first line only mentions bearings and snapshots, in a sentence above the real header."""
    return separator == " " and any("bearing" in line.lower() and "snapshot" in line.lower() for line in lines[1:])


def _read_parquet(path: Path) -> tuple[list[str], Cells]:
    import polars as pl

    try:
        with reading(path), path.open("rb") as file:
            frame = pl.read_parquet(file)
        # The shortest text of a float64 reads back exactly, so both formats can share every check.
        frame = frame.cast({pl.Float32: pl.Float64}).cast(pl.String).fill_null("")
    except pl.exceptions.PolarsError as error:
        raise RulcoreError(f"{path} is not a Parquet table of numbers and text: {error}") from error
    if not {"bearing", "snapshot"} <= set(map(_key, frame.columns)):
        raise _no_header(path, ", ".join(frame.columns))
    return frame.columns, Cells(path, frame, np.arange(1, frame.height + 1), place="row")


def _no_header(path: Path, start: str) -> RulcoreError:
    return RulcoreError(
        f"{path} needs a header with the columns bearing and snapshot, and one per feature, such as horizontal_rms. "
        f"It starts with {start[:80]!r}."
    )


def _unescaped(text: str) -> str:
    """Undo the apostrophe that keeps a spreadsheet from running text as a formula."""
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def _sort_columns(cells: Cells, headings: Sequence[str]) -> tuple[dict[str, int], dict[str, int]]:
    """The places of the key columns, and of the features. Row counters, times and remarks are neither."""
    keys: dict[str, int] = {}
    features: dict[str, int] = {}
    passed_over = []
    for place, heading in enumerate(headings):
        if _key(heading) in keys or heading in features:
            raise RulcoreError(f"{cells.path} has two columns named {heading!r}. Rename or remove one.")
        if _key(heading) in _KEY_COLUMNS:
            keys[_key(heading)] = place
        elif _STATISTIC.fullmatch(heading) or not _is_aside(cells, heading, place):
            features[heading] = place
        elif heading:
            passed_over.append(heading)
    if not features:
        raise RulcoreError(f"{cells.path} has no column of features, such as rms or horizontal_rms.")
    if passed_over:
        logger.warning(f"Passing over columns of {cells.path} that are not features: {', '.join(passed_over)}.")
    return keys, features


def _is_aside(cells: Cells, heading: str, place: int) -> bool:
    if heading.lower() in ("", "index", "unnamed: 0") or TIME_NAME.fullmatch(heading):
        return True
    column = cells.frame.to_series(place)
    return not column.str.contains(r"^[-+\u2212]?[\d.,]+([eE][-+]?\d+)?$").any() and (column != "").any()


def _snapshots(cells: Cells, place: int) -> np.ndarray:
    numbers = cells.numbers([place])[0]
    if (bad := np.flatnonzero((numbers != numbers.round()) | (numbers < 0) | (numbers > _LARGEST_SNAPSHOT))).size:
        cell = cells.frame[int(bad[0]), place]
        raise cells.error(bad[0], f"snapshot {cell!r} is not a whole number from 0 to {_LARGEST_SNAPSHOT:,}")
    # 1.000 could be one or a thousand.
    if (grouped := cells.frame.to_series(place).str.contains(r"^\d+[.,]\d{3}$")).any() and not grouped.all():
        raise cells.error(grouped.arg_true()[0], "write the snapshot without a thousands separator")
    return numbers.astype(np.int64)


def _text(cells: Cells, place: int) -> list[str]:
    column = cells.frame.to_series(place)
    if (damaged := column.str.contains("\N{REPLACEMENT CHARACTER}")).any():
        raise cells.error(damaged.arg_true()[0], "the text is not UTF-8. Save the table as CSV in UTF-8")
    if (control := column.str.contains(r"\p{Cc}")).any():
        row = control.arg_true()[0]
        raise cells.error(row, f"{column[row]!r} holds a tab, a line break or another control character. Remove it")
    column = column.str.normalize("NFC")
    return list(map(_unescaped, column)) if cells.place == "line" else column.to_list()


def _runs(
    cells: Cells, text: dict[str, list[str]], snapshots: np.ndarray, dataset: str, is_forced: bool
) -> dict[tuple[str, str], np.ndarray]:
    """The rows of each data set and bearing, in the order of their snapshots."""
    datasets = text["dataset"] if "dataset" in text and not is_forced else [dataset] * len(snapshots)
    found: dict[tuple[str, str], list[int]] = {}
    for row, (own_dataset, name) in enumerate(zip(datasets, text["bearing"], strict=True)):
        found.setdefault((own_dataset or dataset, name), []).append(row)
    runs = {}
    for key in sorted(found, key=lambda key: (natural_order(key[0]), natural_order(key[1]))):
        rows = np.array(found[key])
        runs[key] = rows = rows[np.argsort(snapshots[rows], kind="stable")]
        if not key[1]:
            raise cells.error(rows.min(), "the bearing has no name")
        _only_value(cells, text, "condition", rows)
        if (repeats := np.flatnonzero(np.diff(snapshots[rows]) == 0)).size:
            first, second = rows[repeats[0] : repeats[0] + 2]
            cause = f"snapshot {snapshots[first]} of {key[1]} is already on {cells.place} {cells.lines[first]}"
            raise cells.error(second, f"{cause}. Remove one, or give the two bearings different names")
    return runs


def _only_value(cells: Cells, text: dict[str, list[str]], key: str, rows: np.ndarray) -> str:
    """A bearing's one value in an optional column. It need not be repeated on every row."""
    rows_by_value = {text[key][row]: row for row in rows[::-1] if text[key][row]} if key in text else {}
    if len(rows_by_value) > 1:
        (first, _), (second, row), *_ = sorted(rows_by_value.items(), key=lambda item: item[1])
        raise cells.error(
            row,
            f"{key} is {second!r} for {text['bearing'][row]}, but {first!r} above. A bearing has one value of "
            f"{key}; give different bearings different names",
        )
    return next(iter(rows_by_value), "")


def _failed(cells: Cells, text: dict[str, list[str]], rows: np.ndarray) -> bool:
    value = _only_value(cells, text, "failed", rows) or "false"
    if value.lower() not in _TRUTH:
        raise cells.error(rows[0], f"failed must be true or false, not {value!r}")
    return _TRUTH[value.lower()]


def _name_by_channel(path: Path, columns: dict[str, np.ndarray]) -> tuple[tuple[str, ...], dict[str, np.ndarray]]:
    """The channels, and the columns renamed to ``<channel>_<feature>``."""
    counts = Counter(found[0] for heading in columns if (found := _channel_and_statistic(heading)))
    # horizontal_mode1_kurtosis is a feature of horizontal. x_axial is a channel beside x only if it has as much.
    channels = tuple(
        name
        for name in counts
        if not any(name.startswith(f"{other}_") and counts[other] > counts[name] for other in counts)
    ) or (_ONLY_CHANNEL,)
    renamed = {}
    for heading, values in columns.items():
        name = "_".join(_channel_and_statistic(heading) or _channel_and_feature(heading, channels))
        if name in renamed:
            raise RulcoreError(f"{path} has two columns that both mean {name}. Rename or remove one.")
        renamed[name] = values
    return channels, renamed


def _channel_and_statistic(heading: str) -> tuple[str, str] | None:
    """A channel's name keeps its capitals unless they are the style of the header, as in Horizontal_RMS."""
    if not (match := _STATISTIC.fullmatch(heading)):
        return None
    channel, statistic = match[1] or _ONLY_CHANNEL, match[2]
    keeps_case = statistic.islower() and channel.lower() not in xjtu_sy.CHANNELS.values()
    return channel if keeps_case else channel.lower(), _key(statistic)


def _channel_and_feature(heading: str, channels: tuple[str, ...]) -> tuple[str, ...]:
    """For a feature of the user's own. One such as a temperature may belong to no channel."""
    for channel in sorted(channels, key=len, reverse=True):
        if _key(heading).startswith(f"{_key(channel)}_"):
            return channel, _key(heading[len(channel) + 1 :])
    return (_ONLY_CHANNEL, _key(heading)) if channels == (_ONLY_CHANNEL,) else (_key(heading),)
