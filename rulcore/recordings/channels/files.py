"""A file or a folder per channel: which files make one snapshot, and reading them as one."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import UNKNOWN_UNITS
from rulcore.core.lengths import similar_length
from rulcore.core.notes import logger
from rulcore.recordings.channels.probe import Contents, read_as
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.formats.files import reading
from rulcore.recordings.formats.speeds import agreed_speed
from rulcore.recordings.names.numbering import CHOOSE_FILES, DIGITS, name_shapes
from rulcore.recordings.names.times import REMEMBERED_NAMES
from rulcore.recordings.reader import read_with_speed
from rulcore.recordings.recording import Reader, check_size, natural_order

Label = tuple[str, ...]
"""All that a file's name says of its channel, such as ("DE", "x")."""

_WORDS = (  # In the order that their channels get.
    *("de", "nde", "fe", "ba", "inboard", "outboard", "left", "right"),
    *("h", "hor", "horiz", "horizontal", "radial", "v", "ver", "vert", "vertical", "tangential", "a", "ax", "axial"),
)
CHANNEL_WORD = (
    rf"(?<![a-z])(?:(?:a|acc|accel|vib|axis)?[xyz]|{'|'.join(_WORDS)}|ch(?:annel)?[-_ ]?[a-h])(?![a-z]|\.m\.)"
)
_LABEL = re.compile(
    rf"({CHANNEL_WORD}|(?<![a-z])(?:(?:ch|chan|channel|kanal|ai|axis|sensor)[-_ ]?\d\d?|acc(?:el)?\d)(?!\d))",
    re.IGNORECASE,
)
_FOLDER = re.compile(
    r"(?:(?:acc|accel|vib|axis)[-_ ]?)?[xyz](?:[-_ ]?axis)?|[hva]|hor|horiz|horizontal|ver|vert|vertical|radial|axial"
    r"|tangential|(?:ch|chan|channel|kanal|ai|axis)[-_ ]?\d\d?",
    re.IGNORECASE,
)
"""Places, such as DE and NDE, are missing here: a folder of each holds a bearing of its own."""
_MAY_COUNT = re.compile(r"(?:sensor|acc(?:el)?)[-_ ]?\d", re.IGNORECASE)


@dataclass(frozen=True)
class Channels:
    """The labels that a series' files carry, in order. With none, each file is a whole snapshot."""

    labels: tuple[Label, ...] = ()

    @classmethod
    def of(cls, folder: Path, names: Sequence[str]) -> "Channels":
        """Labels are channels if they differ between files that are otherwise named alike. A rare one is a stray."""
        if not any(_split(shape)[1] for shape in name_shapes(names)):
            return cls()
        counts = Counter(_split(name)[1] for name in names)
        unlabelled = counts.pop((), 0)
        if len(counts) < 2:
            return cls()
        ((usual, most),) = counts.most_common(1)
        labels = [label for label, count in counts.items() if len(label) == len(usual) and count > most / 20]
        frames = [frame for frame, label in map(_split, names) if label in labels]
        varying = [words[0] for words in zip(*labels, strict=True) if len(set(words)) > 1]
        if not varying:
            return cls()
        if all(map(_MAY_COUNT.match, varying)):  # sensor1.csv and sensor2.csv may as well be two moments.
            others = {"".join(frame).rpartition("/")[2] for frame in frames}
            if len(others) < 2 or not DIGITS.search(min(others)):
                return cls()
        if len(set(frames)) < len(frames):
            return cls(tuple(sorted(labels, key=lambda label: [_order(word) for word in label])))
        if unlabelled:
            return cls()
        first, second = (min(name for name in names if _split(name)[1] == label) for label in labels[:2])
        raise RulcoreError(
            f"{first} and {second} in {folder} seem to be different channels, but no two such files share a number or "
            f"time. Name the files of one snapshot alike but for the channel, or {CHOOSE_FILES}."
        )

    def __contains__(self, name: str) -> bool:
        return not self.labels or _split(name)[1] in self.labels

    def files_of(self, name: str) -> tuple[str, ...]:
        """The files that make a snapshot together with this one, whether or not they are there."""
        return _relabelled(name, self.labels) if self.labels else (name,)

    def without_label(self, name: str) -> str:
        return without_labels(name) if self.labels else name

    def read_as(
        self, folder: Path, names: Sequence[str], stated: Mapping[str, Any], cached_rate: float | None
    ) -> Contents:
        """What the files hold together. `columns` picks files by label or number, or else columns from each file."""
        if not self.labels:
            return read_as(folder, list(names), stated, cached_rate)
        varying = [place for place, words in enumerate(zip(*self.labels, strict=True)) if len(set(words)) > 1]
        titles = {"_".join(dict.fromkeys(label[place] for place in varying)): label for label in self.labels}
        choices: dict[str | int, str] = {
            key: title for number, title in enumerate(titles, 1) for key in (title, number)
        }
        of_each = {key: value for key, value in stated.items() if key != "channels"}
        if (columns := stated.get("columns")) and all(column in choices for column in columns):
            titles = {choices[column]: titles[choices[column]] for column in of_each.pop("columns")}
        parts = {
            title: read_as(folder, [name for name in names if _split(name)[1] == label], of_each, cached_rate)
            for title, label in titles.items()
        }
        return _joined(folder, parts, tuple(titles.values()))


