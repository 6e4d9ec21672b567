"""Times with a UTC offset beside local times with none, and the hour that local time repeats in autumn."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

GIVE_ZONE = 'Name the zone of the times without one in rulcore.toml, as in time_zone = "Europe/Berlin" or "UTC"'

_HOUR = 3600


@dataclass(frozen=True)
class Timekeeping:
    """How a series of times was written. Those with an offset are held as Unix seconds, and local ones as if in UTC.

    `has_offset` is None where that is not known. `zone` is that of all local times, if the user has named it.
    """

    has_offset: bool | None = None
    zone: str = ""

    def is_unlike(self, has_offset: bool | None) -> bool:
        return {self.has_offset, has_offset} == {True, False}

    def adopted(self, time: float) -> float:
        """A time of the unlike kind as one of this kind. It needs the zone."""
        if self.has_offset:
            return time - float(self._offsets(np.array([time]), fold=0)[0])
        return datetime.fromtimestamp(time, ZoneInfo(self.zone)).replace(tzinfo=UTC).timestamp()

    def may_repeat(self, local: np.ndarray) -> np.ndarray:
        """Whether they lie in an hour that comes twice. With no zone, any early hour of a Sunday in autumn may."""
        if self.zone:
            return self._offsets(local, fold=0) > self._offsets(local, fold=1)
        hours = (np.nan_to_num(local) // _HOUR).astype(np.int64)
        months = hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64) % 12 + 1
        return (hours // 24 % 7 == 3) & (hours % 24 < 4) & np.isin(months, (3, 4, 9, 10, 11))

    def on_one_clock(self, own: np.ndarray, others: np.ndarray, has_offset: bool) -> list[np.ndarray]:
        """These times and the `others`, each in the order written, on one clock that is never put back."""
        sides = [(own, self.has_offset), (others, has_offset)]
        repeats = [np.zeros(len(times), bool) if is_utc else self._second_pass(times) for times, is_utc in sides]
        if self.zone:
            return [
                times if is_utc else times - np.where(again, self._offsets(times, 1), self._offsets(times, 0))
                for (times, is_utc), again in zip(sides, repeats, strict=True)
            ]
        hours = np.union1d(own[repeats[0]] // _HOUR, others[repeats[1]] // _HOUR)
        return [
            times + _HOUR * (np.searchsorted(hours, times // _HOUR) + again)
            for (times, _), again in zip(sides, repeats, strict=True)
        ]

    def _second_pass(self, local: np.ndarray) -> np.ndarray:
        """Which were written after the clock was put back. Only their order tells, and in doubt they were not."""
        again, rows = np.zeros(len(local), bool), np.flatnonzero(~np.isnan(local))
        if np.sign(np.diff(local[rows])).sum() < 0:
            rows = rows[::-1]
        times = local[rows]
        doubtful = np.flatnonzero(self.may_repeat(times))
        hours = times[doubtful] // _HOUR
        for places in (doubtful[hours == hour] for hour in np.unique(hours)):
            steps, first = np.diff(times[places]), places[0]
            if np.ptp(places) >= len(places):
                continue  # The rows are in no order.
            if len(back := np.flatnonzero(steps < 0)) == 1:
                again[rows[places[back[0] + 1 :]]] = True
            elif len(steps) % 2 and not steps[::2].any() and (first < 2 or times[first - 1] != times[first - 2]):
                again[rows[places[1::2]]] = True  # Hourly or sorted rows, which have each time twice.
        return again

    def _offsets(self, local: np.ndarray, fold: int) -> np.ndarray:
        starts, places = np.unique(np.nan_to_num(local) // _HOUR * _HOUR, return_inverse=True)
        zone = ZoneInfo(self.zone)
        utc = [datetime.fromtimestamp(one, UTC).replace(tzinfo=zone, fold=fold).timestamp() for one in starts.tolist()]
        return np.asarray((starts - utc)[places])
