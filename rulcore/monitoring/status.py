"""What `rulcore status` and the top of the report say of a bearing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from rulcore.core.durations import duration_text
from rulcore.core.fault_frequencies import fault_label

EXIT_STATUSES = {
    "alarm": 5,
    "watch": 4,
    "no signal": 3,
    "no data": 3,
    "unknown": 3,
    "learning": 0,
    "stopped": 0,
    "ok": 0,
    "failed": 0,
    "replaced": 0,
}
"""Every status, from the most urgent on. An error exits with 1, and a mistake in the command with 2."""
ENDED = ("failed", "replaced")


@dataclass(frozen=True, kw_only=True, repr=False)
class Status:
    """One bearing at its last snapshot. The fields are the keys of ``rulcore status --json``."""

    bearing: str
    status: str
    state: str | None = None
    running: bool = False
    since: int | None = None
    since_time: str | None = None
    minutes_in_state: float | None = None
    reason: str
    next_step: str
    fault: str | None = None
    suspected: str | None = None
    heard_from: str | None = None
    minutes_left: float | None = None
    minutes_low: float | None = None
    minutes_high: float | None = None
    calibrated: bool | None = None
    basis: str = ""
    index: float | None = None
    last_snapshot: int | None = None
    last_time: str | None = None

    def __repr__(self) -> str:
        return f"<Status of {self.bearing}: {self.status}. {self.reason}>"

    @property
    def exit_status(self) -> int:
        return EXIT_STATUSES[self.status]

    @property
    def in_service(self) -> bool:
        return self.status not in ENDED

    @property
    def only_hears(self) -> bool:
        return bool(self.heard_from and not self.fault)

    @property
    def rank(self) -> tuple[int, bool, float, bool, float]:
        """Sorts the most urgent first. A damaged bearing comes before the neighbours that hear it."""
        left = inf if self.minutes_left is None else self.minutes_left
        rise = (self.index or 0) if self.exit_status else 0
        only_hears = bool(self.exit_status) and self.only_hears
        return list(EXIT_STATUSES).index(self.status), only_hears, left, not self.fault, -rise

    @property
    def since_text(self) -> str:
        """For how long the status has held, where that is the state. Any other has it in its reason."""
        if self.status != self.state or self.minutes_in_state is None:
            return ""
        return (
            f"since {time_text(self.since_time)}" if self.since_time else f"for {duration_text(self.minutes_in_state)}"
        )

    @property
    def fault_text(self) -> str:
        if self.only_hears:
            return f"hears {self.heard_from}"
        return fault_label(self.fault or (self.suspected and f"{self.suspected} suspected") or "")

    @property
    def time_left_text(self) -> str:
        if self.minutes_left is None:
            return "no estimate" if self.in_service else ""
        return duration_text(self.minutes_left)

    @property
    def interval_text(self) -> str:
        if self.minutes_low is None or self.minutes_high is None:
            return "" if self.minutes_left is None else "no interval"
        low, high = duration_text(self.minutes_low), duration_text(self.minutes_high)
        return f"{low.removesuffix(high[high.index(' ') :])} to {high}{'' if self.calibrated else ', uncalibrated'}"

    @property
    def basis_text(self) -> str:
        """What the time left rests on, or why there is none, as a sentence."""
        lead = "No estimate of the time left" if self.minutes_left is None else "Time left"
        return f"{lead}: {self.basis.removesuffix('.')}." if self.basis else ""


def time_text(iso_time: str) -> str:
    return iso_time[:16].replace("T", " ")


def headline(fleet: Sequence[Status]) -> str:
    """Such as "4 in service: 1 alarm, 3 ok. Out of service: 2 failed."."""

    def tally(in_service: bool) -> str:
        counts = Counter(one.status for one in fleet if one.in_service == in_service)
        return ", ".join(f"{count:,} {status}" for status, count in counts.items())

    serving = sum(one.in_service for one in fleet)
    text = f"{serving:,} in service: {tally(True)}." if serving else "No bearing is in service."
    text += f" Out of service: {tally(False)}." if serving < len(fleet) else ""
    latest = max((one.last_time for one in fleet if one.last_time and one.in_service), default=None)
    return f"{text} Latest snapshot: {time_text(latest)}." if latest else text