def is_channel_folder(name: str) -> bool:
    return bool(_FOLDER.fullmatch(name))


def without_labels(name: str) -> str:
    return "".join(_split(name)[0])


def _joined(folder: Path, parts: dict[str, Contents], labels: tuple[Label, ...]) -> Contents:
    rates = {title: part.sample_rate for title, part in parts.items() if part.sample_rate}
    if rates and not math.isclose(min(rates.values()), max(rates.values()), rel_tol=1e-3):
        listed = ", ".join(f"{title} at {rate:g} Hz" for title, rate in rates.items())
        raise RulcoreError(
            f"The files in {folder} have {listed}, but a snapshot has one sample rate. "
            f"Pick channels that agree with `columns` in {FILE_NAME}."
        )
    units = {part.units for part in parts.values()}
    if len(units - {UNKNOWN_UNITS}) > 1:
        listed = ", ".join(f"{title} in {part.units}" for title, part in parts.items())
        logger.warning(f"The files in {folder} have {listed}. Each keeps its values, and the bearing gets no unit.")
    return Contents(
        channels=tuple(
            title if len(part.channels) == 1 else f"{title}_{channel}"
            for title, part in parts.items()
            for channel in part.channels
        ),
        reader=ChannelFilesReader(labels, tuple(part.reader for part in parts.values())),
        sample_rate=next(iter(rates.values()), None),
        units=units.pop() if len(units) == 1 else UNKNOWN_UNITS,
        length=min(part.length for part in parts.values()),
    )


@dataclass(frozen=True)
class ChannelFilesReader:
    """Reads all the channels of a snapshot, given any one of its files."""

    labels: tuple[Label, ...]
    readers: tuple[Reader, ...]

    def __call__(self, path: Path, start: int = 0) -> np.ndarray:
        return self.with_speed(path, start)[0]

    def with_speed(self, path: Path, start: int = 0) -> tuple[np.ndarray, float | None]:
        # The labels may reach up into the folders.
        names = ((parent, path.relative_to(parent).as_posix()) for parent in path.parents)
        root, name = next(pair for pair in names if len(_split(pair[1])[1]) >= len(self.labels[0]))
        paths = [root / name for name in _relabelled(name, self.labels)]
        with reading(path):
            missing = [file for file in paths if not file.exists()]
            if missing:
                path.stat()  # If this one has gone too, it is the disk that is away.
        if missing:
            raise RulcoreError(f"{path} lacks a channel: there is no {missing[0].relative_to(root)} in {root}.")
        readings = [read_with_speed(read, file, start) for read, file in zip(self.readers, paths, strict=True)]
        parts, speeds = zip(*readings, strict=True)
        lengths = [part.shape[1] for part in parts]
        shortest, longest = min(lengths), max(lengths)
        if not similar_length(shortest, longest):
            raise RulcoreError(
                f"{paths[lengths.index(shortest)]} has {shortest:,} samples, but "
                f"{paths[lengths.index(longest)].name} of the same snapshot has {longest:,}."
            )
        check_size(path, shortest, sum(map(len, parts)))
        return np.concatenate([part[:, :shortest] for part in parts]), agreed_speed(speeds)


@lru_cache(maxsize=REMEMBERED_NAMES)
def _split(name: str) -> tuple[tuple[str, ...], Label]:
    """The text around a name's labels, and those. A folder is a label only as a whole."""
    *folders, file = name.split("/")
    parts = [""]
    for folder in folders:
        if is_channel_folder(folder):
            parts += [folder, ""]
        else:
            parts[-1] += folder
        parts[-1] += "/"
    first, *rest = _LABEL.split(file)
    parts[-1:] = [parts[-1] + first, *rest]
    return tuple(parts[::2]), tuple(parts[1::2])


@lru_cache(maxsize=REMEMBERED_NAMES)
def _relabelled(name: str, labels: tuple[Label, ...]) -> tuple[str, ...]:
    first, *frame = _split(name)[0]
    return tuple(first + "".join(word + text for word, text in zip(label, frame, strict=True)) for label in labels)


def _order(word: str) -> tuple[int, Any]:
    return _WORDS.index(word.lower()) if word.lower() in _WORDS else 0, natural_order(word)
